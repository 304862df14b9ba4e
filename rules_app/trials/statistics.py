"""The statistics of paired trials. No database here."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

ALPHA = 0.05
_Z = NormalDist().inv_cdf(1 - ALPHA / 2)
_MOST_MORE = 500


def sign_test(wins: int, losses: int) -> float:
    """The exact chance of at least this many wins, if wins and losses were equally likely."""
    total, ways, tail = wins + losses, 1, 1
    for lost in range(1, losses + 1):
        ways = ways * (total - lost + 1) // lost
        tail += ways
    return float(tail / 2**total)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them all stays within the level."""
    adjusted, highest = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted


def verdicts(counts: Sequence[tuple[int, int]]) -> list[tuple[str, float]]:
    """For each count of tasks fixed and broken, the verdict and its p-value. Each direction is one family."""
    helps = holm([sign_test(fixed, broken) for fixed, broken in counts])
    hurts = holm([sign_test(broken, fixed) for fixed, broken in counts])
    return [
        ("helps" if up <= ALPHA else "hurts" if down <= ALPHA else "unclear", min(up, down))
        for up, down in zip(helps, hurts, strict=True)
    ]


class Counts(NamedTuple):
    fixed: int
    broken: int
    scored: int


def replay_verdict(wrong: Counts, right: Counts) -> tuple[str, float]:
    """The sign test on all steps, except that what a rule fixes cannot hide what it breaks.

    To refuse everything fixes each wrong step and breaks each right one. So harm that shows in the right
    steps alone is harm, and if they are fewer than the wrong ones, each stands for its share of those.
    """
    fixed, broken = wrong.fixed + right.fixed, wrong.broken + right.broken
    [(verdict, p_value)] = verdicts([(fixed, broken)])
    if verdict != "hurts" and (harm := sign_test(right.broken, right.fixed)) <= ALPHA:
        return "hurts", harm
    if verdict == "helps" and 0 < right.scored < wrong.scored:
        p_value = sign_test(fixed, wrong.broken + round(right.broken * wrong.scored / right.scored))
        return "helps" if p_value <= ALPHA else "unclear", p_value
    return verdict, p_value


def change_interval(gained: int, lost: int, tasks: int) -> tuple[float, float]:
    """A 95% interval for the change in a paired pass rate: Wald's, with Bonett and Price's adjustment."""
    up, down = (gained + 1) / (tasks + 2), (lost + 1) / (tasks + 2)
    margin = _Z * math.sqrt((up + down - (up - down) ** 2) / (tasks + 2))
    return max(-1.0, up - down - margin), min(1.0, up - down + margin)


def lower_bound(passed: int, tasks: int) -> float:
    """The exact one-sided 95% lower bound of a rate (Clopper and Pearson)."""
    low, high = 0.0, passed / tasks if tasks else 0.0
    for _ in range(40):
        rate = (low + high) / 2
        as_many = sum(
            math.comb(tasks, count) * rate**count * (1 - rate) ** (tasks - count)
            for count in range(passed, tasks + 1)
        )
        low, high = (rate, high) if as_many < ALPHA else (low, rate)
    return low


def more_tasks_needed(fixed: int, broken: int, tasks: int, family: int = 1) -> int | None:
    """About how many more would settle it if they fell the same way; None if no likely number would."""
    wins, losses = max(fixed, broken), min(fixed, broken)
    for more in range(1, _MOST_MORE + 1) if wins > losses else ():
        grown = (tasks + more) / tasks
        if sign_test(int(wins * grown), round(losses * grown)) <= ALPHA / family:
            return more
    return None
