"""Calls that wait for a person."""

from datetime import timedelta

import pytest

from agents_app.executor import sweeper
from agents_app.models import Execution
from tests.support.clients import Api, Pages
from tests.support.servers import HANG_UP, calling
from tests.support.threads import together
from thrice.core import clock

POST = calling("publish", text="Hello #launch")
REASON = "Never use hashtags."


@pytest.fixture
def held(add_tool, model, run_task, hold_of):
    add_tool(mutating=True, needs_approval=True)
    model.will(POST)
    run = run_task()
    return run, hold_of(run)["id"]


@pytest.fixture(params=["page", "api"])
def review(request, held):
    def review(decision, text=None, note="", make_rule=False):
        if request.param == "page":
            fields = {"arguments": f'{{"text": "{text or "Hello #launch"}"}}', "note": note}
            fields |= {"action": decision} | ({"make_rule": "on"} if make_rule else {})
            Pages("reviewer").submit(f"/inbox/items/hold-{held[1]}/decide", **fields)
        else:
            body = {"reason": note} if decision == "reject" else {"arguments": text and {"text": text}}
            Api("reviewer").post(f"/holds/{held[1]}/{decision}", make_rule=make_rule, **body)

    return review


def test_a_waiting_run_holds_no_worker_and_sends_nothing(held, tool_server, carry_on):
    assert list(Execution.objects.values_list("lease_until", "due_at")) == [(None, None)]
    sweeper.sweep()
    assert (carry_on(held[0])["status"], tool_server.requests) == ("waiting", [])


def test_a_plain_approval_sends_the_call_and_is_no_correction(api, held, review, tool_server, carry_on):
    review("approve")
    assert carry_on(held[0])["status"] == "succeeded"
    assert [request.body for request in tool_server.requests] == [{"text": "Hello #launch"}]
    assert api.items(f"/runs/{held[0]['id']}/corrections") == []


def test_an_edit_is_what_is_sent_and_is_a_correction(
    pages, held, review, tool_server, model, carry_on, group
):
    review("approve", "Hello")
    run = carry_on(held[0])
    assert [request.body for request in tool_server.requests] == [{"text": "Hello"}]
    assert 'changed the arguments to: {"text": "Hello"}' in model.requests[1].last
    assert "Edited and approved by reviewer" in pages.read(f"/runs/{run['id']}")
    [pattern] = group()
    assert ("launch" in pattern["text"], pattern["data_points"]) == (True, 1)


def test_a_rejection_is_told_to_the_model_and_can_become_a_rule(
    api, held, review, tool_server, model, carry_on
):
    review("reject", note=REASON, make_rule=True)
    model.will(POST)
    carry_on(held[0])
    assert [REASON in request.last for request in model.requests[1:3]] == [True, True]
    assert (tool_server.requests, len(api.items("/holds?state=any"))) == ([], 1)
    [correction], [rule] = api.items(f"/runs/{held[0]['id']}/corrections"), api.items("/rules")
    assert (correction["rule_id"], rule["text"]) == (rule["id"], REASON)


def test_a_note_on_an_approval_is_read_by_the_model_and_is_a_correction(api, held, model, carry_on):
    api.post(f"/holds/{held[1]}/approve", note=REASON)
    carry_on(held[0])
    assert REASON in model.requests[1].last
    assert [row["note"] for row in api.items(f"/runs/{held[0]['id']}/corrections")] == [REASON]


def test_an_approval_covers_one_call(api, held, model, carry_on, hold_of):
    api.post(f"/holds/{held[1]}/approve")
    model.will(calling("publish", text="More"))
    assert hold_of(carry_on(held[0]))["arguments"] == {"text": "More"}


def test_a_rerun_does_not_send_what_the_reviewer_edited_away(
    api, held, tool_server, model, carry_on, hold_of
):
    api.post(f"/holds/{held[1]}/approve", arguments={"text": "Hello"})
    carry_on(held[0])
    model.will(POST)
    again = hold_of(carry_on(api.post(f"/runs/{held[0]['id']}/rerun")))
    assert (again["kind"], len(tool_server.requests)) == ("repeat", 1)


def test_a_bad_edit_or_a_missing_reason_leaves_the_call_waiting(api, pages, held):
    assert api.refused("POST", f"/holds/{held[1]}/approve", arguments={"text": 7})[0] == 422
    assert api.refused("POST", f"/holds/{held[1]}/reject", reason=" ")[0] == 422
    response = pages.submit(
        f"/inbox/items/hold-{held[1]}/decide", action="approve", arguments='{"text": 77123}'
    )
    assert (response.status_code, "77123 is not of type" in response.text) == (422, True)
    assert (len(api.items("/holds")), api.items(f"/runs/{held[0]['id']}/corrections")) == (1, [])


def test_reviewers_approve_and_operators_settle(api, held, tool_server, carry_on, hold_of):
    operator, reviewer = Pages("operator"), Pages("reviewer")
    assert Api("operator").refused("POST", f"/holds/{held[1]}/approve")[0] == 403
    assert operator.submit(f"/inbox/items/hold-{held[1]}/decide", action="approve").status_code == 403
    assert api.refused("POST", f"/holds/{held[1]}/settle", happened=True)[0] == 409
    api.post(f"/holds/{held[1]}/approve", arguments={"text": "Hello"})
    tool_server.will(HANG_UP)
    settle = f"/inbox/items/hold-{hold_of(carry_on(held[0]))['id']}/decide"
    assert reviewer.submit(settle, action="not_happened").status_code == 403
    operator.submit(settle, action="not_happened")
    assert carry_on(held[0])["status"] == "succeeded"
    assert [request.body for request in tool_server.requests] == [{"text": "Hello"}] * 2


def test_an_approval_expires_and_resuming_asks_again(api, held, tool_server, carry_on, hold_of):
    with clock.at(clock.now() + timedelta(hours=73)):
        assert api.refused("POST", f"/holds/{held[1]}/approve")[0] == 409
        sweeper.sweep()
    run = carry_on(held[0])
    assert (run["status"], "in time" in run["reason"], tool_server.requests) == ("cancelled", True, [])
    assert hold_of(carry_on(api.post(f"/runs/{run['id']}/resume")))["id"] != held[1]


def test_cancelling_the_run_withdraws_its_call(api, held):
    api.post(f"/runs/{held[0]['id']}/cancel")
    assert (api.refused("POST", f"/holds/{held[1]}/approve")[0], api.items("/holds")) == (409, [])


def test_a_read_only_tool_can_need_approval_too(
    api, add_tool, tool_server, model, run_task, carry_on, hold_of
):
    add_tool(needs_approval=True)
    model.will(POST)
    run = run_task()
    assert tool_server.requests == []
    api.post(f"/holds/{hold_of(run)['id']}/approve")
    assert (carry_on(run)["status"], len(tool_server.requests)) == ("succeeded", 1)


def test_of_two_reviewers_at_once_one_decides(transactional_db, api, held, tool_server, carry_on):
    def approve(reviewer, text):
        return reviewer.send("POST", f"/holds/{held[1]}/approve", {"arguments": {"text": text}}).status_code

    statuses = together(approve, [(Api("reviewer"), "One"), (Api("reviewer"), "Two")])
    assert sorted(statuses) == [200, 409]
    carry_on(held[0])
    assert [request.body["text"] for request in tool_server.requests] == [["One", "Two"][statuses.index(200)]]
    assert len(api.items(f"/runs/{held[0]['id']}/corrections")) == 1
