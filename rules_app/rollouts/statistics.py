"""Compares the two sides of a rollout in a way that may be looked at after every task. No database here.

It is a test by betting (Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting").
For each result in turn, a gambler bets that the task had the rule if the result is better than those before
it, and that it had not if it is worse. A hash chose the side, with a known chance. So if the rule changes
nothing the bets are fair, whatever the results' distribution or drift, and by Ville's inequality the chance
that the gambler's wealth ever reaches 1/alpha is at most alpha.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

# Of the 5% chance of a false alarm, the measures share 4. The rest is for results that are revised, which
# the inequality does not cover.
SUCCESS_ALPHA, FEEDBACK_ALPHA, _OUTCOMES_ALPHA = 0.018, 0.01, 0.012
# With fewer results than this on either side there is nothing to compare.
LEAST = 5
# The wealth is divided among these stakes. Large ones find a large effect soon, and small ones a small one.
_STAKES = np.array([0.95, 0.7, 0.45, 0.28, 0.16, 0.08, 0.04, 0.02, 0.01])
_PORTIONS = np.array([0.14, 0.18, 0.2, 0.17, 0.12, 0.08, 0.05, 0.035, 0.025])
# A logarithm of wealth that is far beyond any threshold, and does not overflow.
_FAR = 50


def outcome_alpha(position: int) -> float:
    """For the first metric to have a reading, the second and so on. Together they fit their part."""
    return _OUTCOMES_ALPHA / (position * (position + 1))


@dataclass(frozen=True)
class Sample:
    """One result for each task, in the order in which the results came."""

    values: Floats
    # 1 if the task had the rule, and 0 if not.
    given: Floats
    # The chance that it had of getting the rule.
    chance: Floats
    # The values have no known bounds, so only their order is used, and no one of them can decide.
    ranked: bool = False

    def on(self, given: bool) -> Floats:
        return np.compress(self.given == given, self.values)

    def mean(self, given: bool) -> float | None:
        """Weighted so that both sides have the same mix of periods, if the share has changed."""
        weights = ((1 - self.chance) if given else self.chance)[self.given == given]
        return float(np.average(self.on(given), weights=weights)) if len(weights) else None


def interval(sample: Sample, alpha: float) -> tuple[float, float] | None:
    """A confidence sequence for how much higher the values are with the rule, between -1 and 1.

    For ranked values that is the chance that a task with the rule has the higher value of a pair, less the
    chance that it has the lower.
    """
    if min(len(sample.on(True)), len(sample.on(False))) < LEAST:
        return None
    gains = _gains(sample)
    # A difference of d is expected to gain d times this.
    exposure = float(np.minimum(sample.chance, 1 - sample.chance).sum())
    return _lower_bound(gains, exposure, alpha / 2), -_lower_bound(-gains, exposure, alpha / 2)


def directions(sample: Sample, alpha: float) -> NDArray[np.int_]:
    """After each result: 1 where `interval` would be above zero, -1 where below, and otherwise 0."""
    gains = _gains(sample)
    up, down = (_wealth(_growth(each).cumsum(axis=0)) >= -np.log(alpha / 2) for each in (gains, -gains))
    enough = np.minimum(sample.given.cumsum(), (1 - sample.given).cumsum()) >= LEAST
    return np.asarray((up.astype(int) - down) * enough)


def _gains(sample: Sample) -> Floats:
    """What a stake of 1 wins on each task. It cannot lose more than the stake."""
    lead = _lead_in_rank(sample.values) if sample.ranked else _lead(sample.values)
    return (sample.given - sample.chance) * lead / np.maximum(sample.chance, 1 - sample.chance)


def _lead(values: Floats) -> Floats:
    """Each value, from 0 to 1, less the mean of those before it."""
    return np.asarray(values - (0.5 + values.cumsum() - values) / np.arange(1, len(values) + 1))


def _lead_in_rank(values: Floats) -> Floats:
    """The part of the earlier values that each one is above, less the part that it is below."""
    lead, start = np.zeros(len(values)), 1
    while start < len(values):
        # Sorting again only when they have grown by a quarter keeps this quick.
        earlier, end = np.sort(values[:start]), start + 1 + start // 4
        below, up_to = (np.searchsorted(earlier, values[start:end], side) for side in ("left", "right"))
        lead[start:end], start = (below + up_to) / start - 1, end
    return lead


def _growth(gains: Floats) -> Floats:
    return np.asarray(np.log1p(np.outer(gains, _STAKES)))


def _wealth(growth: Floats) -> Floats:
    """From the logarithm of each stake's growth, that of the whole wealth."""
    return np.asarray(np.log(np.exp(growth.clip(-_FAR, _FAR)) @ _PORTIONS))


def _lower_bound(gains: Floats, exposure: float, alpha: float) -> float:
    """The largest difference that is ruled out as too small: the wealth is more than it would explain."""
    growth, low, high = _growth(gains).sum(axis=0), -1.0, 1.0
    for _ in range(40):
        middle = (low + high) / 2
        if _wealth(growth - _STAKES * middle * exposure) >= -np.log(alpha):
            low = middle
        else:
            high = middle
    return low
