"""What makes a step worth a reader's look: it was corrected, flagged or failed, or it was slow or costly."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

from runs_app.failures import omissions
from runs_app.failures.expected_calls import Pair, StepLike
from runs_app.runs.blocks import as_text
from runs_app.sessions.turns import RunLike

_LARGEST_SHOWN = 3
Kind = Literal["corrected", "flagged", "stopped", "failed"]


@dataclass(frozen=True)
class Mark:
    step: int
    # Which of the step's calls, from 1, or None for the step itself.
    call: int | None
    kind: Kind
    label: str
    text: str = ""
    # Where more is said of it.
    url: str = ""

    @property
    def place(self) -> tuple[int, int]:
        return self.step, self.call or 0


def of_expected_calls(pairs: Iterable[Pair]) -> Iterator[Mark]:
    for pair in pairs:
        if pair.call and pair.outcome == "unexpected":
            yield Mark(pair.call.step, pair.call.index + 1, "flagged", "Unexpected call", pair.name)
        elif pair.call and pair.outcome == "wrong_arguments":
            said = f"{', '.join(pair.wrong)} in {pair.name}"
            yield Mark(pair.call.step, pair.call.index + 1, "flagged", "Wrong arguments", said)


def of_omissions(run: RunLike, steps: Iterable[StepLike], pairs: Sequence[Pair]) -> Iterator[Mark]:
    """One for each tool. The steps are read only if a call was never tried."""
    missed = omissions.untried(pairs)
    for tool, step in omissions.places(run, list(steps) if missed else [], pairs).items():
        first, *others = missed[tool]
        more = f" ({len(others) + 1} calls)" if others else ""
        if step is not None:
            said = f"{tool}{more} {as_text(first.expected or '')}".strip()
            yield Mark(step, None, "flagged", "Missed call", said)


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
