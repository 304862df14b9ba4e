"""A secret that enters a run reaches no other run."""

import json

from tests.ops.test_erasure import holding, tables_with
from tests.runs_app import spans
from tests.support.clients import Api
from tests.support.servers import Server, calling

CORE = "zq7f3k9w2m5x8c1v4b6n0r7t"
SECRET = f"sk-{CORE}"
SAID = f"Sign in with {SECRET} next time."


def test_what_an_outside_agent_sends_is_masked_before_it_is_stored(api, group):
    bot = Api("agent", agent="bot")
    api.put("/playbooks/voice", body="Be warm.", owner="bot")
    body = {"task": SAID, "output": SAID, "task_key": SECRET, "reflections": [SAID], "score": 0}
    messages = [{"role": "user", "content": SAID}]
    run = bot.send("POST", "/runs/report", {"agent": "bot", "messages": messages, **body}, key="once").json()
    bot.tool("report_run", **body)
    bot.post(f"/runs/{run['id']}/corrections", note=SAID, corrected_output=f"No. {SAID}")
    bot.tool("propose_correction", run_id=run["id"], note=f"Do not. {SAID}")
    Api("agent").post("/playbooks/voice/proposals", find="Be warm.", replace=SAID, reason=SAID)
    bot.put("/documents/access", body=SAID)
    bot.post("/documents/access/append", body=SAID)
    spans.send(bot, [spans.span(1, 0, spans.agent(task=SAID)), spans.span(2, 1, spans.tool(result=SAID))])
    group()
    assert holding(CORE) == set()
    assert tables_with("with [masked] next") >= {"run", "trace", "correction", "document", "playbookproposal"}


def test_what_a_tool_showed_one_run_is_not_taught_to_others(api, model, run_task, group):
    with Server({"key": SECRET}) as server:
        api.post("/tools", name="look", mutating=False, description="Look.", url=server.url)
        api.patch("/agents/writer", tools=["look"], max_attempts=2, memory_tools=True)
        reflection = json.dumps({"cause": f"I printed {SECRET}.", "lesson": SAID})
        model.will(calling("look"), SAID, reflection, calling("take_note", text=SAID), f"42. {SAID}")
        run = run_task("Write a post about kettles.", expected="42")
    # The run itself needs what its tool said.
    assert SECRET in model.requests[1].last
    api.post(
        f"/runs/{run['id']}/corrections",
        note="Be polite.",
        corrected_output=f"Please. {SAID}",
        make_rule=True,
        keep_example=True,
    )
    group()
    model.will(calling("search_memory", query="kettles sign"), "Done.")
    run_task("Write a post about kettles, again.")
    sent = json.dumps(model.requests[-1].body)
    assert ("Please. Sign in with [masked]" in sent, CORE in sent) == (True, False)
    assert not tables_with(CORE) & {"reflection", "evidence", "pattern", "example", "note"}
