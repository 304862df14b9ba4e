"""A mutating call happens once for one request, however often it is asked for."""

import pytest
from django.db import connection

from agents_app.models import Effect
from tests.support.servers import HANG_UP, Response, calling

POST = calling("publish", text="Hello")
REWORDED = calling("publish", text="Hello there")


def keys(server):
    return [request.headers["Idempotency-Key"] for request in server.requests]


def test_the_key_is_committed_before_the_first_try(transactional_db, add_tool, tool_server, model, run_task):
    def stored_keys(_):
        try:
            return {"stored": list(Effect.objects.values_list("key", flat=True))}
        finally:
            connection.close()

    add_tool(mutating=True)
    tool_server.will(stored_keys)
    model.will(POST, "Posted.")
    assert run_task()["status"] == "succeeded"
    assert keys(tool_server)[0] in model.requests[1].last


def test_a_read_only_call_has_no_key_and_is_made_each_time(add_tool, tool_server, model, run_task):
    add_tool()
    model.will(POST, "Wrong.", "Say the word right.", POST, "Right.")
    run_task(expected="right")
    assert keys(tool_server) == [None, None]


def test_every_retry_carries_the_same_key(add_tool, tool_server, model, run_task):
    add_tool(mutating=True, honours_keys=True)
    tool_server.will(HANG_UP, Response("down", 503), Response("busy", 409))
    model.will(POST, "Posted.")
    assert run_task()["status"] == "succeeded"
    assert len(keys(tool_server)) == 4
    assert len(set(keys(tool_server))) == 1


def test_a_later_attempt_is_told_what_is_done_and_gets_the_stored_result(
    add_tool, tool_server, model, run_task
):
    add_tool(mutating=True)
    model.will(POST, "Wrong.", "Say the word right.", POST, "Right.")
    assert run_task(expected="right")["attempts"] == 2
    assert len(tool_server.requests) == 1
    assert 'publish({"text": "Hello"})' in model.requests[3].system
    assert model.requests[4].last == '{"id": "p1"}'


def test_a_rerun_sends_nothing_again_but_a_new_run_or_intent_does(
    api, add_tool, tool_server, model, run_task, carry_on
):
    add_tool(mutating=True)
    model.will(*[POST, "Posted."] * 4)
    first = run_task()
    assert carry_on(api.post(f"/runs/{first['id']}/rerun"))["status"] == "succeeded"
    assert len(tool_server.requests) == 1
    carry_on(api.post(f"/runs/{first['id']}/rerun", new_intent=True))
    run_task()
    assert len(set(keys(tool_server))) == len(tool_server.requests) == 3


@pytest.mark.parametrize("key_fields", [["topic"], []])
def test_the_same_key_with_other_arguments_is_refused(add_tool, tool_server, model, run_task, key_fields):
    add_tool(mutating=True, key_fields=key_fields)
    model.will(
        calling("publish", topic="a", text="First"), calling("publish", topic="a", text="Second"), "Done."
    )
    run_task()
    assert [request.body["text"] for request in tool_server.requests] == ["First"]
    assert "already been done" in model.requests[2].last
    assert "First" in model.requests[2].last
    assert "p1" in model.requests[2].last


def test_another_value_of_a_key_field_is_another_effect(
    api, add_tool, tool_server, model, run_task, carry_on
):
    add_tool(mutating=True, key_fields=["topic"])
    model.will(calling("publish", topic="a"), "Done.", calling("publish", topic="b"), "Done.")
    assert carry_on(api.post(f"/runs/{run_task()['id']}/rerun"))["status"] == "succeeded"
    assert len(set(keys(tool_server))) == 2


def test_two_posts_in_one_attempt_are_both_sent(add_tool, tool_server, model, run_task):
    add_tool(mutating=True)
    model.will(POST, REWORDED, "Done.")
    assert run_task()["status"] == "succeeded"
    assert len(tool_server.requests) == 2


def test_a_reworded_rerun_waits_beside_what_was_sent(
    api, pages, add_tool, tool_server, model, run_task, carry_on, hold_of
):
    add_tool(mutating=True)
    model.will(POST, "Posted.", REWORDED, "Posted.")
    rerun = carry_on(api.post(f"/runs/{run_task()['id']}/rerun"))
    hold = hold_of(rerun)
    assert (hold["kind"], hold["effects"][0]["arguments"]) == ("repeat", {"text": "Hello"})
    assert "Already sent for this request" in pages.read(f"/runs/{rerun['id']}")
    assert len(tool_server.requests) == 1
    api.post(f"/holds/{hold['id']}/approve")
    assert carry_on(rerun)["status"] == "succeeded"
    assert tool_server.requests[1].body == {"text": "Hello there"}


def test_an_approval_covers_only_what_the_reviewer_was_shown(
    api, add_tool, tool_server, model, run_task, carry_on, hold_of
):
    add_tool(mutating=True)
    model.will(POST, "Posted.", REWORDED, calling("publish", text="Hi"), "Posted.")
    first = run_task()
    one, other = (carry_on(api.post(f"/runs/{first['id']}/rerun")) for _ in range(2))
    for run in (one, other):
        api.post(f"/holds/{hold_of(run)['id']}/approve")
    carry_on(one)
    assert len(hold_of(carry_on(other))["effects"]) == 2
    assert len(tool_server.requests) == 2


@pytest.mark.parametrize(
    "answer", [HANG_UP, Response("oops", 500), Response("", 303, {"Location": "/elsewhere"})]
)
@pytest.mark.parametrize(("happened", "sent"), [(True, 1), (False, 2)])
def test_an_unknown_outcome_waits_for_an_operator(
    api, add_tool, tool_server, model, run_task, carry_on, hold_of, answer, happened, sent
):
    add_tool(mutating=True)
    tool_server.will(answer)
    model.will(POST, "Posted.")
    run = run_task()
    hold = hold_of(run)
    assert (hold["kind"], len(tool_server.requests)) == ("unknown", 1)
    assert api.refused("POST", f"/runs/{run['id']}/resume")[0] == 409
    assert api.refused("POST", f"/holds/{hold['id']}/approve")[0] == 409
    api.post(f"/holds/{hold['id']}/settle", happened=happened)
    assert carry_on(run)["status"] == "succeeded"
    assert keys(tool_server) == keys(tool_server)[:1] * sent


def test_an_unknown_outcome_also_stops_a_rerun(
    api, add_tool, tool_server, model, run_task, carry_on, hold_of
):
    add_tool(mutating=True)
    tool_server.will(HANG_UP)
    model.will(POST, POST, REWORDED)
    run = api.post(f"/runs/{run_task()['id']}/cancel")
    kinds = [hold_of(carry_on(api.post(f"/runs/{run['id']}/rerun")))["kind"] for _ in range(2)]
    assert (kinds, len(tool_server.requests)) == (["unknown", "repeat"], 1)


def test_a_call_that_certainly_did_not_happen_is_retried_without_keys(add_tool, tool_server, model, run_task):
    add_tool(mutating=True)
    tool_server.will(Response("slow down", 429))
    model.will(POST, "Posted.")
    assert run_task()["status"] == "succeeded"
    assert len(tool_server.requests) == 2


def test_a_refused_call_may_be_put_right_under_its_key(add_tool, tool_server, model, run_task):
    add_tool(mutating=True, key_fields=[])
    tool_server.will(Response("too short", 422))
    model.will(POST, REWORDED, "Posted.")
    assert run_task()["status"] == "succeeded"
    assert "too short" in model.requests[1].last
    assert tool_server.requests[1].body == {"text": "Hello there"}


def test_a_tool_that_stays_down_errors_without_a_lesson_and_resumes(
    api, add_tool, tool_server, model, run_task, carry_on
):
    add_tool(mutating=True, honours_keys=True)
    tool_server.will(*[Response("down", 503)] * 4)
    model.will(POST, "Posted.")
    run = run_task()
    assert (run["status"], api.get("/stats")["reflections"]) == ("errored", 0)
    assert carry_on(api.post(f"/runs/{run['id']}/resume"))["status"] == "succeeded"
    assert (len(model.requests), len(set(keys(tool_server)))) == (2, 1)


def test_a_refusal_after_an_unknown_try_still_holds_a_reworded_rerun(
    api, add_tool, tool_server, model, run_task, carry_on, hold_of
):
    add_tool(mutating=True, honours_keys=True)
    tool_server.will(HANG_UP, Response("no longer allowed", 403))
    model.will(POST, "It failed.", REWORDED)
    assert hold_of(carry_on(api.post(f"/runs/{run_task()['id']}/rerun")))["kind"] == "repeat"
    assert len(tool_server.requests) == 2


def test_changing_the_key_fields_does_not_send_an_effect_again(
    api, add_tool, tool_server, model, run_task, carry_on
):
    add_tool(mutating=True)
    model.will(*[calling("publish", topic="a", text="Hello"), "Posted."] * 2)
    first = run_task()
    api.patch("/tools/publish", key_fields=["topic"])
    assert carry_on(api.post(f"/runs/{first['id']}/rerun"))["status"] == "succeeded"
    assert len(tool_server.requests) == 1


def test_a_reviewers_edit_is_held_to_enforced_checks(api, add_tool, model, run_task, hold_of):
    add_tool(mutating=True, needs_approval=True)
    check = {"kind": "max_chars", "value": 8, "tool": "publish", "argument": "text"}
    api.post("/rules", text="Be short.", check=check, enforce=True)
    model.will(POST)
    status, detail = api.refused(
        "POST", f"/holds/{hold_of(run_task())['id']}/approve", arguments={"text": "Far too long"}
    )
    assert (status, "which is enforced" in detail) == (422, True)
