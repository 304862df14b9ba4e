"""How often a rule is obeyed, the work in stored runs, and what a check would have made of them."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import Case, F, Q, QuerySet, Sum, When

from rules_app import signals
from rules_app.checks import evaluation
from rules_app.checks.kinds import Check
from rules_app.checks.work import Work, read_attempt
from rules_app.delivery.selection import RuleSnapshot
from rules_app.models import CheckResult, Rule
from rules_app.rules.rollups import DeliveryCount, ResultCount, day_number, numbered_day
from runs_app.models import OUTSIDE, OWN_WORK, REVIEWABLE, Run, Step
from runs_app.runs import selectors as run_selectors
from runs_app.runs.records import StepRecord
from thrice.core import clock
from thrice.core.redaction import mask_secrets, original, remembering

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


@remembering()
def back_test(check: Check, agent: str, tags: Sequence[str]) -> BackTest:
    """Flags the latest runs in the scope that did not obey it unaided, for as long as a few seconds allow."""
    runs = list(past_runs(agent, tags).defer("messages", "extra")[:BACK_TESTED])
    work, rule = work_of(runs), RuleSnapshot(0, 0, "", check=check)
    deadline = time.monotonic() + _BACK_TEST_SECONDS
    results = [
        (run, result.unaided or result.problem)
        for run in runs
        if time.monotonic() < deadline
        for result in evaluation.evaluate([rule], work[run.pk])
    ]
    flagged = [(run, mask_secrets(problem)) for run, problem in results if problem]
    return BackTest(len(results), flagged, sum(problem is None for _, problem in results))


def past_runs(agent: str, tags: Sequence[str]) -> QuerySet[Run]:
    """The runs with a result that a rule of this scope applies to, newest first."""
    tagged = Q()
    for tag in tags:
        tagged |= Q(tags__has=tag)
    found = run_selectors.runs(agent).filter(tagged, OWN_WORK, status__in=REVIEWABLE, erased_at=None)
    # Some logs hold only a task's name and its score.
    return found.exclude(source=Run.Source.IMPORTED, output="", tool_calls=0).order_by("-pk")


def work_of(runs: Sequence[Run]) -> dict[int, Work]:
    """By run id, the work of its last attempt with its secrets, as the executor checked it."""
    executed = {run.pk for run in runs if run.source not in OUTSIDE}
    calling = {run.pk for run in runs if run.tool_calls}
    rows = Step.objects.filter(run__in=executed | calling, attempt=F("run__attempt_count"))
    # Only the user's words are needed, to find where the task was put. Other texts can be very long.
    asked = Case(When(kind=Step.Kind.USER, then="text"))
    steps = defaultdict(list)
    for run_id, kind, text, data, failed in rows.values_list("run", "kind", asked, "data", "is_error"):
        steps[run_id].append(StepRecord(kind, original(text or ""), data=original(data), is_error=failed))
    mutating = mutating_tools() if calling else {}
    return {
        run.pk: read_attempt(
            steps[run.pk], original(run.task), original(run.output), mutating, executed=run.pk in executed
        )
        for run in runs
    }


def mutating_tools() -> dict[str, bool]:
    """For each tool that is set up here, by name, whether it changes anything."""
    return dict(signals.mutating_tools_needed.ask(Check))


def _results() -> QuerySet[ResultCount]:
    return ResultCount.objects.exclude(outcome=Outcome.NOT_APPLICABLE)


def _trend(before: Record, recent: Record) -> str:
    if min(before.checked, recent.checked) < _TREND_RUNS:
        return ""
    change = (recent.percent or 0) - (before.percent or 0)
    return "rising" if change >= 10 else "falling" if change <= -10 else "steady"
