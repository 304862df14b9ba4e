"""What executes reads secrets as they came. Whatever shows or passes on a run's text masks them."""

import json

import pytest

from agents_app.executor.loop import execute
from agents_app.models import Announcement
from agents_app.pipelines.runner import advance
from runs_app.models import Run
from tests.support.clients import Api, Pages
from tests.support.servers import calling

# It is a secret only by the name in front of it.
KEY = "zq7f3k9w2m5x8c1v4b6n0r7t"
NAMED = f"api_key={KEY}"
MASKED = "api_key=[masked]"
TASK = f"Deploy with {NAMED} today."


@pytest.fixture
def shown(api, pages):
    """All that an admin is shown of a run without asking for its secrets."""

    def shown(run):
        routes = [f"/runs/{run['id']}{part}" for part in ("", "/steps", "/attempts")]
        paths = ["/runs", f"/runs/{run['id']}", f"/runs/{run['id']}/text/output", "/inbox", "/people/audit"]
        exported = b"".join(api.send("GET", "/runs/export").streaming_content).decode()
        bodies = list(Announcement.objects.values_list("body", flat=True))
        return json.dumps([*map(api.get, [*routes, "/holds"]), *map(pages.read, paths), exported, bodies])

    return shown


def test_code_reaches_the_model_and_the_reader_as_it_was_written(model, run_task):
    code = "Explain: token = base64.b64encode(raw_bytes)"
    assert run_task(code)["task"] == model.requests[0].last == code


def test_the_model_reads_what_was_asked_and_nobody_is_shown_it(api, model, agent, carry_on, shown):
    api.patch("/agents/writer", instructions=f"Use {NAMED}.")
    started = api.post(
        "/runs", agent="writer", task=TASK, messages=[{"role": "user", "content": NAMED}], expected=NAMED
    )
    model.will(f"Done with {NAMED}")
    run = carry_on(started)
    assert [message["content"] for message in model.requests[0].body["messages"]] == [
        f"Use {NAMED}.",
        NAMED,
        TASK,
    ]
    assert (run["status"], run["output"]) == ("succeeded", f"Done with {MASKED}")
    assert KEY not in json.dumps(started) + shown(run) + json.dumps(api.get("/agents/writer"))


def test_another_secret_is_not_the_expected_one(api, model, run_task):
    api.patch("/agents/writer", max_attempts=1, reflection=False)
    model.will(f"api_key={KEY[::-1]}")
    assert run_task(expected=NAMED)["status"] == "failed"


def test_a_key_that_the_model_repeats_without_its_name_stays_masked(
    api, model, add_tool, tool_server, run_task, carry_on, shown
):
    api.patch("/agents/writer", webhook_url=tool_server.url, webhook_secret_env="THRICE_KEY_HOOK")
    add_tool("look", mutating=False)
    add_tool("publish", mutating=True)
    tool_server.will({"api_key": KEY})
    model.will(calling("look"), calling("publish", text=KEY), f"I used {KEY}, as told.")
    run = run_task()
    assert (tool_server.requests[1].body, run["output"]) == ({"text": KEY}, "I used [masked], as told.")
    assert "I used [masked]" in Announcement.objects.get().body
    assert KEY not in shown(run)
    followed = carry_on(api.post(f"/runs/{run['id']}/follow-up", task="Again."))
    assert model.requests[-1].body["messages"][-2]["content"] == f"I used {KEY}, as told."
    assert KEY not in shown(followed)


def test_a_rerun_and_a_trial_read_the_task_as_it_came(api, model, run_task, carry_on, finish):
    api.patch("/agents/writer", instructions=f"Use {NAMED}.")
    run = run_task(TASK)
    carry_on(api.post(f"/runs/{run['id']}/rerun"))
    rule = api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": "50"})
    finish(api.post("/trials", agent="writer", rule=rule["id"]))
    assert len(model.requests) == 4
    assert all(request.last == TASK and NAMED in request.system for request in model.requests)


@pytest.mark.parametrize(
    ("edit", "sent"),
    [
        (None, f"Use {NAMED}"),
        (f"Use {MASKED}", f"Use {NAMED}"),
        (f"Please use {MASKED} once", f"Please use {NAMED} once"),
        ("Say [masked] aloud", f"Say {KEY} aloud"),
    ],
)
def test_a_held_call_is_sent_with_its_secret_also_after_an_edit(
    api, model, add_tool, tool_server, run_task, hold_of, carry_on, shown, edit, sent
):
    add_tool(mutating=True, needs_approval=True)
    model.will(calling("publish", text=f"Use {NAMED}"), "Done.")
    run = run_task()
    hold = hold_of(run)
    assert hold["arguments"] == {"text": f"Use {MASKED}"}
    answer = api.post(f"/holds/{hold['id']}/approve", **({"arguments": {"text": edit}} if edit else {}))
    assert carry_on(run)["status"] != "waiting"
    assert [request.body for request in tool_server.requests] == [{"text": sent}]
    assert KEY not in json.dumps(answer) + shown(run)


def test_a_rerun_knows_a_call_with_a_secret_for_one_that_was_made(
    api, model, add_tool, tool_server, run_task, carry_on
):
    add_tool(mutating=True)
    model.will(*[calling("publish", text=NAMED), "Done."] * 2)
    rerun = carry_on(api.post(f"/runs/{run_task()['id']}/rerun"))
    assert (rerun["status"] != "waiting", len(tool_server.requests)) == (True, 1)
    assert "Refused" not in model.requests[-1].last


def test_a_check_gives_one_verdict_in_the_executor_and_the_back_test(api, model, run_task):
    check = {"kind": "forbid_regex", "value": r"zq7f\w+"}
    api.patch("/agents/writer", max_attempts=1, reflection=False)
    api.post("/rules", text="Print no keys.", check=check, enforce=True)
    model.will(f"Here: {NAMED}")
    run = run_task()
    flagged = api.post("/checks/back-test", check=check)["flagged"]
    assert (run["status"], [each["run_id"] for each in flagged]) == ("failed", [run["id"]])
    assert KEY not in json.dumps([flagged, run, api.items(f"/runs/{run['id']}/attempts")])


def test_a_stage_reads_the_pipelines_task_but_not_the_secrets_of_the_stage_before(api, model, agent):
    other = f"api_key={KEY[::-1]}"
    stages = [{"name": name, "agent": "writer", "instructions": f"Sign with {NAMED}1."} for name in "ab"]
    api.post("/pipelines", slug="ship", task=TASK, stages=stages)
    model.will(f"Made {other}")
    started = api.post("/pipelines/ship/runs")
    execute(Run.objects.latest("pk").pk)
    advance(started["id"])
    execute(Run.objects.latest("pk").pk)
    asked = model.requests[-1].last
    assert all(part in asked for part in (TASK, f"{NAMED}1.", f"Made {MASKED}"))
    assert KEY not in json.dumps(started)


def test_a_schedule_keeps_its_secret_through_an_edit_of_the_masked_task(api, model, agent):
    made = api.post("/schedules", slug="daily", agent="writer", cron="0 9 * * *", task=TASK)
    api.patch("/schedules/daily", task=made["task"].replace("today", "at once"))
    api.post("/schedules/daily/run")
    execute(Run.objects.get().pk)
    assert (made["task"], model.requests[0].last) == (
        f"Deploy with {MASKED} today.",
        f"Deploy with {NAMED} at once.",
    )


def test_two_sessions_that_look_like_secrets_stay_two(api, agent, report):
    sessions = [f"sk-{KEY}", f"sk-{KEY[::-1]}"]
    started = [api.post("/runs", agent="writer", task="Hi.", session=session) for session in sessions]
    reported = [report(session=session) for session in sessions]
    assert [run["task_key"] for run in started] == [run["task_key"] for run in reported]
    assert started[0]["task_key"] != started[1]["task_key"]
    assert KEY not in json.dumps([started, reported])
    assert len(api.items(f"/runs?session={sessions[0]}")) == 2


def test_a_list_does_not_show_the_start_of_a_secret_that_it_cuts(api, agent):
    api.post("/runs", agent="writer", task=f"{' ' * 280}{NAMED}")
    assert KEY[:8] not in Pages("viewer").read("/runs")
    assert Api("viewer").items("/runs")[0]["task"].strip() == MASKED


def test_a_heartbeat_reads_its_checklist_as_it_came(api, model, agent):
    api.put("/agents/writer/checklist", body=f"- Look in with {NAMED}")
    api.post("/schedules/heartbeat:writer/run")
    execute(Run.everything.get().pk)
    assert NAMED in model.requests[0].last
    assert KEY not in json.dumps([api.get("/agents/writer/checklist"), api.items("/inbox")])


def test_a_panels_members_read_its_question_as_it_came(api, model, agent):
    api.post("/agents", slug="editor", provider="loopback")
    api.post("/panels", slug="board", members=["writer", "editor"])
    decision = api.post("/panels/board/decisions", question=TASK, options=["yes", "no"])
    execute(Run.everything.earliest("pk").pk)
    assert TASK in model.requests[0].last
    assert KEY not in json.dumps(decision)


def test_an_edit_that_leaves_a_secret_in_doubt_is_refused_and_stays_in_its_form(api, pages, agent):
    before = api.patch("/agents/writer", instructions=f"PROD_TOKEN={KEY}\nTEST_TOKEN={KEY[::-1]}")
    typed = "Use STAGING_TOKEN=[masked]"
    status, said = api.refused("PATCH", "/agents/writer", instructions=typed)
    assert (status, "which of several secrets" in said) == (422, True)
    fields = {name: value for name, value in before.items() if value and name != "id"}
    form = pages.submit("/agents/writer/edit", **fields | {"instructions": typed}).text
    assert (said in form, typed in form, api.get("/agents/writer")) == (True, True, before)


def test_a_key_in_the_request_fields_reaches_the_provider_and_no_reader(api, pages, agent, model, run_task):
    api.patch("/agents/writer", model_settings={"api_key": KEY}, planning=True)
    api.patch("/agents/writer", model_settings={"api_key": "[masked]", "seed": 7})
    assert Api("viewer").get("/agents/writer")["model_settings"] == {"api_key": "[masked]", "seed": 7}
    assert KEY not in pages.read("/agents/writer") + pages.read("/agents/writer/edit") + str(
        api.get("/audit")
    )
    run_task()
    assert [request.body["api_key"] for request in model.requests] == [KEY, KEY]


def test_a_key_in_a_tools_schema_is_executed_and_shown_to_no_reader(
    api, model, add_tool, tool_server, run_task
):
    key = f"sk-{KEY}"
    add_tool(parameters={"type": "object", "properties": {"account": {"const": key}}})
    model.will(calling("publish", account=key), "Done.")
    run_task()
    assert (key in str(model.requests[0].body), tool_server.requests[0].body) == (True, {"account": key})
    assert KEY not in str([Api("viewer").get("/tools"), api.get("/audit")])
