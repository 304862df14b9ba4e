"""How often a rule is obeyed. Only results of the check that it has now are counted."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from django.db.models import Case, Count, F, Q, QuerySet, Sum, Value, When
from django.utils import timezone

from rules_app.models import CheckResult, Rule, RuleVersion
from rules_app.rules.rollups import DeliveryCount, ResultCount, day_number, start_of
from thrice.core import clock

Outcome = CheckResult.Outcome
_TREND_DAYS = 14
_TREND_RUNS = 5


@dataclass(frozen=True)
class Record:
    obeyed: int = 0
    retried: int = 0
    repaired: int = 0
    stopped: int = 0
    broken: int = 0
    # These two say nothing of whether the agent keeps the rule.
    approved: int = 0
    undecided: int = 0
    delivered: int = 0

    @property
    def checked(self) -> int:
        return self.obeyed + self.retried + self.repaired + self.stopped + self.broken

    @property
    def any(self) -> bool:
        return bool(self.checked or self.approved or self.undecided)

    @property
    def percent(self) -> float | None:
        """Obeyed unaided."""
        return 100 * self.obeyed / self.checked if self.checked else None


def results(rule: Rule) -> QuerySet[CheckResult]:
    found = rule.check_results.filter(version__in=_with_current_check([rule.pk]), uncounted="")
    return found.exclude(outcome=Outcome.NOT_APPLICABLE)


def under_earlier_checks(rule: Rule) -> int:
    """How many results are left out, because the rule had another check then."""
    found = ResultCount.objects.filter(rule_id=rule.pk, uncounted="").exclude(outcome=Outcome.NOT_APPLICABLE)
    earlier = found.exclude(version_id__in=_with_current_check([rule.pk]))
    return int(earlier.aggregate(runs=Sum("runs", default=0))["runs"])


def broken_in_imports(rule: Rule) -> int:
    found = ResultCount.objects.filter(
        rule_id=rule.pk, uncounted=CheckResult.Uncounted.IMPORTED, outcome=Outcome.BROKEN
    )
    return int(found.aggregate(runs=Sum("runs", default=0))["runs"])


def totals() -> dict[str, int]:
    """Of every rule, by outcome."""
    found = ResultCount.objects.filter(uncounted="").values_list("outcome").annotate(Sum("runs"))
    return dict.fromkeys(Outcome.values, 0) | dict(found)


def records(rules: Sequence[Rule]) -> dict[int, tuple[Record, str]]:
    """By rule id, its record and its trend: the last two weeks against the two before."""
    middle, start = (day_number(clock.now()) - days for days in (_TREND_DAYS, 2 * _TREND_DAYS))
    periods = {"ever": Q(), "recent": Q(day__gt=middle), "before": Q(day__gt=start, day__lte=middle)}
    rows = (
        _counts([rule.pk for rule in rules])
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
    """By the Monday that each week starts on, in the workspace's time zone."""
    this_week = clock.today() - timedelta(days=clock.today().weekday())
    mondays = [this_week - timedelta(weeks=ago) for ago in reversed(range(weeks))]
    starts = [timezone.make_aware(datetime.combine(monday, time.min)) for monday in mondays]
    delivered = DeliveryCount.objects.filter(rule_id=rule.pk)
    counts: list[Counter[str]] = [Counter() for _ in mondays]
    for week, name, runs in (
        *_weekly(starts, _counts([rule.pk]), results(rule), F("outcome")),
        *_weekly(starts, delivered, rule.deliveries.all(), Value("delivered")),
    ):
        if week >= 0:
            counts[week][name] += runs
    return {monday: Record(**count) for monday, count in zip(mondays, counts, strict=True)}


def _weekly(
    starts: list[datetime], counts: QuerySet[Any], rows: QuerySet[Any], name: F | Value
) -> Iterator[tuple[int, str, int]]:
    """Each week's position with a name and a number of runs. The position is -1 before the first week.

    Counts are kept by day in UTC. A day in the middle of which a week starts is read from its rows instead.
    """
    split = [day_number(start) for start in starts if start != start_of(day_number(start))]
    whole_days = counts.filter(day__gte=day_number(starts[0])).exclude(day__in=split)
    for day, label, runs in whole_days.values_list("day", name, "runs"):
        yield bisect(starts, start_of(day)) - 1, label, runs
    if split:
        on_those_days = Q()
        for day in split:
            on_those_days |= Q(created_at__gte=start_of(day), created_at__lt=start_of(day + 1))
        latest_first = reversed(list(enumerate(starts)))
        position = Case(*(When(created_at__gte=start, then=week) for week, start in latest_first), default=-1)
        yield from rows.filter(on_those_days).values_list(position, name).annotate(Count("pk"))


def _with_current_check(rule_ids: list[int]) -> QuerySet[RuleVersion, Any]:
    return RuleVersion.objects.filter(rule__in=rule_ids, check_spec=F("rule__check_spec")).values("pk")


def _counts(rule_ids: list[int]) -> QuerySet[ResultCount]:
    found = ResultCount.objects.filter(rule_id__in=rule_ids, version_id__in=_with_current_check(rule_ids))
    return found.filter(uncounted="").exclude(outcome=Outcome.NOT_APPLICABLE)


def _trend(before: Record, recent: Record) -> str:
    if min(before.checked, recent.checked) < _TREND_RUNS:
        return ""
    change = (recent.percent or 0) - (before.percent or 0)
    return "rising" if change >= 10 else "falling" if change <= -10 else "steady"
