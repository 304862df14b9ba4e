"""A ban that names no tool still keeps what it bans from being sent."""

import pytest

from tests.support.servers import calling

NO_HASHTAGS = {"kind": "forbid_regex", "value": r"#\w+"}


@pytest.mark.parametrize(("options", "sent"), [({}, "Hi"), ({"answer_only": True}, "Hi #launch")])
def test_an_enforced_ban_stops_a_mutating_call(api, add_tool, tool_server, model, run_task, options, sent):
    add_tool(mutating=True)
    api.post("/rules", text="No hashtags.", check=NO_HASHTAGS | options, enforce=True, fix=True)
    model.will(calling("publish", text="Hi #launch"), calling("publish", text="Hi"), "Posted.")
    assert run_task()["status"] == "succeeded"
    assert tool_server.requests[0].body == {"text": sent}


def test_a_misspelt_argument_is_refused(api, add_tool):
    add_tool(mutating=True)
    check = NO_HASHTAGS | {"tool": "publish", "argument": "txt"}
    status, detail = api.refused("POST", "/rules", text="No hashtags.", check=check)
    assert (status, "has no argument 'txt'" in detail) == (422, True)


def test_a_report_that_breaks_an_enforced_check_is_not_answered_as_a_success(api, report):
    api.post("/rules", text="No hashtags.", check=NO_HASHTAGS, enforce=True)
    assert [report(output=output, score=1)["status"] for output in ("Hi #launch", "Hi")] == [
        "failed",
        "succeeded",
    ]


def test_an_example_that_breaks_an_enforced_check_is_not_shown(api, report):
    path = f"/runs/{report()['id']}/corrections"
    api.post(path, note="Say hi.", corrected_output="Hi #launch", make_rule=True, keep_example=True)
    assert "Hi #launch" in api.get("/agents/writer/context")["prompt"]
    api.post("/rules", text="No hashtags.", check=NO_HASHTAGS, enforce=True)
    assert "Hi #launch" not in api.get("/agents/writer/context")["prompt"]
