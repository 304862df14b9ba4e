"""A decision from question to end: asking a panel, holding its rounds, cancelling, and a person's ruling.

Each step follows from the stored turns and commits in one transaction, so any worker can take the next.
"""

import random
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction

from agents_app.executor import transitions
from agents_app.models import DecisionOutcome, Panel, PanelDecision, Protocol, StageRun, Turn
from agents_app.panels import experiences, outcomes, reopening, selectors, turns
from agents_app.panels.protocols import quorum, votes, weighted
from agents_app.panels.protocols.rounds import Ask
from agents_app.panels.selectors import lock_decision
from rules_app.corrections import services as corrections
from rules_app.models import Correction
from runs_app.models import Status as RunStatus
from runs_app.runs.records import task_key_for
from thrice.core import audit, clock, limits, set_aside
from thrice.core.errors import Conflict, Invalid, TooLarge
from thrice.core.fields import parse_tags
from thrice.core.models import Loop
from thrice.core.queue import wake
from thrice.core.redaction import mask_secrets
from thrice.core.roles import Actor, Right
from thrice.core.text import shorten, storable

LONGEST_QUESTION = 200_000
Status = PanelDecision.Status
UNFINISHED = (Status.RUNNING, Status.ESCALATED)


@transaction.atomic
def ask(
    actor: Actor,
    panel: Panel,
    question: str,
    *,
    options: Sequence[str] = (),
    task_key: str = "",
    user: str = "",
    tags: Sequence[str] = (),
    seed: int | None = None,
    **about: Any,
) -> PanelDecision:
    """Queues the first turns and returns at once. `about` sets more fields, such as the `run` to judge."""
    question = storable(question).strip()
    if not question:
        raise Invalid("Say what the panel should decide.", "question")
    if len(question) > LONGEST_QUESTION:
        raise TooLarge(f"A question may be {LONGEST_QUESTION:,} characters at most.", "question")
    options = votes.checked_options(options)
    recalled = [] if about.get("advisory") else experiences.recall(panel, mask_secrets(question), options)
    seats = panel.seats.exclude(position=None).values_list("agent__slug", "trust")
    decision = PanelDecision.objects.create(
        panel=panel,
        question=question,
        options=options,
        task_key=task_key_for(question, task_key),
        tags=parse_tags(tags),
        protocol=panel.protocol,
        trust=[list(seat) for seat in seats],
        max_rounds=panel.max_rounds,
        timeout_seconds=panel.timeout_seconds,
        seed=random.getrandbits(31) if seed is None else seed,
        experiences=recalled,
        asked_by=actor.name,
        **about,
    )
    audit.record(actor, "panel.asked", decision, panel=panel.slug)
    _take_next_step(decision, user)
    return decision


@transaction.atomic
def advance(pk: int) -> None:
    """Reads the new votes and acts on them. It is safe to call at any time and any number of times."""
    decision = lock_decision(pk)
    turns.collect(decision)
    if decision.run and decision.run.finished and not decision.finished:
        _withdraw(decision, "The run that it judged has ended.")
    elif decision.status == Status.RUNNING:
        _take_next_step(decision)
    elif decision.status != Status.CANCELLED and (outcome := decision.outcome):
        # A vote that came after the outcome is scored too.
        selectors.lock_panel(decision.panel_id)
        outcomes.update_trust(decision, outcome)


@transaction.atomic
def cancel(actor: Actor, decision: PanelDecision) -> PanelDecision:
    decision = lock_decision(decision.pk)
    if decision.status == Status.DECIDED:
        raise Conflict("This has already been decided.")
    if decision.status != Status.CANCELLED:
        _withdraw(decision, f"Cancelled by {actor.name}.")
        audit.record(actor, "panel.cancelled", decision)
    return decision


@transaction.atomic
def rule(
    actor: Actor, decision: PanelDecision, choice: str | None, note: str = "", *, after: float = 0
) -> list[Correction]:
    """A `choice` of None dismisses the question. The ruling takes effect `after` so many seconds.

    Each member that stood against the ruling gets a correction on its turn, which is evidence for a pattern.
    """
    actor.require(Right.CURATE)
    decision = lock_decision(decision.pk)
    if decision.ruled_by:
        raise Conflict(f"{decision.ruled_by} has already ruled on this.")
    if decision.advisory:
        raise Conflict("This is only advice, so it takes no ruling.")
    if not decision.awaits_ruling:
        raise Conflict(f"This decision is {decision.status}, so it needs no ruling.")
    limits.check("note", note, limits.NOTE)
    decision.ruling = "" if choice is None else votes.checked_choice(choice, decision.options)
    decision.ruling_note, decision.ruled_by = note.strip(), actor.name
    decision.ruling_due = clock.now() + timedelta(seconds=after)
    decision.save(update_fields=["ruling", "ruling_note", "ruled_by", "ruling_due"])
    audit.record(actor, "panel.ruled", decision, dismissed=not decision.ruling)
    made = _correct_dissenters(actor, decision) if decision.ruling else []
    if not after:
        _apply_ruling(decision)
    return made


def apply_due_rulings() -> None:
    due = PanelDecision.objects.filter(status=Status.ESCALATED, ruling_due__lte=clock.now())
    for pk in set_aside.skip(Loop.RULINGS, due).values_list("pk", flat=True):
        with set_aside.on_error(Loop.RULINGS, PanelDecision, pk), transaction.atomic():
            decision = lock_decision(pk)
            if due.filter(pk=pk).exists():
                _apply_ruling(decision)


def _settle(decision: PanelDecision, status: str, reason: str, choice: str = "") -> None:
    """Gives the decision its result. Hold the decision's lock."""
    decision.status, decision.reason, decision.choice = status, reason, choice
    decision.settled_at, decision.ruling_due = clock.now(), None
    decision.save(update_fields=["status", "reason", "choice", "settled_at", "ruling_due"])
    decision.rounds.filter(ending="").update(ending=reason)
    _act_on_result(decision)


def _act_on_result(decision: PanelDecision) -> None:
    """Wakes the run or pipeline that waits for the decision, and learns from an outcome that came early."""
    _release_run(decision)
    if decision.outcome and not decision.ruled_by:
        outcomes.learn(decision)
    # The pipeline run is not locked here: cancelling one locks it before its decision, which would deadlock.
    for pipeline_run in StageRun.objects.filter(decision=decision).values_list("pipeline_run", flat=True):
        wake("pipelines.advance", pipeline_run)


def _release_run(decision: PanelDecision) -> None:
    """Lets the judged run carry on, or ends it if there will be no judgement."""
    if decision.run_id is None or (run := transitions.lock(decision.run_id)).finished:
        return
    if decision.status == Status.CANCELLED:
        reason = f"{reopening.JUDGEMENT_CANCELLED} {decision.pk} was cancelled. Resume the run to ask again."
        transitions.end(run.pk, RunStatus.ERRORED, reason)
    elif decision.status == Status.ESCALATED and run.in_trial:
        transitions.end(run.pk, RunStatus.ERRORED, "The panel did not agree, and a trial asks no person.")
    elif run.status != RunStatus.RUNNING:
        transitions.requeue(run.pk)


def _withdraw(decision: PanelDecision, reason: str) -> None:
    for turn in selectors.turns_of(decision).filter(state=Turn.State.OPEN):
        turns.stop(turn, "Its decision was cancelled.")
    turns.collect(decision)
    _settle(decision, Status.CANCELLED, reason)


def _take_next_step(decision: PanelDecision, user: str = "") -> None:
    so_far = turns.history(decision)
    next_move = quorum.next_move if decision.protocol == Protocol.QUORUM else weighted.next_move
    move = next_move(decision.terms, so_far)
    if isinstance(move, Ask):
        asked = move.round
        if asked.number > len(so_far):
            decision.rounds.filter(ending="").update(ending=move.why)
            so_far.append(asked)
        plan = {"proposer": asked.proposer, "explores": asked.explores, "draw": asked.draw}
        stored, _ = decision.rounds.get_or_create(number=asked.number, void=False, defaults=plan)
        turns.start(decision, stored, so_far, move.members, user)
    elif move:
        status = Status.ESCALATED if move.choice is None else Status.DECIDED
        _settle(decision, status, move.why, move.choice or "")


def _apply_ruling(decision: PanelDecision) -> None:
    if not decision.ruling:
        _settle(decision, Status.CANCELLED, f"Dismissed by {decision.ruled_by}.")
        return
    outcomes.store(decision, DecisionOutcome.Source.PERSON, decision.ruled_by, choice=decision.ruling)
    _settle(decision, Status.DECIDED, decision.reason, decision.ruling)


def _correct_dissenters(actor: Actor, decision: PanelDecision) -> list[Correction]:
    latest = {turn.member: turn for turn in selectors.own_votes(decision).select_related("run")}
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
