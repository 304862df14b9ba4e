"""Counts over runs: totals, the learning curve and success by day. They are read from the rollups."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import accumulate

from django.db.models import Q, QuerySet, Subquery, Sum
from django.utils import timezone

from runs_app.models import JUDGED, UNLISTED, Run, Status
from runs_app.runs import selectors
from runs_app.runs.rollups import QUARTER, QuarterCount, ReflectionCount, one_for_each_agent, run_counts
from thrice.core import clock

_RUNS = Sum("runs", default=0)
_SUCCEEDED = Sum("runs", filter=Q(status=Status.SUCCEEDED), default=0)
_JUDGED = Sum("runs", filter=Q(status__in=JUDGED), default=0)


@dataclass(frozen=True)
class Rate:
    succeeded: int = 0
    judged: int = 0

    @property
    def percent(self) -> float | None:
        return 100 * self.succeeded / self.judged if self.judged else None


@dataclass(frozen=True)
class Activity:
    runs: int = 0
    rate: Rate = Rate()
    last: datetime | None = None


def totals(agent: str = "") -> dict[str, int]:
    counts = run_counts(agent).aggregate(all=_RUNS, succeeded=_SUCCEEDED, calls=Sum("tool_calls", default=0))
    reflections = ReflectionCount.objects.filter(**({"agent": agent} if agent else {}))
    return {
        "runs": counts["all"],
        "succeeded": counts["succeeded"],
        "tool_calls": counts["calls"],
        "reflections": reflections.aggregate(all=Sum("reflections", default=0))["all"],
    }


def learning_curve(agent: str) -> list[Rate]:
    """Of the agent's judged runs, how many had succeeded by the first attempt, the second, and so on."""
    rows = run_counts(agent).values_list("attempts").annotate(solved=_SUCCEEDED, judged=_JUDGED)
    solved = {attempts: succeeded for attempts, succeeded, runs in rows if runs}
    judged = sum(runs for *_, runs in rows)
    by_attempt = (solved.get(attempt, 0) for attempt in range(1, max(solved, default=0) + 1))
    return [Rate(total, judged) for total in accumulate(by_attempt)]


def dated_runs(first: date, last: date) -> QuerySet[Run]:
    return selectors.runs(since=str(first), until=str(last)).filter(undated=False)


def last_days(days: int, last: date | None = None) -> list[date]:
    last = last or clock.today()
    return [last - timedelta(days=ago) for ago in reversed(range(days))]


def judged_around(first: date, last: date) -> tuple[date | None, date | None]:
    """The nearest day before these, and the nearest after them, on which a run began that has been judged."""
    start, end = (start_of(day).timestamp() // QUARTER for day in (first, last + timedelta(days=1)))
    judged = _quarters().values("quarter").annotate(all=Sum("judged")).filter(all__gt=0)
    quarters = judged.values_list("quarter", flat=True).order_by("quarter")
    before, after = (
        quarter and timezone.localdate(datetime.fromtimestamp(quarter * QUARTER, UTC))
        for quarter in (quarters.filter(quarter__lt=start).last(), quarters.filter(quarter__gte=end).first())
    )
    return before or None, after or None


def _quarters() -> QuerySet[QuarterCount]:
    return QuarterCount.objects.filter(undated=False).exclude(source__in=UNLISTED)


def activity_by_day(days: int, last: date | None = None) -> dict[date, Activity]:
    dates = last_days(days, last)
    starts = [start_of(day).timestamp() // QUARTER for day in [*dates, dates[-1] + timedelta(days=1)]]
    rows = _quarters().filter(quarter__gte=starts[0], quarter__lt=starts[-1])
    sums = [[0, 0, 0] for _ in dates]
    for quarter, runs, succeeded, judged in rows.values_list("quarter", "runs", "succeeded", "judged"):
        day = sums[bisect_right(starts, quarter) - 1]
        day[:] = day[0] + runs, day[1] + succeeded, day[2] + judged
    return {day: Activity(runs, Rate(*rate)) for day, (runs, *rate) in zip(dates, sums, strict=True)}


def success_by_week(days: int, activity: dict[date, Activity]) -> dict[date, Rate]:
    """By day, over the week that ends on that day, since a day's few runs say little.

    `activity` must reach back a week further than `days`.
    """
    rates = [day.rate for day in activity.values()][-days - 6 :]
    weeks = (rates[start : start + 7] for start in range(days))
    return {
        day: Rate(sum(rate.succeeded for rate in week), sum(rate.judged for rate in week))
        for day, week in zip(list(activity)[-days:], weeks, strict=True)
    }


def activity_by_agent() -> dict[str, Activity]:
    counts = run_counts().values_list("agent").annotate(all=_RUNS, succeeded=_SUCCEEDED, judged=_JUDGED)
    latest = selectors.latest_of_agent().order_by("-agent", "-created_at")
    last = dict(one_for_each_agent().values_list("agent", Subquery(latest.values("created_at")[:1])))
    return {
        agent: Activity(runs, Rate(succeeded, judged), last.get(agent))
        for agent, runs, succeeded, judged in counts
        if runs
    }


def start_of(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time.min))
