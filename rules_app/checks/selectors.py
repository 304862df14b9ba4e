"""How often a rule is obeyed, and what a check would have made of stored runs."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import Q, QuerySet, Sum

from rules_app.checks import matching
from rules_app.checks.kinds import Check
from rules_app.checks.matching import Work
from rules_app.models import CheckResult, Rule
from rules_app.rules.rollups import DeliveryCount, ResultCount, day_number, numbered_day
from runs_app.models import OWN_WORK, REVIEWABLE, Run, Step
from runs_app.runs import selectors as run_selectors
from thrice.core import clock

Outcome = CheckResult.Outcome
BACK_TESTED = 200
_BACK_TEST_SECONDS = 3
_TREND_DAYS = 14
_TREND_RUNS = 5


@dataclass(frozen=True)
class Record:
    obeyed: int = 0
    retried: int = 0
    repaired: int = 0
    broken: int = 0
    delivered: int = 0

    @property
    def checked(self) -> int:
        return self.obeyed + self.retried + self.repaired + self.broken

    @property
    def percent(self) -> float | None:
        """Obeyed unaided."""
        return 100 * self.obeyed / self.checked if self.checked else None


@dataclass(frozen=True)
class BackTest:
    runs: int
    flagged: list[tuple[Run, str]]
    not_applicable: int


def records(rules: Sequence[Rule]) -> dict[int, tuple[Record, str]]:
    """By rule id, its record and its trend: the last two weeks against the two before."""
    middle, start = (day_number(clock.today()) - days for days in (_TREND_DAYS, 2 * _TREND_DAYS))
    periods = {"ever": Q(), "recent": Q(day__gt=middle), "before": Q(day__gt=start, day__lte=middle)}
    rows = (
        _results()
        .filter(rule_id__in=[rule.pk for rule in rules])
        .values("rule_id", "outcome")
        .annotate(**{name: Sum("runs", filter=period, default=0) for name, period in periods.items()})
    )
    counts: dict[int, dict[str, dict[str, int]]] = {}
    # A count stays behind, summing to zero, when its results are deleted.
    for row in (row for row in rows if row["ever"]):
        for period in periods:
            counts.setdefault(row["rule_id"], {}).setdefault(period, {})[row["outcome"]] = row[period]
    return {
        pk: (Record(**by["ever"]), _trend(Record(**by["before"]), Record(**by["recent"])))
        for pk, by in counts.items()
    }


def by_week(rule: Rule, weeks: int = 12) -> dict[date, Record]:
    """By the Monday that each week starts on."""
    monday = clock.today() - timedelta(days=clock.today().weekday())
    counts: dict[date, Counter[str]] = {
        monday - timedelta(weeks=ago): Counter() for ago in reversed(range(weeks))
    }
    recent = {"rule_id": rule.pk, "day__gte": day_number(min(counts))}
    checked = _results().filter(**recent).values_list("day", "outcome", "runs")
    delivered = DeliveryCount.objects.filter(**recent).values_list("day", "runs")
    for number, name, count in [*checked, *((day, "delivered", count) for day, count in delivered)]:
        day = numbered_day(number)
        counts.get(day - timedelta(days=day.weekday()), Counter())[name] += count
    return {week: Record(**count) for week, count in counts.items()}


def back_test(check: Check, agent: str, tags: Sequence[str]) -> BackTest:
    """On the latest runs in the scope, as many as a few seconds allow. A judge's question is not asked."""
    tagged = Q()
    for tag in tags:
        tagged |= Q(tags__has=tag)
    found = (
        run_selectors.runs(agent)
        .filter(tagged, OWN_WORK, status__in=REVIEWABLE)
        .defer("messages", "extra")
        .order_by("-pk")
    )
    runs = list(found.exclude(output="", tool_calls=0)[:BACK_TESTED])
    work = work_of(runs, with_calls=not check.on_answer)
    deadline = time.monotonic() + _BACK_TEST_SECONDS
    problems = [(run, matching.problem(check, work[run.pk])) for run in runs if time.monotonic() < deadline]
    flagged = [(run, problem) for run, problem in problems if problem]
    return BackTest(len(problems), flagged, sum(problem is None for _, problem in problems))


def work_of(runs: Sequence[Run], *, with_calls: bool = True) -> dict[int, Work]:
    """By run id, its output and the calls that it asked for in its last attempt."""
    last = {run.pk: run.attempt_count for run in runs if run.tool_calls and with_calls}
    calls: dict[int, list[matching.ToolUse]] = {run.pk: [] for run in runs}
    turns = Step.objects.filter(run__in=last, kind=Step.Kind.ASSISTANT, data__has_key="calls").order_by(
        "run", "position"
    )
    for run_id, attempt, listed in turns.values_list("run", "attempt", "data__calls"):
        if attempt == last[run_id]:
            calls[run_id] += [matching.tool_use(call["name"], call["arguments"]) for call in listed]
    return {run.pk: Work(run.output, calls[run.pk]) for run in runs}


def _results() -> QuerySet[ResultCount]:
    return ResultCount.objects.exclude(outcome=Outcome.NOT_APPLICABLE)


def _trend(before: Record, recent: Record) -> str:
    if min(before.checked, recent.checked) < _TREND_RUNS:
        return ""
    change = (recent.percent or 0) - (before.percent or 0)
    return "rising" if change >= 10 else "falling" if change <= -10 else "steady"
