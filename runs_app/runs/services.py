"""Verdicts and reviews. A person's verdict on a run outranks any evaluator's."""

from django.db import transaction

from runs_app import signals
from runs_app.failures.advice import is_empty_advice, lesson_of
from runs_app.models import Reflection, Run, Status
from thrice.core import audit, clock
from thrice.core.errors import Conflict
from thrice.core.roles import Actor, Right


def new_reflection(
    run: Run, attempt: int, text: str, lesson: str = "", step: int | None = None
) -> Reflection:
    """An unsaved reflection, with its lesson found and judged."""
    lesson = lesson or lesson_of(text)
    return Reflection(
        run=run,
        attempt=attempt,
        step=step,
        agent=run.agent,
        text=text.strip(),
        lesson=lesson,
        empty_advice=is_empty_advice(lesson),
    )


@transaction.atomic
def give_verdict(actor: Actor, run: Run, good: bool | None) -> Run:
    """`None` withdraws the verdict: the evaluator's status stands again, and the run returns to review."""
    actor.require(Right.CURATE)
    run = Run.objects.select_for_update().get(pk=run.pk)
    run.refuse_if_erased("judged")
    if not run.reviewable:
        raise Conflict(f"This run is {run.status}, so it has no result to judge.")
    if run.verdict == good:
        return run
    evaluated = run.evaluated_status or run.status
    if good is None:
        run.status, run.evaluated_status, run.verdict_by = evaluated, "", ""
        run.reviewed_at, run.reviewed_by = None, ""
    else:
        run.status = Status.SUCCEEDED if good else Status.FAILED
        run.evaluated_status, run.verdict_by = evaluated, actor.name
        run.reviewed_at, run.reviewed_by = clock.now(), actor.name
    run.verdict = good
    run.save(
        update_fields=["status", "evaluated_status", "verdict", "verdict_by", "reviewed_at", "reviewed_by"]
    )
    audit.record(actor, "run.verdict", run, verdict={True: "good", False: "bad", None: "withdrawn"}[good])
    if good is None:
        signals.verdict_withdrawn.send(Run, run=run)
        run.refresh_from_db(fields=["reviewed_at", "reviewed_by"])
    return run


def mark_reviewed(actor: Actor, run: Run) -> None:
    Run.objects.filter(pk=run.pk).update(reviewed_at=clock.now(), reviewed_by=actor.name)
