"""Lays out a tag's values above the rest's, in percentages of one axis. No database here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from runs_app.outcomes.readings import amount

_MOST_DOTS = 200
# The axis is logarithmic once the largest value is this many times the middle one.
_SKEWED = 10
_TINY = 1e-12
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Dot:
    run_id: int
    value: float
    x: float
    y: float


@dataclass(frozen=True)
class Strip:
    label: str
    count: int
    least: float
    median: float
    most: float
    median_x: float
    dots: list[Dot]


@dataclass(frozen=True)
class Chart:
    strips: list[Strip]
    ticks: list[tuple[float, str]]
    logarithmic: bool


def strips(groups: Sequence[tuple[str, Sequence[tuple[int, float]]]]) -> Chart:
    """Each group is a label, and runs with their values. A long one is thinned evenly."""
    values = [value for _, points in groups for _, value in points]
    positive = [value for value in values if value > 0]
    logarithmic = min(values) >= 0 and bool(positive) and max(values) > _SKEWED * median(positive)
    ticks = _powers(min(positive), max(values)) if logarithmic else _steps(min(values), max(values))
    # On a logarithmic axis, zero gets a place of its own at the start.
    floor = ticks[0] * ticks[0] / ticks[1] if logarithmic else 0
    ticks = [0, *ticks] if logarithmic and min(values) == 0 else ticks

    def scaled(value: float) -> float:
        return math.log(max(value, floor)) if logarithmic else value

    def x(value: float) -> float:
        return round(100 * (scaled(value) - scaled(ticks[0])) / (scaled(ticks[-1]) - scaled(ticks[0])), 2)

    laid_out = []
    for label, points in groups:
        ordered = sorted(points, key=lambda point: point[1])
        middle, shown = median(value for _, value in ordered), min(len(ordered), _MOST_DOTS)
        kept = [ordered[round(n * (len(ordered) - 1) / max(1, shown - 1))] for n in range(shown)]
        dots = [
            Dot(run, value, x(value), round(15 + 70 * (n * _GOLDEN % 1)))
            for n, (run, value) in enumerate(kept)
        ]
        laid_out.append(Strip(label, len(ordered), ordered[0][1], middle, ordered[-1][1], x(middle), dots))
    return Chart(laid_out, [(x(tick), _label(tick)) for tick in ticks], logarithmic)


def _steps(least: float, most: float) -> list[float]:
    span = max(most - least, abs(most) * _TINY, _TINY) if most > least else abs(most) or 1
    size = 10.0 ** math.floor(math.log10(max(span, _TINY) / 4))
    step = next(size * times for times in (1, 2, 5, 10, 20) if 4 * size * times >= span)
    first = math.floor(least / step)
    return [n * step for n in range(first, max(first + 1, math.ceil(most / step)) + 1)]


def _powers(least: float, most: float) -> list[float]:
    first = math.floor(math.log10(max(least, _TINY)))
    last = max(first + 1, math.ceil(math.log10(most)))
    every = math.ceil((last - first) / 5)
    return [10.0**power for power in range(first, last + every, every)]


def _label(tick: float) -> str:
    for size, unit in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(tick) >= size:
            return f"{tick / size:g}{unit}"
    return amount(tick)
