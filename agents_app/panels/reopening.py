"""Takes a decision that a fault left without agreement back to the round that the fault spoiled.

The votes that were cast in that round and before it stand. Later rounds are made void and held anew.
"""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, Q, QuerySet

from agents_app.executor import transitions
from agents_app.models import DecisionOutcome, PanelDecision, Round, Turn
from runs_app.models import UNFINISHED, Run, Status
from thrice.core import clock

TIMED_OUT = "It timed out"
# The reason of a run that errored because a person would not have its attempt judged begins with this.
JUDGEMENT_CANCELLED = "The panel’s decision"


def stopped_turns() -> QuerySet[Turn]:
    """The turns that gave no vote because of an error or a time-out."""
    fault = Q(run__status=Status.ERRORED) | Q(run__status=Status.CANCELLED, reason__startswith=TIMED_OUT)
    return Turn.objects.filter(fault, state=Turn.State.NO_VOTE, round__void=False, run__steps_removed_at=None)


def unsettled() -> QuerySet[PanelDecision]:
    """Escalated decisions that something still waits for, and that no person has answered."""
    answered = DecisionOutcome.objects.filter(decision=OuterRef("pk"), source=DecisionOutcome.Source.PERSON)
    wanted = Q(run=None) | Q(run__status__in=UNFINISHED)
    return PanelDecision.objects.filter(
        wanted, ~Exists(answered), status=PanelDecision.Status.ESCALATED, ruled_by=""
    )


def stalled() -> QuerySet[PanelDecision]:
    """Those in which some member's last turn was stopped. In the others, the members really disagreed."""
    later = Turn.objects.filter(
        round__decision=OuterRef("round__decision"),
        round__void=False,
        member=OuterRef("member"),
        pk__gt=OuterRef("pk"),
    )
    return unsettled().filter(Exists(stopped_turns().filter(~Exists(later), round__decision=OuterRef("pk"))))


def turns_to_reopen(run_ids: Collection[int]) -> list[int]:
    found = stopped_turns().filter(run__in=run_ids, round__decision__in=unsettled())
    return list(found.values_list("pk", flat=True))


def reopen(turn_ids: Collection[int]) -> None:
    """Goes back to the rounds of these turns, one for each decision. Hold the decisions' locks."""
    spoiled = Round.objects.filter(turns__in=turn_ids)
    decisions = PanelDecision.objects.filter(pk__in=spoiled.values("decision"))
    follows = Exists(spoiled.filter(decision=OuterRef("decision"), number__lt=OuterRef("number")))
    Round.objects.filter(follows, decision__in=decisions).update(void=True)
    spoiled.update(ending="")
    Turn.objects.filter(round__in=spoiled).update(late=False)
    others = stopped_turns().filter(round__in=spoiled).values_list("pk", flat=True)
    again = Turn.objects.filter(pk__in=[*turn_ids, *others])
    again.update(state=Turn.State.OPEN, reason="", deadline=None, resumed_at=clock.now())
    decisions.update(status=PanelDecision.Status.RUNNING, reason="", settled_at=None)
    # A judged run waited for a ruling, and now waits for the panel again.
    judged = Run.objects.filter(pk__in=decisions.values("run"), status=Status.WAITING)
    ended = again.exclude(run__status__in=UNFINISHED)
    transitions.requeue_all([*ended.values_list("run", flat=True), *judged.values_list("pk", flat=True)])
