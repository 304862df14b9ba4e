"""Lays out the votes of each round as bars, and a member's trust as a line."""

from dataclasses import dataclass
from itertools import accumulate

from django.utils import timezone

from agents_app.models import PanelDecision, Protocol, Seat
from agents_app.panels.protocols import learning, quorum, votes, weighted
from agents_app.panels.standings import CountedRound, Standing
from thrice.core import clock
from thrice.core.charts import Chart, Point, line_chart

_COLOURS = 6
_POINTS = 30


@dataclass(frozen=True)
class Segment:
    choice: str
    colour: int
    x: float
    width: float


@dataclass(frozen=True)
class Bars:
    rows: list[tuple[CountedRound, list[Segment]]]
    legend: list[tuple[str, int]]
    # In percent, the share that wins.
    mark: float
    mark_label: str


def votes_by_round(decision: PanelDecision, standing: Standing) -> Bars:
    """A choice keeps its colour from round to round. Past the sixth, they share a grey."""
    named = [side.choice for side in standing.sides]
    named += [position.choice for counted in standing.rounds for position in counted.tally]
    legend: dict[str, tuple[str, int]] = {}
    for choice in named:
        legend.setdefault(votes.key(choice), (choice, min(len(legend), _COLOURS)))
    rows = []
    for counted in standing.rounds:
        # In a quorum only the proposal can win, so it is drawn first, to be read against the mark.
        tally = sorted(counted.tally, key=lambda position: counted.round.proposer not in position.members)
        widths = [round(100 * position.share, 2) for position in tally]
        placed = zip(tally, accumulate(widths, initial=0.0), widths, strict=False)
        rows.append(
            (counted, [Segment(*legend[votes.key(each.choice)], x, width) for each, x, width in placed])
        )
    size = len(decision.trust)
    if decision.protocol == Protocol.QUORUM:
        needed = quorum.needed(size)
        return Bars(
            rows, list(legend.values()), 100 * needed / size, f"{needed} of {size} votes commit a proposal"
        )
    return Bars(rows, list(legend.values()), 100 * weighted.WINNING_SHARE, "80% of the weight wins")


def trust_over_time(seat: Seat) -> tuple[Seat, int, Chart]:
    """The seat, its number of outcomes, and the chart. A long history is sampled, and ends on the latest."""
    changes = list(seat.changes.order_by("pk").values_list("decision", "trust", "created_at"))
    step = len(changes) // _POINTS + 1
    first = 100 * learning.FIRST_TRUST
    label = "%H:%M" if changes and timezone.localdate(changes[0][2]) == clock.today() else "%b %d"
    points = [Point("Start", first, f"{first:.0f}%")] + [
        Point(f"{timezone.localtime(at):{label}}", 100 * trust, f"{trust:.0%} after decision {decision}")
        for decision, trust, at in changes[::-step][::-1]
    ]
    return seat, len(changes), line_chart(f"Trust in {seat.agent}", points, top=100, unit="%")
