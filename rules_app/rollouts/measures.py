"""What a rollout compares, from one row for each task. No database here."""

from dataclasses import dataclass, replace

import numpy as np

from rules_app.rollouts import statistics
from rules_app.rollouts.sides import ALL
from rules_app.rollouts.statistics import Floats, Sample

# The columns of a table. FIRST orders the rows by when their first result came.
DRAW, SHARE, GIVEN, FIRST, VALUE, RUNS = range(6)
SUCCESS, FEEDBACK, OUTCOME = "success", "feedback", "outcome"
# It decides nothing, so it takes no part of the 5%.
_UNEVEN_ALPHA = 0.02


class Tasks:
    """A task counts at the share under which it first came, since that was its chance of getting the rule.

    Its runs at a later share are left out on both sides alike, although only one side's can have crossed.
    """

    def __init__(self, table: Floats) -> None:
        table = table[table[:, FIRST].argsort()]
        self._draws, first = np.unique(table[:, DRAW], return_index=True)
        # In the order of `_draws`.
        self.rows = table[first]
        self.later_runs = int(table[:, RUNS].sum() - self.rows[:, RUNS].sum())

    def size(self, given: bool) -> tuple[int, int]:
        """One side's tasks and runs."""
        side = self.rows[self.rows[:, GIVEN] == given]
        return len(side), int(side[:, RUNS].sum())

    def results(self, table: Floats) -> Floats:
        """The rows that count and have a value."""
        table = table[np.isin(table[:, DRAW], self._draws) & ~np.isnan(table[:, VALUE])]
        return table[table[:, SHARE] == self.rows[np.searchsorted(self._draws, table[:, DRAW]), SHARE]]


@dataclass(frozen=True)
class Figure:
    """One side of one measure."""

    # Those that have a result.
    tasks: int
    mean: float | None
    median: float | None


@dataclass(frozen=True)
class Measure:
    kind: str
    name: str
    with_rule: Figure
    without_rule: Figure
    # Whether its values lie between 0 and 1, so that the interval is for the difference of the means.
    is_rate: bool
    # As `statistics.interval` gives it.
    interval: tuple[float, float] | None
    lower_is_better: bool
    # Clearly more of one side's tasks have a result, so those that are compared may not be alike.
    uneven: bool

    @property
    def has_results(self) -> bool:
        return bool(self.with_rule.tasks or self.without_rule.tasks)

    @property
    def direction(self) -> int:
        """1 if it is clearly better with the rule, and -1 if clearly worse."""
        return _sign(self.interval) * (-1 if self.lower_is_better else 1)

    @property
    def verdict(self) -> str:
        return statistics.verdict([self.direction])


def success(tasks: Tasks, table: Floats) -> Measure:
    return _measure(SUCCESS, "Success", tasks, table, statistics.SUCCESS_ALPHA)


def feedback(tasks: Tasks, table: Floats) -> Measure:
    return _measure(FEEDBACK, "Thumbs up", tasks, table, statistics.FEEDBACK_ALPHA)


def outcome(tasks: Tasks, table: Floats, metric: str, position: int, lower_is_better: bool) -> Measure:
    found = _measure(OUTCOME, metric, tasks, table, statistics.outcome_alpha(position))
    return replace(found, lower_is_better=lower_is_better)


def _measure(kind: str, name: str, tasks: Tasks, table: Floats, alpha: float) -> Measure:
    results = tasks.results(table)
    sample = _sample(results, results[:, VALUE], ranked=kind == OUTCOME)
    with_rule, without_rule = _figure(sample, True), _figure(sample, False)
    # Of values that are all 0 or 1, the ranks say just what the means do.
    is_rate = kind != OUTCOME or bool(np.isin(sample.values, (0, 1)).all())
    interval = statistics.interval(sample, alpha)
    if interval and is_rate:
        # Widening is always safe, and nobody should see a difference that lies outside its own interval.
        seen = (with_rule.mean or 0) - (without_rule.mean or 0)
        interval = min(interval[0], seen), max(interval[1], seen)
    uneven = False
    if 0 < len(results) < len(tasks.rows):
        answered = np.isin(tasks.rows[:, DRAW], results[:, DRAW]).astype(float)
        uneven = bool(_sign(statistics.interval(_sample(tasks.rows, answered), _UNEVEN_ALPHA)))
    return Measure(kind, name, with_rule, without_rule, is_rate, interval, False, uneven)


def _sample(rows: Floats, values: Floats, ranked: bool = False) -> Sample:
    order = rows[:, FIRST].argsort()
    return Sample(values[order], rows[order, GIVEN], rows[order, SHARE] / ALL, ranked)


def _figure(sample: Sample, given: bool) -> Figure:
    values = sample.on(given)
    return Figure(len(values), sample.mean(given), float(np.median(values)) if len(values) else None)


def _sign(interval: tuple[float, float] | None) -> int:
    return (interval[0] > 0) - (interval[1] < 0) if interval else 0
