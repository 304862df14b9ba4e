"""What a rollout compares, from the results of its runs. No database here."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rules_app.rollouts import statistics
from rules_app.rollouts.sides import ALL
from rules_app.rollouts.statistics import Floats, Sample
from rules_app.rollouts.verdicts import Figure, Measure, sign

SUCCESS, FEEDBACK, OUTCOME = "success", "feedback", "outcome"
# It decides nothing, so it takes no part of the 5%.
_UNEVEN_ALPHA = 0.02


class Results(NamedTuple):
    """Of one measure. A run can have several, and a value of NaN is no result."""

    # They rise in the order in which the results came.
    ids: Floats
    runs: Floats
    values: Floats


class Tasks:
    """A task counts at the share under which it first came, since that was its chance of getting the rule.

    Its runs at a later share are left out on both sides alike, although only one side's can have crossed.
    """

    def __init__(self, runs: Floats, draws: Floats, shares: Floats, given: Floats) -> None:
        """One value for each run, in the order of their ids."""
        _, first, task = np.unique(draws, return_index=True, return_inverse=True)
        self._first_run, self._chance, self._given = runs[first], shares[first] / ALL, given[first]
        counts = shares == shares[first][task]
        self._runs, self._task = runs[counts], task[counts]
        self.later_runs = int((~counts).sum())

    def size(self, given: bool) -> tuple[int, int]:
        """One side's tasks and runs."""
        return int((self._given == given).sum()), int((self._given[self._task] == given).sum())

    def samples(self, results: Results, ranked: bool) -> tuple[Sample, Sample]:
        """The mean of each task that has results, and for every task whether it has any."""
        counts = np.isin(results.runs, self._runs) & ~np.isnan(results.values)
        order = results.ids[counts].argsort()
        task = self._task[np.searchsorted(self._runs, results.runs[counts][order])]
        found, first, number = np.unique(task, return_index=True, return_counts=True)
        means = np.bincount(task, results.values[counts][order])[found] / number
        answered = np.bincount(task, minlength=len(self._given)) > 0
        came, began = first.argsort(), self._first_run.argsort()
        return (
            Sample(means[came], self._given[found][came], self._chance[found][came], ranked),
            Sample(answered[began].astype(float), self._given[began], self._chance[began]),
        )


def success(tasks: Tasks, results: Results) -> Measure:
    return _measure(SUCCESS, "Success", tasks, results, statistics.SUCCESS_ALPHA)


def feedback(tasks: Tasks, results: Results) -> Measure:
    return _measure(FEEDBACK, "Thumbs up", tasks, results, statistics.FEEDBACK_ALPHA)


def outcome(tasks: Tasks, results: Results, metric: str, position: int, lower_is_better: bool) -> Measure:
    found = _measure(OUTCOME, metric, tasks, results, statistics.outcome_alpha(position))
    return replace(found, lower_is_better=lower_is_better)


def _measure(kind: str, name: str, tasks: Tasks, results: Results, alpha: float) -> Measure:
    sample, answered = tasks.samples(results, ranked=kind == OUTCOME)
    with_rule, without_rule = _figure(sample, True), _figure(sample, False)
    # Of values that are all 0 or 1, the ranks say just what the means do.
    is_rate = kind != OUTCOME or bool(np.isin(sample.values, (0, 1)).all())
    interval = statistics.interval(sample, alpha)
    if interval and is_rate:
        # Widening is always safe, and nobody should see a difference that lies outside its own interval.
        seen = (with_rule.mean or 0) - (without_rule.mean or 0)
        interval = min(interval[0], seen), max(interval[1], seen)
    partly = 0 < len(sample.values) < len(answered.values)
    uneven = partly and bool(sign(statistics.interval(answered, _UNEVEN_ALPHA)))
    return Measure(kind, name, with_rule, without_rule, is_rate, interval, False, uneven)


def _figure(sample: Sample, given: bool) -> Figure:
    values = sample.on(given)
    return Figure(len(values), sample.mean(given), float(np.median(values)) if len(values) else None)
