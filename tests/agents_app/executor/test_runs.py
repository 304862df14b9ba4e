"""Starting, following up, cancelling, resuming and rerunning."""

import json

import pytest

from tests.agents_app.replies import reflecting
from tests.support.clients import Api, Pages
from tests.support.servers import calling

SO_FAR = [{"role": "user", "content": "I am Ann."}, {"role": "assistant", "content": "Hello, Ann."}]


def said(request):
    return [(message["role"], message["content"]) for message in request.body["messages"][1:]]


def test_only_operators_and_admins_control_runs(run_task):
    run, api, pages = run_task(), Api("reviewer"), Pages("reviewer")
    for path in (f"/runs/{run['id']}/{action}" for action in ("rerun", "follow-up", "cancel", "resume")):
        assert (api.refused("POST", path)[0], pages.submit(path).status_code) == (403, 403)
        assert path not in pages.read(f"/runs/{run['id']}")
    assert Api("agent").refused("POST", "/runs", agent="writer", task="Write.")[0] == 403
    assert Api("operator").post(f"/runs/{run['id']}/rerun")["rerun_of"] == run["id"]


@pytest.mark.parametrize(
    "fields", [{"agent": "nobody"}, {"task": " "}, {"messages": [{"role": "wizard"}]}, {"tags": ["x" * 61]}]
)
def test_a_bad_request_starts_nothing(api, agent, fields):
    status, detail = api.refused("POST", "/runs", **{"agent": "writer", "task": "Write.", **fields})
    assert (status, detail.partition(":")[0], api.items("/runs")) == (422, *fields, [])


@pytest.mark.parametrize("ending", [[], [{"role": "user", "content": "Who am I?"}]])
def test_a_run_starts_from_a_conversation_in_every_attempt(api, pages, agent, model, carry_on, ending):
    messages = json.dumps(SO_FAR + ending)
    pages.submit("/runs/new", agent="writer", task="Who am I?", messages=messages, expected="Ann")
    model.will("Bob.", reflecting("Use the name that was given."), "Ann.")
    assert carry_on(api.items("/runs")[0])["status"] == "succeeded"
    wanted = [("user", "I am Ann."), ("assistant", "Hello, Ann."), ("user", "Who am I?")]
    assert said(model.requests[0]) == said(model.requests[2]) == wanted


def test_a_follow_up_carries_the_last_attempt_under_todays_rules(
    api, pages, add_tool, tool_server, model, run_task, carry_on
):
    add_tool(mutating=True)
    rule = api.post("/rules", text="Never use hashtags.")
    post = calling("publish", text="Hello")
    model.will("Lost.", reflecting("Call the tool."), post, "Posted.", post)
    first = run_task(expected="posted", tags=["launch"])
    api.post(f"/rules/{rule['id']}/retire")
    pages.submit(f"/runs/{first['id']}/follow-up", task="Once more.")
    second = carry_on(api.items("/runs")[0])
    assert [role for role, _ in said(model.requests[4])] == ["user", "assistant", "tool", "assistant", "user"]
    assert (b"hashtags" in model.requests[4].raw, b"Lost." in model.requests[4].raw) == (False, False)
    assert (second["follows"], second["task_key"], second["tags"]) == (
        first["id"],
        first["task_key"],
        ["launch"],
    )
    assert (second["status"], second["tool_calls"], len(tool_server.requests)) == ("succeeded", 1, 2)


def test_the_callers_system_message_lasts_through_follow_ups(api, model, run_task, carry_on):
    run = run_task(messages=[{"role": "System", "content": "Write in German."}])
    for task in ("Shorter.", "Longer."):
        run = carry_on(api.post(f"/runs/{run['id']}/follow-up", task=task))
    assert model.requests[-1].system.count("Write in German.") == 1


def test_a_cancelled_run_does_nothing_until_it_is_resumed(api, pages, agent, model, carry_on):
    run = api.post("/runs", agent="writer", task="Write.")
    for action, body in [("rerun", {}), ("follow-up", {"task": "More."})]:
        assert api.refused("POST", f"/runs/{run['id']}/{action}", **body)[0] == 409
    assert "Cancelled by admin." in pages.submit(f"/runs/{run['id']}/cancel").text
    assert (carry_on(run)["status"], model.requests) == ("cancelled", [])
    assert carry_on(api.post(f"/runs/{run['id']}/resume"))["status"] == "succeeded"
    assert api.refused("POST", f"/runs/{run['id']}/cancel")[0] == 409


def test_a_rerun_keeps_its_intent_unless_the_operator_asks_for_a_new_one(api, pages, run_task):
    first = run_task(task_key="T-1")
    pages.submit(f"/runs/{first['id']}/rerun")
    pages.submit(f"/runs/{first['id']}/rerun", new_intent="yes")
    runs = api.items("/runs?task_key=T-1")
    assert [run["intent"] == first["intent"] for run in runs] == [False, True, True]


def test_a_reported_run_can_be_rerun_here_but_not_resumed(api, agent, report, carry_on):
    run = report(score=0)
    assert api.refused("POST", f"/runs/{run['id']}/resume")[0] == 409
    assert carry_on(api.post(f"/runs/{run['id']}/rerun"))["status"] == "succeeded"


def test_the_tag_of_panel_turns_hides_no_other_run_from_review(api, agent, report):
    refused = api.send("POST", "/runs", {"agent": "writer", "task": "Hide.", "tags": ["Panel-Turn"]})
    assert (refused.status_code, "kept for" in refused.json()["detail"]) == (422, True)
    reported = report(tags=["panel-turn"])
    assert [run["id"] for run in api.items("/runs?unreviewed=true")] == [reported["id"]]
