import random
from collections import Counter, defaultdict
from datetime import timedelta

from django.db import connection

from runs_app.failures import selectors, signs
from runs_app.failures.models import EVER
from runs_app.ingest.services import ingest
from runs_app.models import Run, Sign, Status
from runs_app.runs.messages import checked_steps
from runs_app.runs.records import LINES, AttemptRecord, RunRecord
from tests.runs_app.shapes import calling, chat, result, using
from tests.support.servers import Server
from tests.support.servers import calling as replying_with
from tests.support.threads import together
from thrice.core import clock
from thrice.core.derived import tables
from thrice.core.roles import COMMAND_LINE, SYSTEM
from thrice.ops import retention


def shown(run):
    rows = selectors.signs().filter(run=run["id"]).exclude(kind="run")
    return {(sign.kind, sign.subject): sign.step for sign in rows}


def totals(agent="writer"):
    rows = selectors.counts(agent).filter(day=EVER)
    return {(row.kind, row.subject): (row.runs, row.failed, row.tasks) for row in rows}


def test_a_run_shows_each_thing_once_at_its_first_step(report):
    calls = [("get_order", {}, "ok"), ("pay", {"n": 1}, "Error: no"), ("pay", {"n": 2}, "ok")]
    expected = [{"name": "pay", "arguments": {"n": 3}}, {"name": "mail"}]
    run = report(messages=using(*calls, ("cancel", {}, "ok")), expected_calls=expected)
    assert shown(run) == {
        ("called", "get_order"): 2,
        ("called", "pay"): 4,
        ("tool_error", "pay"): 5,
        ("wrong_arguments", "pay"): 6,
        ("called", "cancel"): 8,
        ("unexpected_call", "cancel"): 8,
        ("missing_call", "mail"): 10,
    }
    assert [each.pk for each in selectors.showing(Run.objects.all(), "called", "pay")] == [run["id"]]
    assert not selectors.showing(Run.objects.all(), "tool_error", "cancel")


def test_broken_rules_and_patterns_are_followed(api, report, group):
    rule = api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 3}, enforce=True)
    run = report()
    assert shown(run) == {("rule", str(rule["id"])): 2}
    correction = api.post(f"/runs/{run['id']}/corrections", note="Name the customer.", step=2)
    [pattern] = group()
    assert shown(run)["pattern", str(pattern["id"])] == 2
    api.post(f"/corrections/{correction['id']}/withdraw")
    assert list(shown(run)) == [("rule", str(rule["id"]))]


def test_a_verdict_retention_and_erasure_keep_the_counts_right(api, report):
    with clock.at(clock.now() - timedelta(days=9)):
        report(expected_calls=[{"name": "pay"}], score=0, task_key="old")
    first, second = (report(expected_calls=[{"name": "pay"}], score=1, task_key="new") for _ in "12")
    assert totals()["missing_call", "pay"] == (3, 1, 2)
    api.post(f"/runs/{first['id']}/verdict", good=False)
    assert totals()["missing_call", "pay"] == (3, 2, 2)
    retention.set_days(COMMAND_LINE, 5)
    retention.sweep()
    assert totals()["missing_call", "pay"] == (2, 1, 1)
    api.post(f"/runs/{first['id']}/erase")
    assert totals() == {("missing_call", "pay"): (1, 0, 1), ("run", "writer"): (1, 0, 1)}
    api.post(f"/runs/{second['id']}/erase")
    assert not selectors.counts("writer")


def test_a_run_that_grows_by_a_result_alone_is_read_again(db):
    messages = [*chat()[:1], calling(("1", "pay")), result("1", "Error: no")]
    for lines in (2, 3):
        attempt = AttemptRecord(checked_steps(messages[:lines]))
        record = RunRecord("Pay.", [attempt], identity="log", grows=True, extra={LINES: lines})
        ingest(SYSTEM, "writer", "imported", [record])
        assert (("tool_error", "pay") in totals()) == (lines == 3)


def test_a_run_executed_here_misses_a_call_only_once_it_has_ended(api, agent, carry_on):
    run = api.post("/runs", agent="writer", task="Pay.", expected_calls=[{"name": "pay"}])
    assert shown(run) == {}
    assert list(shown(carry_on(run))) == [("missing_call", "pay")]


def test_a_tools_set_up_says_whether_its_call_here_was_a_change(api, model, agent, run_task):
    with Server({"ok": True}) as server:
        for name, mutating in (("get_ticket", True), ("weather", False)):
            api.post("/tools", name=name, url=server.url, mutating=mutating)
        api.patch("/agents/writer", tools=["get_ticket", "weather"])
        model.will(replying_with("weather"), replying_with("get_ticket"))
        run = run_task(expected_calls=[])
    assert set(shown(run)) == {
        ("called", "weather"),
        ("called", "get_ticket"),
        ("unexpected_call", "get_ticket"),
    }


def test_counts_equal_a_count_of_the_runs_after_any_changes_and_after_a_rebuild(db):
    dice, now = random.Random(1), clock.now()
    choices = {
        "agent": ["a", "b"],
        "status": Status.values,
        "source": Run.Source.values,
        "task_key": [*"abcdefghijklmnopqrstuvwxyz"],
        "created_at": [now - timedelta(days=n) for n in range(3)],
    }
    runs = Run.objects.bulk_create(
        Run(**{name: dice.choice(values) for name, values in choices.items()}) for _ in range(250)
    )
    for turn in range(60):
        some = Run.everything.filter(pk__in=[run.pk for run in dice.sample(runs, 15)])
        name = dice.choice([*choices])
        some.delete() if dice.random() < 0.3 else some.update(**{name: dice.choice(choices[name])})
        if turn % 3 == 0:
            totals()
    by_agent = defaultdict(list)
    for run in Run.objects.all():
        by_agent[run.agent].append(run)
    for _ in ("as kept", "as rebuilt"):
        for agent, own in by_agent.items():
            failed, tasks = sum(run.status == "failed" for run in own), len({run.task_key for run in own})
            assert totals(agent) == {("run", agent): (len(own), failed, tasks)}
            days = selectors.counts(agent).exclude(day=EVER).values_list("day", "runs")
            assert dict(days) == Counter(run.created_at.timestamp() // 86400 for run in own)
        connection.check_constraints()
        tables.drop()
        tables.ensure()


def test_each_of_many_writers_finds_its_own_write_at_once(transactional_db):
    def write_and_read(agent):
        for count in range(1, 9):
            Run.objects.create(agent=agent, task="Hi", task_key=str(count // 2))
            assert totals(agent) == {("run", agent): (count, 0, count // 2 + 1)}

    together(write_and_read, [(f"agent-{number}",) for number in range(4)])


def test_what_was_read_is_dropped_if_another_process_got_there_first(db, monkeypatch):
    run, read = Run.objects.create(agent="old", task="Task"), signs._signs_of

    def overtaken(ids):
        monkeypatch.undo()
        stale = list(read(ids))
        Run.objects.filter(pk=run.pk).update(agent="new")
        signs.SIGNS.catch_up()
        return stale

    monkeypatch.setattr(signs, "_signs_of", overtaken)
    signs.SIGNS.catch_up()
    assert list(Sign.objects.values_list("agent", flat=True)) == ["new"]
