"""How strongly ranks speak for a difference between two groups. No database here; it needs numpy.

The measure is a Bayes factor from the likelihood of the ranks (Cox's). With no real difference it is a
martingale of mean 1 at most, so by Ville's inequality it reaches K with a chance of 1/K at most, however
often it is looked at.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# The odds, before any data, that one of an agent's tags matters. They are shared among its comparisons.
PRIOR_ODDS = 1 / 5
# The effects that are thought equally likely, as the log odds that a tagged task beats another.
_SIZES = np.array([0.5, 1.0, 2.0, 4.0, 8.0])
# By direction (higher, lower) and size.
_EFFECTS = np.stack([_SIZES, -_SIZES])

# Log likelihood ratios by direction, by the end that ranking starts from, and by size. Independent ones add.
Support = NDArray[np.float64]


def support(tagged: Sequence[float], rest: Sequence[float], pairs: Sequence[tuple[float, float]]) -> Support:
    """`pairs` are tasks that have a value on each side, which are compared with themselves."""
    wins, losses = sum(a > b for a, b in pairs), sum(a < b for a, b in pairs)
    paired = wins * _EFFECTS - (wins + losses) * np.log((1 + np.exp(_EFFECTS)) / 2)
    values = np.array([*tagged, *rest], dtype=float)
    has_tag = np.arange(len(values)) < len(tagged)
    from_each_end = [_from_the_least(-values, has_tag, _EFFECTS), _from_the_least(values, has_tag, -_EFFECTS)]
    return np.stack([each + paired for each in from_each_end], axis=1)


def confidence(found: Support, comparisons: int) -> tuple[float, float]:
    """The posterior probabilities that the tag's values are higher, and that they are lower."""
    log_odds = np.logaddexp.reduce(found.reshape(2, -1), axis=1) + math.log(
        PRIOR_ODDS / comparisons / found.size
    )
    higher, lower = np.exp(log_odds - np.logaddexp.reduce([0, *log_odds]))
    return float(higher), float(lower)


def _from_the_least(values: Support, has_tag: NDArray[np.bool_], effects: Support) -> Support:
    """Values are drawn in order, and a tagged one is exp(effect) times as likely to come next.

    Tied values leave together, a little at each draw (Efron), which can only understate the likelihood.
    """
    if has_tag.all() or not has_tag.any():
        return np.zeros(effects.shape)
    _, level, ties = np.unique(values, return_inverse=True, return_counts=True)
    leaving = np.repeat(np.bincount(level, weights=has_tag) / ties, ties)
    share_left = np.cumsum(leaving[::-1]) / np.arange(1, len(values) + 1)
    ratios: Support = has_tag.sum() * effects - np.log1p(np.expm1(effects)[..., None] * share_left).sum(
        axis=-1
    )
    return ratios
