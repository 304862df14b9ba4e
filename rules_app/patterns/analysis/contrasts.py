"""Compares each of an agent's tags with the rest, one value for each task. No database here.

The measure is a Bayes factor from the likelihood of the ranks (Cox's). With no real difference it is a
martingale of mean 1 at most, so by Ville's inequality it reaches K with a chance of 1/K at most, however
often it is looked at.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from runs_app.outcomes.readings import share_below
from thrice.core.text import fingerprint

# The odds, before any data, that one of an agent's tags matters. They are shared among its comparisons.
PRIOR_ODDS = 1 / 5
# The effects that are thought equally likely, as the log odds that a tagged task beats another.
_SIZES = np.array([0.5, 1.0, 2.0, 4.0, 8.0])
# Log likelihood ratios by direction, by the end that ranking starts from, and by size. Independent ones add.
Support = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Reading:
    id: int
    run_id: int
    task_key: str
    metric: str
    value: float
    tags: frozenset[str]


@dataclass(frozen=True)
class Sides:
    """By task key."""

    tagged: dict[str, Reading]
    rest: dict[str, Reading]

    @classmethod
    def of(cls, readings: Iterable[Reading], tag: str) -> "Sides":
        """A task's first reading on a side speaks for it. An average would favour tasks with many."""
        sides = cls({}, {})
        for reading in readings:
            (sides.tagged if tag in reading.tags else sides.rest).setdefault(reading.task_key, reading)
        return sides

    @cached_property
    def support(self) -> Support:
        return support(
            [reading.value for key, reading in self.tagged.items() if key not in self.rest],
            [reading.value for key, reading in self.rest.items() if key not in self.tagged],
            [
                (reading.value, self.rest[key].value)
                for key, reading in self.tagged.items()
                if key in self.rest
            ],
        )

    def leanings(self) -> Iterator[tuple[Reading, float]]:
        """Each tagged reading, with a number above 0 if it is higher than the rest and below 0 if lower."""
        others = sorted(reading.value for reading in self.rest.values())
        for key, reading in self.tagged.items():
            yield (
                reading,
                share_below(reading.value, [self.rest[key].value] if key in self.rest else others) - 0.5,
            )


@dataclass
class Contrast:
    metric: str
    tag: str
    readings: list[Reading]
    sides: Sides
    # How many comparisons the confidence allows for.
    compared: int = 0
    higher: bool = True
    better: bool = True
    confidence: float = 0
    # It would stand out, but not among tasks that are alike in the tags that were taken before it.
    explained: bool = False
    stands_out: bool = False


def compare(
    readings: Iterable[Reading],
    *,
    tasks_needed: int,
    confidence_needed: float,
    lower_is_better: Iterable[str] = (),
    known: Sequence[tuple[str, str]] = (),
) -> list[Contrast]:
    """`known` are metrics and tags that were proposed before, so that no mirror image takes their place."""
    found = list(_comparable(readings, tasks_needed))
    # Two tags that divide the tasks in the same way are one comparison.
    compared = len(
        {frozenset(frozenset(side.values()) for side in (c.sides.tagged, c.sides.rest)) for c in found}
    )
    reversed_metrics, earlier = set(lower_is_better), {pair: place for place, pair in enumerate(known)}
    for contrast in found:
        higher, lower = confidence(contrast.sides.support, compared)
        contrast.compared, contrast.higher, contrast.confidence = compared, higher > lower, max(higher, lower)
        contrast.better = contrast.higher != (contrast.metric in reversed_metrics)

    def order(c: Contrast) -> tuple[int, float, bool, str]:
        return (
            earlier.get((c.metric, c.tag), len(known)),
            -round(c.sides.support.max(), 6),
            not c.better,
            c.tag,
        )

    taken: dict[str, set[str]] = defaultdict(set)
    for contrast in sorted((c for c in found if c.confidence > confidence_needed), key=order):
        if taken[contrast.metric]:
            contrast.confidence = min(contrast.confidence, _apart_from(contrast, taken[contrast.metric]))
        contrast.explained = contrast.confidence <= confidence_needed
        agreeing = sum(lean > 0 if contrast.higher else lean < 0 for _, lean in contrast.sides.leanings())
        if not contrast.explained and agreeing >= tasks_needed:
            contrast.stands_out = True
            taken[contrast.metric].add(contrast.tag)
    return found


def _comparable(readings: Iterable[Reading], tasks_needed: int) -> Iterator[Contrast]:
    by_metric = defaultdict(list)
    # Within a run the order is arbitrary, so that neither the value nor the order of a file decides it.
    for reading in sorted(readings, key=lambda r: (r.run_id, fingerprint(r.task_key, sorted(r.tags)))):
        by_metric[reading.metric].append(reading)
    for metric, all_of_it in sorted(by_metric.items()):
        tasks = Counter(tag for tag, _ in {(tag, r.task_key) for r in all_of_it for tag in r.tags})
        by_name = defaultdict(list)
        for reading in all_of_it:
            for name in {_name(tag) for tag in reading.tags} - {""}:
                by_name[name].append(reading)
        for tag in sorted(tag for tag, count in tasks.items() if count >= tasks_needed):
            # The rest of `hour:9` is the other hours, if there are enough: an unknown hour may also be 9.
            for among in (by_name[_name(tag)], all_of_it):
                if len((sides := Sides.of(among, tag)).rest) >= tasks_needed:
                    yield Contrast(metric, tag, among, sides)
                    break


def _name(tag: str) -> str:
    return tag.partition(":")[0] if ":" in tag else ""


def _apart_from(contrast: Contrast, taken: set[str]) -> float:
    """The confidence from comparing only readings that agree in the tags already taken."""
    alike = defaultdict(list)
    for reading in contrast.readings:
        alike[reading.tags & taken].append(reading)
    first, *others = (Sides.of(readings, contrast.tag).support for readings in alike.values())
    return confidence(sum(others, first), contrast.compared)[0 if contrast.higher else 1]


# By direction (higher, lower) and size.
_EFFECTS = np.stack([_SIZES, -_SIZES])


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
