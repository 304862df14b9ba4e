"""Asking a panel, and moving a decision on. Every move follows from the stored turns, in one transaction."""

import random
from collections.abc import Callable, Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from agents_app.panels import definitions, experiences, trust, turns
from agents_app.panels.models import Panel, PanelDecision, Protocol, Round, Turn
from agents_app.panels.protocols import quorum, votes, weighted
from agents_app.panels.protocols.rounds import Ask
from runs_app.credentials import mask_secrets
from runs_app.records import task_key_for
from thrice.core import audit, clock
from thrice.core.errors import Conflict, Invalid, TooLarge
from thrice.core.fields import parse_tags
from thrice.core.listeners import Listeners
from thrice.core.roles import Actor
from thrice.core.search import matching
from thrice.core.text import storable

LONGEST_QUESTION = 200_000
Status = PanelDecision.Status
UNFINISHED = (Status.RUNNING, Status.ESCALATED)
Listener = Callable[[PanelDecision], None]
# Told in the transaction that decides, escalates or cancels, and again after a ruling.
on_settled = Listeners[PanelDecision]()


def find(panel: str = "", status: str = "", q: str = "") -> QuerySet[PanelDecision]:
    if status and status not in Status.values:
        raise Invalid(f"Choose from {', '.join(Status.values)}.", "status")
    wanted = {name: value for name, value in {"panel__slug": panel, "status": status}.items() if value}
    found = PanelDecision.objects.filter(**wanted).select_related("panel").defer("background")
    return matching(found, q, "question", "choice", "task_key")


@transaction.atomic
def ask(
    actor: Actor,
    panel: Panel,
    question: str,
    *,
    options: Sequence[str] = (),
    task_key: str = "",
    tags: Sequence[str] = (),
    seed: int | None = None,
    **about: Any,
) -> PanelDecision:
    """Queues the first turns and returns at once. `about` sets the decision's background and subject."""
    question = storable(question).strip()
    if not question:
        raise Invalid("Say what the panel should decide.", "question")
    if len(question) > LONGEST_QUESTION:
        raise TooLarge(f"A question may be {LONGEST_QUESTION:,} characters at most.", "question")
    question = mask_secrets(question)
    seats = panel.seats.exclude(position=None).values_list("agent__slug", "trust")
    decision = PanelDecision.objects.create(
        panel=panel,
        question=question,
        options=votes.checked_options(options),
        task_key=task_key_for(question, task_key),
        tags=parse_tags(tags),
        protocol=panel.protocol,
        trust=[list(seat) for seat in seats],
        max_rounds=panel.max_rounds,
        timeout_seconds=panel.timeout_seconds,
        seed=random.getrandbits(31) if seed is None else seed,
        experiences=[] if about.get("advisory") else experiences.recall(panel, question),
        asked_by=actor.name,
        **about,
    )
    audit.record(actor, "panel.asked", decision, panel=panel.slug)
    _move(decision)
    return decision


def lock(pk: int) -> PanelDecision:
    """Take it before the lock of any run or panel."""
    return PanelDecision.objects.select_for_update(no_key=True).get(pk=pk)


@transaction.atomic
def advance(pk: int) -> None:
    """Safe to call at any time and any number of times."""
    decision = lock(pk)
    turns.collect(decision)
    if decision.run and decision.run.finished and not decision.finished:
        _withdraw(decision, "The run that it judged has ended.")
    elif decision.status == Status.RUNNING:
        _move(decision)
    elif decision.status != Status.CANCELLED and (outcome := decision.outcome):
        # A vote that came after the outcome is scored too.
        definitions.lock(decision.panel_id)
        trust.update(decision, outcome)


@transaction.atomic
def cancel(actor: Actor, decision: PanelDecision) -> PanelDecision:
    decision = lock(decision.pk)
    if decision.status == Status.DECIDED:
        raise Conflict("This has already been decided.")
    if decision.status != Status.CANCELLED:
        _withdraw(decision, f"Cancelled by {actor.name}.")
        audit.record(actor, "panel.cancelled", decision)
    return decision


def settle(decision: PanelDecision, status: str, reason: str, choice: str = "") -> None:
    """Call it under the decision's lock."""
    decision.status, decision.reason, decision.choice = status, reason, choice
    decision.settled_at, decision.ruling_due = clock.now(), None
    decision.save(update_fields=["status", "reason", "choice", "settled_at", "ruling_due"])
    decision.rounds.filter(ending="").update(ending=reason)
    on_settled.tell(decision)


def _withdraw(decision: PanelDecision, reason: str) -> None:
    for turn in turns.of(decision).filter(state=Turn.State.OPEN):
        turns.stop(turn, "Its decision was cancelled.")
    turns.collect(decision)
    settle(decision, Status.CANCELLED, reason)


def _move(decision: PanelDecision) -> None:
    so_far = turns.history(decision)
    next_move = quorum.next_move if decision.protocol == Protocol.QUORUM else weighted.next_move
    move = next_move(decision.terms, so_far)
    if isinstance(move, Ask):
        asked = move.round
        if asked.number > len(so_far):
            decision.rounds.filter(ending="").update(ending=move.why)
            so_far.append(asked)
        plan = {"proposer": asked.proposer, "explores": asked.explores, "draw": asked.draw}
        stored, _ = Round.objects.get_or_create(decision=decision, number=asked.number, defaults=plan)
        turns.start(decision, stored, so_far, move.members)
    elif move:
        status = Status.ESCALATED if move.choice is None else Status.DECIDED
        settle(decision, status, move.why, move.choice or "")
