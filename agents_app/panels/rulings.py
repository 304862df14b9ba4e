"""A person's word on a decision that the panel could not agree on."""

from datetime import timedelta

from django.db import transaction

from agents_app.panels import decisions, outcomes, turns
from agents_app.panels.models import DecisionOutcome, PanelDecision
from agents_app.panels.protocols import votes
from rules_app.corrections import services as corrections
from rules_app.models import Correction
from thrice.core import audit, clock
from thrice.core.errors import Conflict
from thrice.core.roles import Actor, Right
from thrice.core.text import shorten

Status = PanelDecision.Status


@transaction.atomic
def rule(
    actor: Actor, decision: PanelDecision, choice: str | None, note: str = "", *, after: float = 0
) -> list[Correction]:
    """A `choice` of None dismisses the question. The ruling takes effect `after` so many seconds.

    Each member that stood against the ruling gets a correction on its turn, which is evidence for a pattern.
    """
    actor.require(Right.CURATE)
    decision = decisions.lock(decision.pk)
    if decision.ruled_by:
        raise Conflict(f"{decision.ruled_by} has already ruled on this.")
    if decision.advisory:
        raise Conflict("This is only advice, so it takes no ruling.")
    if not decision.awaits_ruling:
        raise Conflict(f"This decision is {decision.status}, so it needs no ruling.")
    decision.ruling = "" if choice is None else votes.checked_choice(choice, decision.options)
    decision.ruling_note, decision.ruled_by = note.strip(), actor.name
    decision.ruling_due = clock.now() + timedelta(seconds=after)
    decision.save(update_fields=["ruling", "ruling_note", "ruled_by", "ruling_due"])
    audit.record(actor, "panel.ruled", decision, choice=decision.ruling or "dismissed", note=note)
    made = _correct_dissenters(actor, decision) if decision.ruling else []
    if not after:
        _apply(decision)
    return made


def apply_due() -> None:
    due = PanelDecision.objects.filter(status=Status.ESCALATED, ruling_due__lte=clock.now())
    for pk in due.values_list("pk", flat=True):
        with transaction.atomic():
            decision = decisions.lock(pk)
            if due.filter(pk=pk).exists():
                _apply(decision)


def _apply(decision: PanelDecision) -> None:
    if not decision.ruling:
        decisions.settle(decision, Status.CANCELLED, f"Dismissed by {decision.ruled_by}.")
        return
    outcomes.store(decision, DecisionOutcome.Source.PERSON, decision.ruled_by, choice=decision.ruling)
    decisions.settle(decision, Status.DECIDED, decision.reason, decision.ruling)


def _correct_dissenters(actor: Actor, decision: PanelDecision) -> list[Correction]:
    latest = {turn.member: turn for turn in turns.held(decision).select_related("run")}
    question, right = shorten(decision.question, 200), shorten(decision.ruling, 200)
    return [
        corrections.correct(
            actor,
            turn.run,
            decision.ruling_note or f"Answer “{right}”, not “{shorten(turn.choice, 200)}”, to: {question}",
        )
        for turn in latest.values()
        if turn.run.finished and not votes.same(turn.choice, decision.ruling)
    ]
