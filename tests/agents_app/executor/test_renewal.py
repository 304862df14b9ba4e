"""A run that goes on after a wait, a pause, a fault or a failed attempt reads the rules in force by then."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents_app.executor import evaluation, tool_calls
from agents_app.executor.stops import Stop
from rules_app.models import CheckResult, Rule
from rules_app.rules import services as rules
from tests.support.servers import Response, calling
from thrice.core import clock
from thrice.core.roles import COMMAND_LINE

OLD, NEW = "Never use hashtags.", "Sign every post as Acme."
NO_HASHTAGS = {"kind": "forbid_regex", "value": r"#\w+"}
POST = calling("publish", text="Hello")


def sent(request):
    return str(request.body["messages"])


@pytest.fixture
def rule(api, agent):
    return api.post("/rules", text=OLD, check=NO_HASHTAGS, enforce=True)["id"]


@pytest.fixture
def held(api, add_tool, model, run_task, hold_of, carry_on):
    """Starts a run that waits for approval. What it returns approves the call, and finishes the run."""
    add_tool(mutating=True, needs_approval=True)

    def held(*replies):
        model.will(*replies or [POST])
        run = run_task()
        hold = hold_of(run)

        def go_on(**decision):
            api.post(f"/holds/{hold['id']}/approve", **decision)
            return carry_on(run)

        return go_on

    return held


@pytest.fixture
def stop_once(monkeypatch):
    """Has the worker give the run up in place of a function's first call, or just after it."""

    def stop_once(module, name, *, after=False):
        real = getattr(module, name)

        def stopping(*arguments):
            monkeypatch.setattr(module, name, real)
            if after:
                real(*arguments)
            raise Stop("queued")

        monkeypatch.setattr(module, name, stopping)

    return stop_once


@pytest.mark.parametrize(
    "change",
    [None, {"text": NEW, "check": None, "enforce": False}, {"agent": "other"}, {"tags": ["x"]}, "expiry"],
    ids=["retired", "edited", "other agent", "other tags", "expired"],
)
def test_a_rule_that_goes_during_a_wait_leaves_the_prompt_and_stops_checking(
    api, rule, held, model, tool_server, change
):
    api.patch(f"/rules/{rule}", expires_on=str(clock.today() + timedelta(days=1)))
    go_on = held()
    if change is None:
        api.post(f"/rules/{rule}/retire")
    elif change != "expiry":
        api.patch(f"/rules/{rule}", **change)
    model.will("Posted #launch")
    with clock.at(clock.now() + timedelta(days=2 if change == "expiry" else 0)):
        run = go_on(arguments={"text": "Hello #launch"})
    assert [OLD in sent(request) for request in model.requests] == [True, False]
    assert model.requests[1].body["messages"][0]["content"].startswith("You write posts.")
    assert (run["status"], run["attempts"], len(tool_server.requests)) == ("succeeded", 1, 1)
    first, second = run["receipt"]["readings"]
    assert first["rules"] == [{"id": rule, "version": 2}]
    assert first["rules"][0] in run["receipt"]["rules"]
    assert first["rules"][0] not in second["rules"]


def test_the_receipt_and_the_steps_show_what_was_read_when(api, pages, rule, held, model, steps_of):
    go_on = held()
    before = steps_of(api.items("/runs")[0])
    api.post(f"/rules/{rule}/retire")
    added = api.post("/rules", text=NEW, check={"kind": "ends_with", "value": "Acme"})["id"]
    run = go_on()
    steps, receipt = steps_of(run), run["receipt"]
    assert NEW in sent(model.requests[1])
    assert steps[: len(before)] == before
    assert [step["kind"] for step in steps[len(before) :]][:3] == ["tool", "system", "system"]
    change = steps[len(before) + 1]
    assert change["text"].endswith(f"Rule {rule} is left out. Rule {added} is added.")
    assert [(each["from_step"], each["rules"][0]["id"]) for each in receipt["readings"]] == [
        (1, rule),
        (change["position"], added),
    ]
    assert [each["id"] for each in receipt["rules"]] == [rule, added]
    assert [(each["rule_id"], each["outcome"]) for each in run["checks"]] == [(added, "broken")]
    page = pages.read(f"/runs/{run['id']}")
    assert ("read until then" in page, "read from then on" in page) == (True, True)


def test_with_no_change_a_wait_adds_no_step(api, rule, held, model, steps_of, report):
    go_on = held()
    report(score=0)
    api.post("/rules", text=NEW, agent="other")
    run = go_on()
    assert (run["receipt"]["readings"], steps_of(run)[-2]["kind"]) == ([], "tool")
    assert model.requests[0].body["messages"][0] == model.requests[1].body["messages"][0]


def test_a_dropped_example_leaves_the_prompt(api, held, model, report):
    edit = {"note": OLD, "corrected_output": "A fine plain post.", "make_rule": True, "keep_example": True}
    saved = api.post(f"/runs/{report('Announce the sale.')['id']}/corrections", **edit)
    go_on = held()
    api.post(f"/corrections/{saved['id']}/withdraw")
    readings = go_on()["receipt"]["readings"]
    assert ["A fine plain post." in sent(request) for request in model.requests] == [True, False]
    assert [len(each["examples"]) for each in readings] == [1, 0]


def test_a_stop_for_a_retired_rule_no_longer_quotes_it(api, rule, held, model):
    go_on = held(calling("publish", text="Hello #launch"), POST)
    api.post(f"/rules/{rule}/retire")
    go_on()
    assert [sent(request).count(OLD) for request in model.requests] == [1, 2, 0]


def test_a_newly_enforced_check_stops_a_call_that_waited(api, held, model, tool_server):
    go_on = held(calling("publish", text="Hello #launch"))
    api.post("/rules", text=OLD, check=NO_HASHTAGS, enforce=True)
    go_on()
    assert (tool_server.requests, "Thrice stopped this call" in model.requests[1].last) == ([], True)


@pytest.mark.parametrize("fix", [False, True])
def test_a_call_that_was_sent_is_neither_denied_nor_sent_again(
    api, add_tool, model, run_task, carry_on, tool_server, stop_once, steps_of, fix
):
    add_tool(mutating=True)
    model.will(calling("publish", text="Hello #launch"))
    stop_once(tool_calls, "_answer", after=True)
    run = run_task()
    api.post(
        "/rules", text=OLD, check=NO_HASHTAGS | {"tool": "publish", "argument": "text"}, enforce=True, fix=fix
    )
    carry_on(run)
    result = next(step for step in steps_of(run) if step["kind"] == "tool")
    assert (len(tool_server.requests), result["is_error"]) == (1, False)


def test_an_answer_that_waited_is_not_failed_by_a_retired_check(
    api, rule, model, run_task, carry_on, stop_once
):
    model.will("Hello #launch")
    stop_once(evaluation, "evaluate")
    run = run_task()
    api.post(f"/rules/{rule}/retire")
    run = carry_on(run)
    assert (run["status"], run["attempts"], run["receipt"]["readings"]) == ("succeeded", 1, [])


def test_a_resumed_run_reads_the_rules_anew(api, rule, model, run_task, carry_on):
    model.will(Response({"error": "No."}, 401))
    run = run_task()
    api.post(f"/rules/{rule}/retire")
    api.post(f"/runs/{run['id']}/resume")
    assert (run["status"], carry_on(run)["status"]) == ("errored", "succeeded")
    assert OLD not in sent(model.requests[-1])


def test_a_later_attempt_reads_neither_a_retired_rule_nor_its_echo(rule, model, run_task, monkeypatch):
    reflect = evaluation.reflect

    def reflect_and_retire(*arguments):
        reflect(*arguments)
        rules.retire_rule(COMMAND_LINE, Rule.objects.get(pk=rule))

    monkeypatch.setattr(evaluation, "reflect", reflect_and_retire)
    model.will("Hello #launch", f"I forgot the rule. {OLD}", "Hello #again")
    run = run_task()
    assert (run["status"], run["attempts"]) == ("succeeded", 2)
    assert "hashtags" not in sent(model.requests[-1])


def test_a_result_belongs_to_the_version_that_was_checked_last(
    api, rule, model, run_task, carry_on, stop_once
):
    model.will("Hello #launch", "Leave it off.", "Hello #launch")
    stop_once(evaluation, "reflect", after=True)
    run = run_task()
    api.patch(f"/rules/{rule}", text="Be brief.", check={"kind": "max_words", "value": 5})
    assert carry_on(run)["status"] == "succeeded"
    assert list(CheckResult.objects.values_list("version__number", "outcome")) == [(2, "obeyed")]


def test_only_a_slow_run_looks_at_the_rules_between_its_steps(rule, add_tool, model, run_task, monkeypatch):
    add_tool()

    def looks():
        model.will(POST, calling("publish", text="Again"))
        with CaptureQueriesContext(connection) as queries:
            run_task()
        return sum('FROM "rules_app_rule" ' in each["sql"] and "active" in each["sql"] for each in queries)

    assert looks() == 1
    monkeypatch.setattr("agents_app.executor.journal.FRESH_SECONDS", 0)
    assert looks() > 3
