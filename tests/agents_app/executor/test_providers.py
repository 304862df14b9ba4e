"""Whole runs on imitations of today's servers."""

import pytest

from rules_app.models import Delivery
from tests.llm.imitations import Claude, Ollama, OpenAI, deepseek
from tests.llm.vendors import error
from tests.support.servers import ModelServer, completion

EITHER = {
    "anyOf": [{"properties": {name: {"type": "string"}}, "required": [name]} for name in ("text", "url")]
}
PROSE = "The shop opens at nine and closes at five, except on public holidays. "


@pytest.fixture
def serve(api, provider, model, agent):
    def serve(imitation, kind="openai"):
        model.default = imitation
        api.patch(f"/providers/{provider['id']}", kind=kind)
        return imitation

    return serve


@pytest.fixture
def approve(api, hold_of, carry_on):
    def approve(run):
        api.post(f"/holds/{hold_of(run)['id']}/approve")
        return carry_on(run)

    return approve


def paths(model):
    return [request.path.rpartition("/")[2] for request in model.requests]


@pytest.mark.parametrize(
    ("kind", "imitation"), [("responses", OpenAI), ("openai", OpenAI), ("anthropic", Claude)]
)
def test_a_model_that_thinks_calls_a_tool_with_a_choice_at_its_root(
    serve, add_tool, run_task, tool_server, kind, imitation
):
    serve(imitation(rounds=2), kind)
    add_tool(parameters={"type": "object"} | EITHER)
    run = run_task()
    assert (run["status"], run["output"], len(tool_server.requests)) == ("succeeded", "Done.", 2), run[
        "reason"
    ]


def test_a_provider_that_is_sent_to_responses_stays_there_with_its_settings(
    api, serve, add_tool, run_task, model
):
    serve(OpenAI())
    add_tool()
    api.patch("/agents/writer", max_tokens=900, model_settings={"reasoning_effort": "low", "seed": 1})
    assert [run_task()["status"], run_task("Another.")["status"]] == ["succeeded"] * 2
    assert paths(model) == ["completions"] * 2 + ["responses"] * 4
    last = model.requests[-1].body
    assert (last["reasoning"], last["max_output_tokens"], last["store"]) == ({"effort": "low"}, 900, False)
    assert [item.get("type") for item in last["input"][-3:]] == [
        "reasoning",
        "function_call",
        "function_call_output",
    ]


def test_reasoning_from_another_account_is_left_out(serve, add_tool, run_task, approve):
    server = serve(OpenAI(rounds=2), "responses")
    add_tool(mutating=True, needs_approval=True)
    run = run_task()
    server.organisation = "second"
    assert approve(approve(run))["status"] == "succeeded"


@pytest.mark.parametrize("change", ["tool", "new tool", "rule", "instructions"])
def test_claude_goes_on_after_a_change_while_the_run_waits(
    api, serve, add_tool, run_task, approve, model, change
):
    serve(Claude(rounds=3), "anthropic")
    add_tool(mutating=True, needs_approval=True)
    run = run_task()
    {
        "tool": lambda: api.patch("/tools/publish", description="Publish it at once."),
        "new tool": lambda: add_tool("search"),
        "rule": lambda: api.post("/rules", text="Never use hashtags."),
        "instructions": lambda: api.patch("/agents/writer", instructions="You write poems."),
    }[change]()
    run = approve(approve(approve(run)))
    assert (run["status"], run["attempts"]) == ("succeeded", 1), run["reason"]
    assert len(model.requests) == 5, "one is refused, and the stale thinking then stays out"
    assert model.requests[-1].raw.count(b'"signature"') == 2


def test_a_limit_spent_on_thinking_is_not_the_agents_failure(api, serve, run_task, carry_on):
    serve(Claude(), "anthropic")
    api.patch("/agents/writer", max_tokens=1000)
    run = run_task()
    assert run["status"] == "errored"
    assert "all 1,000 tokens of its reply on thinking. Raise or clear" in run["reason"]
    api.patch("/agents/writer", max_tokens=None)
    run = carry_on(api.post(f"/runs/{run['id']}/resume"))
    assert (run["status"], run["attempts"]) == ("succeeded", 1)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("openai", "responses"),
        ("anthropic", "responses"),
        ("responses", "anthropic"),
        ("responses", "openai"),
    ],
)
def test_a_fallback_on_another_api_takes_over_in_mid_conversation(
    api, serve, provider, model, add_tool, run_task, tool_server, first, second
):
    imitations = {"openai": deepseek, "responses": OpenAI(), "anthropic": Claude()}
    serve(error(400, "Model Not Exist"), first)
    model.will(imitations[first])
    add_tool()
    with ModelServer() as other:
        other.default = imitations[second]
        api.post("/providers", name="spare", kind=second, base_url=other.url, model="spare")
        api.patch(f"/providers/{provider['id']}", fallback="spare")
        run = run_task()
    assert (run["status"], run["model"], len(tool_server.requests)) == ("succeeded", "spare", 1), run[
        "reason"
    ]


def reasonings(request):
    return [turn.get("reasoning_content") for turn in request.body["messages"] if turn["role"] == "assistant"]


def test_deepseeks_reasoning_goes_back_in_follow_ups_and_their_reruns(
    api, serve, add_tool, run_task, carry_on, model
):
    serve(deepseek)
    add_tool()
    run = run_task()
    for task in ("Shorter.", "Longer."):
        run = carry_on(api.post(f"/runs/{run['id']}/follow-up", task=task))
    run = carry_on(api.post(f"/runs/{run['id']}/rerun"))
    assert (run["status"], len(model.requests)) == ("succeeded", 8)
    assert reasonings(model.requests[-1]) == [f"Thought {number}." for number in range(1, 6)]


def test_a_given_conversation_gets_the_reasoning_field_that_its_server_wants(
    serve, add_tool, run_task, model
):
    add_tool()
    said = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    given = [*said, said[0], said[1] | {"reasoning_content": "Greet."}]
    serve(deepseek)
    assert run_task(messages=given)["status"] == "succeeded"
    assert reasonings(model.requests[-1])[:2] == ["", "Greet."]
    refusal = error(400, "'messages.3' : property 'reasoning_content' is unsupported")
    serve(lambda request: refusal if b"reasoning_content" in request.raw else "Done.")
    assert run_task(messages=given)["status"] == "succeeded"


def test_a_reply_that_the_server_broke_off_is_an_outage(serve, run_task):
    serve(completion("Half an ans", "insufficient_system_resource"))
    run = run_task()
    assert (run["status"], run["output"]) == ("errored", "")
    assert "insufficient_system_resource" in run["reason"]


def test_a_cut_prompt_delivers_no_rule_until_the_run_is_resumed(api, pages, serve, run_task, carry_on):
    server = serve(Ollama())
    rule = api.post("/rules", text="Keep it short.", check={"kind": "max_chars", "value": 280})
    run = run_task(PROSE * 400)
    assert (run["status"], run["output"], run["checks"]) == ("errored", "", [])
    assert "read only 2,050 tokens" in run["reason"]
    assert "OLLAMA_CONTEXT_LENGTH" in run["reason"]
    assert run["receipt"]["rules"] == []
    assert run["receipt"]["omitted"] == [{"id": rule["id"], "version": 1, "reason": "truncated"}]
    assert api.get(f"/rules/{rule['id']}/obedience")["delivered"] == 0
    assert "None. The server cut the prompt short" in pages.read(f"/runs/{run['id']}")
    run = carry_on(api.post(f"/runs/{run['id']}/resume"))
    assert (run["status"], run["receipt"]["rules"], len(run["receipt"]["omitted"])) == ("errored", [], 1)
    server.window = 16384
    run = carry_on(api.post(f"/runs/{run['id']}/resume"))
    assert (run["status"], run["receipt"]["omitted"], len(run["checks"])) == ("succeeded", [], 1)
    assert run["receipt"]["rules"] == [{"id": rule["id"], "version": 1}]
    assert api.get(f"/rules/{rule['id']}/obedience")["delivered"] == 1


def test_a_prompt_cut_later_keeps_only_what_was_read_before(
    api, serve, add_tool, tool_server, run_task, approve
):
    serve(Ollama())
    add_tool(mutating=True, needs_approval=True)
    tool_server.default = PROSE * 100
    early = api.post("/rules", text="Never use hashtags.")
    run = run_task(PROSE * 200)
    late = api.post("/rules", text="Sign every post.")
    run = approve(run)
    assert (run["status"], [rule["id"] for rule in run["receipt"]["rules"]]) == ("errored", [early["id"]])
    assert {rule["id"] for rule in run["receipt"]["omitted"]} == {early["id"], late["id"]}
    assert Delivery.objects.get().rule_id == early["id"]
