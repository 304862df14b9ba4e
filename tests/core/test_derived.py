import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rules_app.models import CheckResult
from runs_app.models import JUDGED, Reflection, Run, Status
from runs_app.outcomes import selectors as outcome_selectors
from runs_app.runs import selectors as run_selectors
from runs_app.runs import statistics
from thrice.core import clock
from thrice.core.derived import tables

pytestmark = pytest.mark.django_db


def found(query):
    return set(run_selectors.runs(q=query).values_list("task", flat=True))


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
            timezone.localdate(run.created_at) for run in statistics.recent_runs(9) if run.status in JUDGED
        )
        for _ in ("as kept", "as rebuilt"):
            assert statistics.totals() == totals
            assert Counter({day: rate.judged for day, rate in statistics.success_by_day(9).items()}) == days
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


def test_a_rule_whose_results_are_all_gone_shows_no_obedience(api, pages, report):
    api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 280}, enforce=True)
    report()
    assert "Obeyed unaided in 100%" in pages.read("/rules")
    CheckResult.objects.all().delete()
    assert "Obeyed unaided" not in pages.read("/rules")
