import random
import re
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta

import psycopg
import pytest
from django.db import connection, migrations, models, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rules_app.models import CheckResult
from runs_app.models import JUDGED, Reflection, Run, Status
from runs_app.outcomes import selectors as outcome_selectors
from runs_app.runs import selectors as run_selectors
from runs_app.runs import statistics
from tests.support.threads import together
from thrice.core import clock, tasks
from thrice.core.derived import full_text, tables, words

pytestmark = pytest.mark.django_db


def found(query):
    return set(run_selectors.runs(q=query).values_list("task", flat=True))


def sql(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


def from_another_program(statement):
    """On a connection that Thrice has not prepared in any way."""
    if connection.vendor == "sqlite":
        outside = sqlite3.connect(connection.settings_dict["NAME"])
    else:
        outside = psycopg.connect(**connection.get_connection_params())
    with closing(outside):
        outside.execute(statement)
        outside.commit()


def built_after(*operations):
    """The derived tables that are built again after a migration of `runs_app` with these operations."""
    migration = migrations.Migration("later", "runs_app")
    migration.operations = operations
    tables.make_way([(migration, False)])
    with CaptureQueriesContext(connection) as queries:
        tables.ensure()
    made = (re.match(r"CREATE (?:VIRTUAL )?TABLE derived_(\w+)", each["sql"]) for each in queries)
    return {each[1] for each in made if each and not each[1].endswith(("_pending", "_long", "_vocabulary"))}


@pytest.mark.parametrize(
    ("text", "hits", "misses"),
    [
        (
            "Refund the ORDER, quickly!",
            ["refund", "order REFUND", "quick", "quickly!"],
            ["fund", "refund late"],
        ),
        ("请为客户办理退款，谢谢。", ["退款", "客户 退款", "办理退款", "款"], ["款退", "退货"]),
        ("返金のお願いです", ["返金", "お願い"], ["返品"]),
        ("می‌خواهم کتاب‌های سفارش ۱۲۳ را پس بدهم", ["كتاب", "سفارش 123", "می‌خواهم", "سِفارش"], ["دفتر"]),
        ("ＡＢＣ１２３ at bob@example.com", ["abc123", "bob@example.com", "example"], ["ann@example.com"]),
        ("हिन्दी में उत्तर दें।", ["हिन्दी", "दें"], ["हिना"]),
        ("Done 🎉 #launch", ["🎉", "#launch", "done #"], ["🚀", "#done"]),
        ("ticket env_8 it's 100%", ["env_8", "it's", "100%"], ["env_9", '"OR" NEAR(a b) *', "a:* | !b"]),
    ],
)
def test_search_finds_words_in_any_script(text, hits, misses):
    Run.objects.create(agent="a", task=text)
    assert {query: bool(found(query)) for query in hits + misses} == {q: q in hits for q in hits + misses}


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text(st.characters(exclude_categories=["Cs", "Cn"], exclude_characters="\0"), min_size=1, max_size=12)
)
def test_any_text_is_found_by_itself(text):
    run = Run.objects.create(agent="a", task=text)
    assert run_selectors.runs(q=text).filter(pk=run.pk).exists()


def test_the_index_follows_changes_and_survives_a_very_long_text():
    run = Run.objects.create(agent="a", task="first", output=" ".join(f"w{n}" for n in range(300_000)))
    assert found("w17 first") == {"first"}
    Run.objects.update(task="second", output="")
    assert (found("first"), found("w17"), found("second")) == (set(), set(), {"second"})
    run.delete()
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM derived_run_words")
        assert cursor.fetchone() == (0,)


def test_words_from_another_table_follow_it(api, report):
    run = report("Sell the zebra.")
    api.post(f"/runs/{run['id']}/outcomes", metric="likes", value=3)
    assert outcome_selectors.find(q="zebra likes").exists()
    Run.objects.update(task="Sell the okapi.")
    assert [outcome_selectors.find(q=word).count() for word in ("zebra", "okapi")] == [0, 1]


def test_search_and_counts_follow_what_another_program_writes(transactional_db):
    Run.objects.create(agent="a", task="Sell the zebra.")
    assert found("zebra")
    from_another_program("UPDATE runs_app_run SET task = '办理退款', status = 'succeeded'")
    assert (found("zebra"), found("退款"), statistics.totals()["succeeded"]) == (set(), {"办理退款"}, 1)
    others = ", ".join(f'"{field.column}"' for field in Run._meta.fields if field.name not in ("id", "task"))
    from_another_program(
        f"INSERT INTO runs_app_run (task, {others}) SELECT 'كتاب', {others} FROM runs_app_run"
    )
    assert (found("کتاب"), statistics.totals()["runs"]) == ({"كتاب"}, 2)
    from_another_program("DELETE FROM runs_app_run")
    assert (sql("SELECT count(*) FROM derived_run_words"), statistics.totals()["runs"]) == ([(0,)], 0)


def test_old_words_leave_the_index_at_once_and_a_worker_puts_the_new_ones_in():
    runs = Run.objects.bulk_create(Run(agent="a", task="zebra") for _ in range(450))
    tasks.index_words()
    assert sql("SELECT count(*) FROM derived_run_words") == [(450,)]
    for run in runs:
        run.task = "okapi"
    Run.objects.bulk_update(runs, ["task"])
    assert sql("SELECT count(*) FROM derived_run_words") == [(0,)]
    tasks.index_words()
    with CaptureQueriesContext(connection) as queries:
        assert run_selectors.runs(q="okapi").count() == 450
    assert all(each["sql"].startswith(("SELECT", "WITH")) for each in queries)


def test_each_of_many_writers_finds_its_own_write_at_once(transactional_db):
    def write_and_search(writer):
        run = Run.objects.create(agent="a", task="new")
        for turn in range(15):
            Run.objects.filter(pk=run.pk).update(task=f"w{writer}t{turn}x")
            assert found(f"w{writer}t{turn}x") == {f"w{writer}t{turn}x"}
            assert found(f"w{writer}t{turn - 1}x") == set()

    together(write_and_search, [(writer,) for writer in range(6)])


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time.")
def test_words_that_were_being_indexed_as_their_run_was_deleted_do_not_stay(transactional_db, monkeypatch):
    Run.objects.create(agent="a", task="zebra")
    cut = words.entries
    monkeypatch.setattr(
        words, "entries", lambda texts: from_another_program("DELETE FROM runs_app_run") or cut(texts)
    )
    tasks.index_words()
    tasks.index_words()
    assert sql("SELECT count(*) FROM derived_run_words") == [(0,)]


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kathmandu", "America/New_York"])
def test_rollups_equal_a_count_of_the_rows_after_any_changes_and_after_a_rebuild(zone):
    dice, now = random.Random(zone), datetime(2026, 11, 3, 12, tzinfo=UTC)
    choices = {
        "agent": ["a", "b"],
        "status": Status.values,
        "source": Run.Source.values,
        "attempt_count": [1, 2, 3],
        "tool_calls": [0, 5],
        "created_at": [now - timedelta(minutes=7 * n, microseconds=1) for n in range(1000)],
    }
    runs = Run.objects.bulk_create(
        Run(**{name: dice.choice(values) for name, values in choices.items()}) for _ in range(300)
    )
    Reflection.objects.bulk_create(Reflection(run=run, agent="a", attempt=1) for run in runs[:50])
    for _ in range(40):
        some, name = (
            Run.everything.filter(pk__in=[run.pk for run in dice.sample(runs, 5)]),
            dice.choice([*choices]),
        )
        with transaction.atomic():
            some.delete() if dice.random() < 0.2 else some.update(**{name: dice.choice(choices[name])})
            transaction.set_rollback(dice.random() < 0.2)

    with timezone.override(zone), clock.at(now):
        listed = list(Run.objects.all())
        totals = {
            "runs": len(listed),
            "succeeded": sum(run.status == Status.SUCCEEDED for run in listed),
            "tool_calls": sum(run.tool_calls for run in listed),
            "reflections": Reflection.objects.count(),
        }
        days = Counter(
            timezone.localdate(run.created_at)
            for run in statistics.dated_runs(*statistics.last_days(9)[::8])
            if run.status in JUDGED
        )
        for _ in ("as kept", "as rebuilt"):
            assert statistics.totals() == totals
            assert (
                Counter({day: each.rate.judged for day, each in statistics.activity_by_day(9).items()})
                == days
            )
            assert {slug: each.runs for slug, each in statistics.activity_by_agent().items()} == Counter(
                run.agent for run in listed
            )
            connection.check_constraints()
            tables.drop()
            tables.ensure()


def test_a_table_that_was_dropped_without_its_triggers_is_built_again():
    with connection.cursor() as cursor:
        cursor.execute("DROP TABLE derived_runs")
    tables.ensure()
    assert statistics.totals()["runs"] == 0


def test_a_migration_rebuilds_only_what_is_derived_from_the_models_that_it_alters():
    index = migrations.AddIndex("run", models.Index(fields=["score"], name="run_score"))
    assert built_after(index, migrations.RemoveField("upload", "agent"), migrations.RunSQL("")) == set()
    assert built_after(migrations.RemoveField("metric", "name")) == {"outcome_words"}
    assert built_after(migrations.RemoveField("reflection", "lesson")) == {"reflections", "reflection_words"}


def test_an_index_is_rebuilt_alone_when_its_definition_changes(monkeypatch):
    monkeypatch.setattr(full_text.indexes[Run, ("task", "output", "task_key")], "settings", ["other"])
    assert built_after() == {"run_words"}


@pytest.mark.parametrize("name", ["derived_report", "derived_runs_by_month", "derived_ungrouped"])
def test_a_table_of_the_users_own_is_never_dropped(name):
    sql(f"CREATE TABLE {name} AS SELECT 7 AS kept")
    assert "runs" in built_after(migrations.RemoveField("run", "phase"))
    tables.drop()
    assert sql(f"SELECT kept FROM {name}") == [(7,)]


def test_a_backlog_that_an_earlier_version_fed_with_triggers_is_cleared():
    sql("CREATE TABLE derived_ungrouped (item bigint)")
    event, body = (
        "INSERT ON runs_app_reflection FOR EACH ROW",
        "INSERT INTO derived_ungrouped VALUES (NEW.id);",
    )
    for statement in tables._trigger("derived_ungrouped_64c9e7ed_insert", event, body):
        sql(statement)
    assert built_after() == set()
    assert "derived_ungrouped" not in connection.introspection.table_names()
    Reflection.objects.create(run=Run.objects.create(agent="a"), agent="a", attempt=1)


def test_a_rule_whose_results_are_all_gone_shows_no_obedience(api, pages, report):
    api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 280}, enforce=True)
    report()
    assert "Obeyed unaided in 100%" in pages.read("/rules")
    CheckResult.objects.all().delete()
    assert "Obeyed unaided" not in pages.read("/rules")
