"""The counts of a back-test, and the steps behind them. It holds numbers only. No database here."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from rules_app.checks.matching import Place
from thrice.core.text import fingerprint

# How a run counts. `enforced` is for one whose end this very rule shaped, and that so proves nothing.
OUTCOMES = ("failed", "succeeded", "unscored", "errored", "cancelled", "enforced")
# Each list keeps this many steps, the newest. The counts go on.
MOST_LISTED = 1000
_MOST_REASONS = 10
OTHER_REASONS = "undecided-other"


class Spot(NamedTuple):
    run: int
    step: int | None
    # Which of the step's calls, from 1, or None for the answer.
    call: int | None

    @classmethod
    def of(cls, run: int, place: Place) -> "Spot":
        return cls(run, place.step, place.call.index + 1 if place.call else None)


@dataclass
class Count:
    runs: int = 0
    # Among those, the runs that gave the check something to look at.
    applied: int = 0
    flagged: int = 0
    # Nothing was flagged in them, and something could not be evaluated.
    undecided: int = 0

    @property
    def share(self) -> float:
        return self.flagged / self.runs if self.runs else 0


def first_problem(places: Sequence[Place]) -> Place | None:
    """The first place that broke the check, or else the first that could not be evaluated."""
    return min((place for place in places if place.problem), key=lambda place: place.undecided, default=None)


@dataclass
class Tally:
    counts: dict[str, Count] = field(default_factory=lambda: {name: Count() for name in OUTCOMES})
    flagged_by_status: dict[str, int] = field(default_factory=dict)
    # The flagged runs in which a repair would change something.
    repairable: int = 0
    # By the name of an outcome or of a reason, the first problem of each of its runs.
    lists: dict[str, list[Spot]] = field(default_factory=dict)
    # How many runs could not be evaluated for each reason. Its name is a hash, as it may quote a run.
    reasons: dict[str, int] = field(default_factory=dict)

    def add(
        self, run: int, outcome: str, status: str, places: Sequence[Place], *, applied: bool = False
    ) -> None:
        """`applied` is for a check that a run obeys by doing nothing."""
        count, place = self.counts[outcome], first_problem(places)
        count.runs += 1
        count.applied += bool(applied or places)
        if place is None:
            return
        if place.undecided:
            name = f"undecided-{fingerprint(place.problem)[:6]}"
            if name not in self.reasons and len(self.reasons) >= _MOST_REASONS:
                name = OTHER_REASONS
            count.undecided += 1
            self.reasons[name] = self.reasons.get(name, 0) + 1
        else:
            name = outcome
            count.flagged += 1
            self.flagged_by_status[status] = self.flagged_by_status.get(status, 0) + 1
        if len(spots := self.lists.setdefault(name, [])) < MOST_LISTED:
            spots.append(Spot.of(run, place))

    @property
    def failed(self) -> Count:
        return self.counts["failed"]

    @property
    def succeeded(self) -> Count:
        return self.counts["succeeded"]

    @property
    def unscored(self) -> Count:
        return self.counts["unscored"]

    @property
    def total(self) -> Count:
        return Count(*map(sum, zip(*(vars(count).values() for count in self.counts.values()), strict=True)))

    def listed(self, name: str) -> list[Spot]:
        return self.lists.get(name, [])

    def size_of(self, name: str) -> int:
        """How long the list would be if it had no limit."""
        return self.counts[name].flagged if name in self.counts else self.reasons.get(name, 0)

    def stored(self) -> dict[str, Any]:
        return vars(self) | {"counts": {name: asdict(count) for name, count in self.counts.items()}}

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Tally":
        if not stored:
            return cls()
        counts = {name: Count(**stored["counts"][name]) for name in OUTCOMES}
        lists = {name: [Spot(*spot) for spot in spots] for name, spots in stored["lists"].items()}
        return cls(counts, stored["flagged_by_status"], stored["repairable"], lists, stored["reasons"])
