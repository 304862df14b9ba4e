"""Decides which of the things that an agent's runs show are causes of its failures. No database here."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist

from runs_app.failures.expected_calls import only_reads

Key = tuple[str, str]
# The kinds that come from comparing a run with its expected calls.
COMPARED = ("missing_call", "unexpected_call", "wrong_arguments")
# Runs that show a cause fail more often than the others by at least this share.
_LIFT = 0.1
# The chance that any tool at all is said to go with failure when none does.
_ALPHA = 0.05
# Runs of one task tend to end alike, so each further one is taken to tell only this much less.
_ALIKE = 0.5
_FEWEST_TASKS = 3
TREND_DAYS, _TREND_BARS = 56, 8


@dataclass(kw_only=True)
class Tally:
    """The runs that show one thing. Those that neither failed nor succeeded were not judged."""

    kind: str = ""
    subject: str = ""
    runs: int = 0
    failed: int = 0
    succeeded: int = 0
    tasks: int = 0

    @property
    def key(self) -> Key:
        return self.kind, self.subject


@dataclass
class Ranking:
    # Most failures first.
    causes: list[Key] = field(default_factory=list)
    # By cause, what shows mostly in the same runs, and so is the same trouble told again.
    also: dict[Key, list[Key]] = field(default_factory=dict)
    # The tools whose use goes with failure. That is a lead to follow, and explains no failure.
    leads: list[Key] = field(default_factory=list)
    explaining: set[Key] = field(default_factory=set)


def rank(rows: Sequence[Tally], total: Tally, failures: Mapping[Key, Collection[int]], read: int) -> Ranking:
    """`failures` has the ids of the failed runs that show each row, among the latest `read` failures."""
    ranking = Ranking()
    tested = sum(_is_weak(row) for row in rows)
    # Ties must not be left to the order in which the database gave the rows.
    by_kind = sorted(rows, key=lambda row: (row.kind not in COMPARED, row.key))
    for row in sorted(
        by_kind, key=lambda row: (not _is_harmful(row, total), -row.failed, -row.tasks, -row.runs)
    ):
        if _is_weak(row) and not _goes_with_failure(row, total, tested):
            continue
        if row.kind == "called":
            ranking.leads.append(row.key)
        elif _is_harmful(row, total):
            ranking.explaining.add(row.key)
            same = (each for each in ranking.causes if _repeats(row.key, each, failures, read))
            if cause := next(same, None):
                ranking.also.setdefault(cause, []).append(row.key)
            else:
                ranking.causes.append(row.key)
        elif row.kind in ("rule", "pattern"):
            # A person has called it a mistake, even if the runs succeed.
            ranking.causes.append(row.key)
    lifts = {row.key: _lift(row, total) or 0 for row in rows}
    ranking.leads.sort(key=lambda key: -lifts[key])
    return ranking


def _is_weak(row: Tally) -> bool:
    """Using a tool is no fault, and a task can often be done with other look-ups than those listed.

    A name does not always tell a look-up, but runs that succeed all the same do.
    """
    harmless = only_reads(row.subject) or row.succeeded > max(1, row.failed * _LIFT)
    return row.kind == "called" or (row.kind in COMPARED and harmless)


def _lift(row: Tally, total: Tally) -> float | None:
    """The share of its judged runs that failed, less that of the others. None if either has none."""
    judged, others = row.failed + row.succeeded, total.failed + total.succeeded - row.failed - row.succeeded
    return row.failed / judged - (total.failed - row.failed) / others if judged and others > 0 else None


def _is_harmful(row: Tally, total: Tally) -> bool:
    lift = _lift(row, total)
    # When nearly every run fails, nothing can make one much likelier to.
    return row.succeeded <= row.failed * _LIFT or (
        row.failed > row.succeeded if lift is None else lift >= _LIFT
    )


def _goes_with_failure(row: Tally, total: Tally, tested: int) -> bool:
    if row.tasks < _FEWEST_TASKS or (_lift(row, total) or 0) < _LIFT:
        return False
    z = _z(row.failed, total.failed, row.succeeded, total.succeeded)
    return z / math.sqrt(1 + _ALIKE * (row.runs / row.tasks - 1)) > NormalDist().inv_cdf(1 - _ALPHA / tested)


def _z(first: int, of_first: int, second: int, of_second: int) -> float:
    """By how many standard errors the first share is above the second, with Yates's correction."""
    pooled, size = (first + second) / (of_first + of_second), 1 / of_first + 1 / of_second
    gap = first / of_first - second / of_second
    beyond = max(0, abs(gap) - size / 2)
    return math.copysign(beyond / math.sqrt(pooled * (1 - pooled) * size), gap) if beyond else 0


def _repeats(row: Key, cause: Key, failures: Mapping[Key, Collection[int]], read: int) -> bool:
    own, theirs = set(failures.get(row, ())), failures.get(cause, ())
    if not own:
        return False
    shared = len(own.intersection(theirs)) / len(own)
    if row[1] == cause[1] and "tool_error" in (row[0], cause[0]):
        return shared >= 0.5
    # Two things in one run are often a coincidence, and so is sharing runs with what most failures show.
    return len(own) > 2 and shared >= max(0.75, len(theirs) / read + 0.25)


@dataclass(frozen=True)
class Trend:
    # "rising", "falling" or "steady".
    direction: str
    # The share of the agent's runs that show it in each period, oldest first. None if it had no runs.
    shares: list[float | None]
    days: int

    @property
    def bars(self) -> list[tuple[int, int, int]]:
        """The x, y and height of each, in a box of 48 by 18."""
        top = max(share or 0 for share in self.shares) or 1
        heights = [0 if share is None else 1 + round(17 * share / top) for share in self.shares]
        return [(48 - 6 * (len(heights) - at), 18 - height, height) for at, height in enumerate(heights)]


def trend_days(runs: Collection[int]) -> range:
    """Of the days on which an agent had runs, the span that a trend covers. It is empty for a single day."""
    recent = [day for day in runs if day > max(runs) - TREND_DAYS] if runs else []
    return range(min(recent), max(recent) + 1) if len(recent) > 1 else range(0)


def trend(shown: Mapping[int, int], runs: Mapping[int, int], days: range) -> Trend:
    """Both count runs by day. A direction needs the later half to differ from the earlier beyond chance."""
    width = math.ceil(len(days) / _TREND_BARS)

    def counted(some: range) -> tuple[int, int]:
        return sum(shown.get(day, 0) for day in some), sum(runs.get(day, 0) for day in some)

    periods = [counted(days[::-1][at : at + width]) for at in range(0, len(days), width)][::-1]
    z = _z(*counted(days[len(days) // 2 :]), *counted(days[: len(days) // 2]))
    direction = (
        "steady" if abs(z) < NormalDist().inv_cdf(1 - _ALPHA / 2) else "rising" if z > 0 else "falling"
    )
    return Trend(direction, [part / whole if whole else None for part, whole in periods], len(days))
