"""What each measure of a rollout shows, and what they come to together. No database here."""

from collections.abc import Collection
from dataclasses import dataclass

HELPS, HURTS, MIXED, UNCLEAR = "helps", "hurts", "mixed", "unclear"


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
        return sign(self.interval) * (-1 if self.lower_is_better else 1)

    @property
    def verdict(self) -> str:
        return verdict([self.direction])


def verdict(found: Collection[int]) -> str:
    """From each measure's direction, where 1 is better."""
    if 1 in found:
        return MIXED if -1 in found else HELPS
    return HURTS if -1 in found else UNCLEAR


def sign(interval: tuple[float, float] | None) -> int:
    return (interval[0] > 0) - (interval[1] < 0) if interval else 0
