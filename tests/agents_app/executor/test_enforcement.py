"""An output that breaks an enforced check is never a success."""

import pytest

from tests.support.servers import calling

NO_HASHTAGS = {"kind": "forbid_regex", "value": r"#\w+"}
SIGN_OFF = {"kind": "ends_with", "value": "- Team Acme"}
IN_THE_POST = NO_HASHTAGS | {"tool": "publish", "argument": "text"}
POLITE = {"kind": "judge", "value": "Is it polite?"}


def outcomes(run):
    return [result["outcome"] for result in run["checks"]]


def test_by_default_a_check_only_records(api, model, run_task):
    api.post("/rules", text="Never use hashtags.", check=NO_HASHTAGS)
    model.will("Hello #launch", "Hello")
    broken, obeyed = run_task(), run_task()
    assert (broken["status"], outcomes(broken), outcomes(obeyed)) == ("succeeded", ["broken"], ["obeyed"])


def test_an_enforced_check_fails_the_attempt_and_feeds_the_reflection(api, model, run_task):
    api.post("/rules", text="Never use hashtags.", check=NO_HASHTAGS, enforce=True)
    model.will("Hello #launch", "Leave the hashtag off.", "Hello")
    run = run_task()
    assert (run["status"], run["attempts"], outcomes(run)) == ("succeeded", 2, ["retried"])
    assert "It contains “#launch”" in model.requests[1].last


def test_repairs_are_a_step_and_all_checks_run_again(api, pages, model, run_task):
    for check in (SIGN_OFF, NO_HASHTAGS):
        api.post("/rules", text=f"Obey {check['kind']}.", check=check, enforce=True, fix=True)
    model.will("Hello #launch world.")
    run = run_task()
    assert (run["output"], outcomes(run)) == ("Hello world. - Team Acme", ["repaired"] * 2)
    assert [step["text"] for step in api.items(f"/runs/{run['id']}/steps")][-2:] == [
        "Hello #launch world.",
        run["output"],
    ]
    assert "Repaired for" in pages.read(f"/runs/{run['id']}")

    api.post("/rules", text="Be short.", check={"kind": "max_chars", "value": 15}, enforce=True)
    model.default = "Hello world."
    assert run_task("Write another.")["status"] == "failed"


def test_a_mutating_call_that_breaks_a_check_is_stopped_before_it_is_sent(
    api, add_tool, tool_server, model, run_task
):
    add_tool(mutating=True)
    api.post("/rules", text="No hashtags.", check=IN_THE_POST, enforce=True)
    model.will(calling("publish", text="Hi #launch"), calling("publish", text="Hi"), "Posted.")
    run = run_task()
    assert [request.body for request in tool_server.requests] == [{"text": "Hi"}]
    assert (run["status"], run["attempts"], outcomes(run)) == ("succeeded", 1, ["stopped"])


def test_out_of_attempts_the_run_is_failed_and_in_the_inbox_whatever_else_passed(api, model, run_task):
    api.post("/rules", text="Never use hashtags.", check=NO_HASHTAGS, enforce=True)
    api.patch("/agents/writer", max_attempts=2, self_evaluation="always", reflection=False)
    model.default = "Hello #launch"
    run = run_task(expected={"kind": "contains", "value": "Hello"})
    assert (run["status"], run["attempts"], outcomes(run)) == ("failed", 2, ["broken"])
    assert [item["key"] for item in api.items("/inbox")] == [f"failed-{run['id']}"]


def test_a_rule_that_the_budget_cut_is_still_enforced(api, model, run_task):
    api.post("/rules", text="Never use hashtags. " * 100, check=NO_HASHTAGS, enforce=True)
    api.patch("/agents/writer", rule_budget=100, max_attempts=1)
    model.default = "Hello #launch"
    run = run_task()
    assert (run["status"], run["receipt"]["rules"], outcomes(run)) == ("failed", [], ["broken"])


def test_a_repair_that_undoes_another_is_no_success(api, agent, model, run_task):
    api.patch("/agents/writer", max_attempts=1)
    for check in (NO_HASHTAGS, {"kind": "ends_with", "value": "#acme"}):
        api.post("/rules", text=f"Obey {check['kind']}.", check=check, enforce=True, fix=True)
    model.will("Hello #launch")
    run = run_task()
    assert (run["status"], run["output"], outcomes(run)) == ("failed", "Hello #acme", ["broken", "repaired"])


def test_a_run_that_gives_up_on_a_stopped_call_does_not_fail(api, add_tool, tool_server, model, run_task):
    add_tool(mutating=True)
    api.patch("/agents/writer", max_attempts=1)
    api.post("/rules", text="No hashtags.", check=IN_THE_POST, enforce=True)
    model.will(calling("publish", text="Hi #launch"), "I cannot post that.")
    run = run_task()
    assert (run["status"], outcomes(run), tool_server.requests) == ("succeeded", ["stopped"], [])
    assert "What was wrong: It contains “#launch”" in model.requests[1].last


@pytest.mark.parametrize(
    ("check", "asked", "sent", "status"),
    [
        (
            ("tool_before", ["look", "publish"]),
            ["publish", "look", "publish"],
            ["look", "publish"],
            "succeeded",
        ),
        (("tool_never", "publish"), ["look", "publish"], ["look"], "succeeded"),
        (("tool_max", ["publish", 1]), ["publish", "publish"], ["publish"], "succeeded"),
        (("tool_never", "look"), ["look"], ["look"], "failed"),
    ],
)
def test_the_trajectory_is_checked_before_a_mutating_call_is_sent(
    api, add_tool, tool_server, model, run_task, check, asked, sent, status
):
    add_tool("look")
    add_tool(mutating=True, key_fields=["text"])
    api.patch("/agents/writer", max_attempts=1)
    api.post("/rules", text="Mind the tools.", check={"kind": check[0], "value": check[1]}, enforce=True)
    model.will(*(calling(name, text=str(number)) for number, name in enumerate(asked)), "Done.")
    assert run_task()["status"] == status
    assert [request.path for request in tool_server.requests] == [f"/{name}" for name in sent]


def test_arguments_are_repaired_before_they_are_sent(api, add_tool, tool_server, model, run_task):
    add_tool(mutating=True)
    api.post("/rules", text="No hashtags.", check=IN_THE_POST, enforce=True, fix=True)
    model.will(calling("publish", text="Hi #launch", topic="#news"), "Posted. #done")
    run = run_task()
    assert [request.body for request in tool_server.requests] == [{"text": "Hi", "topic": "#news"}]
    assert (run["status"], run["output"], outcomes(run)) == ("succeeded", "Posted. #done", ["repaired"])
    assert "the arguments were changed" in model.requests[1].last


@pytest.mark.parametrize(
    ("enforce", "text", "outcome"), [(True, "Hi", "obeyed"), (False, "Hi #launch", "broken")]
)
def test_arguments_that_a_reviewer_edited_are_checked_too(
    api, add_tool, tool_server, model, run_task, hold_of, carry_on, enforce, text, outcome
):
    add_tool(mutating=True, needs_approval=True)
    api.patch("/agents/writer", max_attempts=1)
    api.post("/rules", text="No hashtags.", check=IN_THE_POST, enforce=enforce)
    model.will(calling("publish", text="Hi"), "Posted.")
    run = run_task()
    approve = f"/holds/{hold_of(run)['id']}/approve"
    edited = api.send("POST", approve, {"arguments": {"text": "Hi #launch"}})
    assert edited.status_code == (422 if enforce else 200)
    if enforce:
        assert "which is enforced" in edited.json()["detail"]
        api.post(approve)
    run = carry_on(run)
    assert [request.body["text"] for request in tool_server.requests] == [text]
    assert (run["status"], outcomes(run)) == ("succeeded", [outcome])


@pytest.mark.parametrize(
    ("replies", "enforce", "status", "outcome"),
    [
        (["yes"], True, "succeeded", "obeyed"),
        (["Hm.", "no"], True, "failed", "broken"),
        (["Hm.", "Hm."], True, "failed", "broken"),
        (["Hm.", "Hm."], False, "succeeded", "not_applicable"),
    ],
)
def test_a_judge_is_asked_about_the_answer(api, pages, model, run_task, replies, enforce, status, outcome):
    api.patch("/agents/writer", max_attempts=1, reflection=False)
    rule = api.post("/rules", text="Be polite.", check=POLITE, enforce=enforce)
    model.will("Go away.", *replies)
    run = run_task()
    assert (run["status"], outcomes(run), len(model.requests)) == (status, [outcome], 1 + len(replies))
    assert "<work>\nGo away.\n</work>" in model.requests[1].last
    assert "Judged by a model" in pages.read(f"/rules/{rule['id']}")


def test_a_judge_stops_a_call_and_is_asked_once_about_each_text(api, add_tool, tool_server, model, run_task):
    add_tool(mutating=True)
    api.post(
        "/rules", text="Be polite.", check=POLITE | {"tool": "publish", "argument": "text"}, enforce=True
    )
    model.will(calling("publish", text="Go away"), "no", calling("publish", text="Welcome"), "yes", "Posted.")
    assert (run_task()["status"], len(model.requests)) == ("succeeded", 5)
    assert [request.body for request in tool_server.requests] == [{"text": "Welcome"}]


def test_a_judge_can_read_the_trajectory(api, add_tool, model, run_task):
    add_tool("look")
    api.post("/rules", text="Be polite.", check=POLITE | {"trajectory": True})
    model.will(calling("look", text="it"), "Found.", "yes")
    assert outcomes(run_task()) == ["obeyed"]
    assert 'look({"text": "it"})\n\nAnswer:\nFound.' in model.requests[-1].last
