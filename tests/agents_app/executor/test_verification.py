"""A read-only call checks a mutating tool's word."""

import pytest

from tests.support.servers import Response, calling

POST = calling("publish", text="Hello")


@pytest.fixture(autouse=True)
def _verified_tool(api, add_tool):
    add_tool("get_post", parameters={"properties": {"id": {"type": "string"}}, "required": ["id"]})
    add_tool(mutating=True, verify_with="get_post")
    api.patch("/agents/writer", tools=["publish"], max_attempts=1, reflection=False)


def test_the_check_takes_its_arguments_from_the_result(pages, tool_server, model, run_task):
    model.will(POST)
    run = run_task()
    check = tool_server.requests[1]
    assert (run["status"], check.path, check.body) == ("succeeded", "/get_post", {"id": "p1"})
    assert "Verified" in pages.read(f"/runs/{run['id']}")


@pytest.mark.parametrize(
    "answers",
    [[{"id": "p1"}, found] for found in (Response("gone", 404), {"found": False}, [], "null")] + [["OK"]],
)
def test_an_unconfirmed_success_fails_the_run_whatever_the_model_says(
    tool_server, model, run_task, failures_of, answers
):
    tool_server.will(*answers)
    model.will(POST, "Posted.")
    run = run_task(expected="posted")
    assert (run["status"], failures_of(run)) == ("failed", [["Verification"]])
    assert "did not confirm" in model.requests[1].last


@pytest.mark.parametrize(("state", "status"), [("live", "succeeded"), ("draft", "failed")])
def test_the_admin_can_say_what_the_check_must_find(api, tool_server, model, run_task, state, status):
    api.patch("/tools/publish", verify_contains='"live"')
    tool_server.will({"id": "p1"}, {"state": state})
    model.will(POST)
    assert run_task()["status"] == status


def test_a_later_attempt_checks_again_without_sending_again(api, tool_server, model, run_task):
    api.patch("/agents/writer", max_attempts=2)
    tool_server.will({"id": "p1"}, Response("not yet", 404))
    model.will(POST, "Posted.", POST, "Posted.")
    assert run_task()["status"] == "succeeded"
    assert [request.path for request in tool_server.requests] == ["/publish", "/get_post", "/get_post"]


@pytest.mark.parametrize("answers", [[Response("down", 503)] * 4, [Response("", 301, {"Location": "/new"})]])
def test_a_check_that_cannot_be_made_is_an_outside_fault(
    api, tool_server, model, run_task, carry_on, answers
):
    tool_server.will({"id": "p1"}, *answers)
    model.will(POST)
    run = run_task()
    assert run["status"] == "errored"
    assert carry_on(api.post(f"/runs/{run['id']}/resume"))["status"] == "succeeded"
    assert [request.path for request in tool_server.requests].count("/publish") == 1


def test_a_verifying_tool_stays_read_only_and_cannot_be_removed(api):
    assert api.refused("PATCH", "/tools/get_post", mutating=True)[0] == 422
    assert api.refused("DELETE", "/tools/get_post") == (409, "It is still used by publish.")
