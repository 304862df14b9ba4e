"""What makes a step worth a reader's look: it was corrected, flagged or failed, or it was slow or costly."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

from runs_app.failures.expected_calls import Pair

_LARGEST_SHOWN = 3


@dataclass(frozen=True)
class Mark:
    step: int
    # Which of the step's calls, from 1, or None for the step itself.
    call: int | None
    kind: Literal["corrected", "flagged", "failed"]
    label: str
    text: str = ""
    # Where more is said of it.
    url: str = ""

    @property
    def place(self) -> tuple[int, int]:
        return self.step, self.call or 0


def of_expected_calls(pairs: Iterable[Pair]) -> Iterator[Mark]:
    """A call that was never made has no step to mark."""
    for pair in pairs:
        if pair.call and pair.outcome == "unexpected":
            yield Mark(pair.call.step, pair.call.index + 1, "flagged", "Unexpected call", pair.name)
        elif pair.call and pair.outcome == "wrong_arguments":
            said = f"{', '.join(pair.wrong)} in {pair.name}"
            yield Mark(pair.call.step, pair.call.index + 1, "flagged", "Wrong arguments", said)


@dataclass(frozen=True)
class Amounts:
    """The seconds or the dollars of an attempt's steps, where they are known. Steps go by their positions."""

    total: float
    # The steps that took most, from the largest down.
    largest: Sequence[int]
    # Those that took far more than the typical step, and a part of the whole that is worth knowing of.
    outstanding: Collection[int]

    @classmethod
    def of(cls, amounts: Iterable[tuple[int, float | None]]) -> "Amounts":
        known = {step: amount for step, amount in amounts if amount}
        if len(known) < 2:
            return cls(sum(known.values()), [], [])
        total, largest = sum(known.values()), sorted(known, key=known.__getitem__, reverse=True)
        typical = median(known[step] for step in largest[1:])
        bar = min(max(total / 5, 2 * typical), max(total / 50, 5 * typical))
        return cls(total, largest[:_LARGEST_SHOWN], {step for step in known if known[step] >= bar})
