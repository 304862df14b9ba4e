"""A decision as a person reads it: the votes of each round, where each member ended, and the cost."""

from dataclasses import dataclass

from django.db.models import Prefetch

from agents_app.models import PanelDecision, Protocol, Round, Turn
from agents_app.panels import turns
from agents_app.panels.protocols import quorum, rounds, votes, weighted


@dataclass(frozen=True)
class CountedRound:
    round: Round
    turns: list[Turn]
    tally: list[rounds.Position]


@dataclass(frozen=True)
class Side:
    """The members whose last vote was for this choice."""

    choice: str
    turns: list[Turn]
    share: float
    chosen: bool


@dataclass(frozen=True)
class Standing:
    rounds: list[CountedRound]
    sides: list[Side]
    # The last turn of each member that was asked and never voted.
    silent: list[Turn]
    # How many rounds an outage made it give up.
    void: int
    runs: int
    tokens: int
    cost: float
    scripted: bool

    @property
    def dissent(self) -> list[Turn]:
        decided = any(side.chosen for side in self.sides)
        return [turn for side in self.sides if decided and not side.chosen for turn in side.turns]


def of(decision: PanelDecision) -> Standing:
    light = Turn.objects.select_related("run", "round").defer("run__task", "run__output", "run__messages")
    by_quorum, terms = decision.protocol == Protocol.QUORUM, decision.terms
    tally = quorum.tally if by_quorum else weighted.tally
    held = decision.rounds.prefetch_related(Prefetch("turns", light))
    counted = [
        CountedRound(each, list(each.turns.all()), tally(terms, turns.for_protocol(each)))
        for each in held
        if not each.void
    ]
    paid_for = [turn.run for each in held for turn in each.turns.all()]
    every = [turn for each in counted for turn in each.turns]
    last = {turn.member: turn for turn in every if turn.vote and not turn.round.explores}
    cast = {member: vote for member, turn in last.items() if (vote := turn.vote)}
    weights = {
        member: 1 if by_quorum else vote.confidence * terms.trust[member] for member, vote in cast.items()
    }
    sides = [
        Side(
            position.choice,
            [last[member] for member in position.members],
            position.share,
            votes.same(position.choice, decision.choice),
        )
        for position in rounds.positions(cast, weights)
    ]
    silent = {
        turn.member: turn for turn in every if turn.member not in last and turn.state == Turn.State.NO_VOTE
    }
    return Standing(
        counted,
        sorted(sides, key=lambda side: not side.chosen),
        list(silent.values()),
        void=len(held) - len(counted),
        runs=len(paid_for),
        tokens=sum(run.input_tokens + run.output_tokens for run in paid_for),
        cost=sum(run.cost for run in paid_for),
        scripted=any(turn.run.scripted for turn in every),
    )
