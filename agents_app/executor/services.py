"""What operators do with runs."""

from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models.functions import Now

from agents_app.agents import selectors as agent_selectors
from agents_app.batches import triage
from agents_app.executor import dependants, evaluators, images, transitions
from agents_app.models import Batch, Execution
from agents_app.panels import reopening
from runs_app.failures.expected_calls import checked as checked_calls
from runs_app.feedback import services as feedback
from runs_app.models import MAX_STEPS, PANEL_TAG, Run, Status, Step
from runs_app.runs import messages as run_messages
from runs_app.runs import metadata as run_metadata
from runs_app.runs.records import checked_id, task_key_for
from thrice.core import audit, limits
from thrice.core.errors import Conflict, Invalid, TooLarge
from thrice.core.fields import parse_tags
from thrice.core.redaction import mask_secrets, stored
from thrice.core.roles import Actor


@transaction.atomic
def start_run(
    actor: Actor,
    agent: str,
    task: str,
    *,
    task_key: str = "",
    session: str = "",
    user: str = "",
    metadata: dict[str, Any] | None = None,
    tags: Sequence[str] = (),
    messages: Sequence[Any] = (),
    expected: Any = None,
    expected_calls: list[Any] | None = None,
    follows: Run | None = None,
    intent: UUID | None = None,
    read_only: bool = False,
    playbooks: Sequence[str] = (),
) -> Run:
    """`messages` is the conversation so far, in OpenAI's form. Runs of one `intent` repeat no effect."""
    tags = parse_tags(tags)
    if PANEL_TAG in tags:
        raise Invalid(f"The tag {PANEL_TAG} is kept for the turns of panel members.", "tags")
    if not task.strip():
        raise Invalid("Say what the agent should do.", "task")
    limits.check("expected", expected, limits.NOTE)
    try:
        steps = len(run_messages.checked_steps(messages))
    except Invalid as problem:
        raise Invalid(problem.message, "messages") from problem
    if steps >= MAX_STEPS:
        raise TooLarge(f"A run may have {MAX_STEPS:,} steps at most.", "messages")
    task, messages, shown = images.taken_from(task, messages)
    limits.check("task", task, limits.TASK)
    session = checked_id(session, "session")
    run = Run(
        agent=agent,
        task=task,
        task_key=task_key_for(task, task_key, session),
        session=session,
        user=checked_id(user, "user"),
        metadata=mask_secrets(run_metadata.checked(metadata or {})),
        tags=tags,
        messages=list(messages),
        expected=evaluators.normalise(expected),
        expected_calls=checked_calls(expected_calls),
        follows=follows,
        intent=intent or uuid4(),
    )
    enqueue(actor, [run], read_only=read_only, playbooks=playbooks)
    images.give(run, shown)
    feedback.attach([run])
    audit.record(actor, "run.started", run, agent=agent)
    return run


def follow_up(actor: Actor, old: Run, task: str, *, expected: Any = None) -> Run:
    """A new request in the same conversation. It keeps the task key: one conversation, one data point."""
    old.refuse_if_erased("followed up")
    if not old.reviewable:
        raise Conflict(f"This run is {old.status}, so it has no result to follow up.")
    _require_steps(old, "followed up")
    said = old.steps.filter(attempt=old.attempt_count).exclude(kind=Step.Kind.SYSTEM)
    given = run_messages.to_steps(stored(old.messages))
    own_system = [step for step in given if step.kind == Step.Kind.SYSTEM]
    messages = run_messages.to_messages([*own_system, *said], with_reasoning=True)
    return start_run(
        actor,
        old.agent,
        task,
        task_key=old.task_key,
        session=old.session,
        user=old.user,
        metadata=old.metadata,
        tags=old.tags,
        messages=messages,
        expected=expected,
        follows=old,
    )


@transaction.atomic
def rerun(actor: Actor, old: Run, *, new_intent: bool = False) -> Run:
    """The same task with today's rules. Only under a new intent can it repeat what was already sent."""
    if not old.finished:
        raise Conflict(f"This run is still {old.status}. Rerun it when it has ended.")
    old.refuse_if_erased("rerun")
    dependants.lock([old.pk])
    # Trying new rules on a stage that was judged must publish nothing.
    with_pipeline = old.status == Status.ERRORED and not triage.is_overtaken(old.pk)
    [run] = enqueue(actor, [_copy(old, new_intent)])
    dependants.follow_rerun(old, run)
    if with_pipeline:
        dependants.follow_stages(actor, [run.pk])
    audit.record(actor, "run.rerun", run, of=old.pk, new_intent=new_intent)
    return run


def rerun_all(actor: Actor, old: Iterable[Run], batch: Batch) -> dict[int, int]:
    """Returns the new runs' ids by the old ones'."""
    runs = list(old)
    new = enqueue(actor, [_copy(run, new_intent=False) for run in runs], batch)
    return {before.pk: after.pk for before, after in zip(runs, new, strict=True)}


def enqueue(
    actor: Actor,
    runs: list[Run],
    batch: Batch | None = None,
    *,
    read_only: bool = False,
    playbooks: Sequence[str] = (),
) -> list[Run]:
    """A rerun or follow-up takes `read_only` and `playbooks` from its original."""
    known = {slug: agent_selectors.named(slug) for slug in {run.agent for run in runs}}
    for run in runs:
        provider = known[run.agent].provider
        run.started_by, run.model, run.scripted = actor.name, provider.model, provider.scripted
    # A trial's task, or a run stored by an earlier release, may still hold base64.
    shown = []
    for run in runs:
        run.task, run.messages, found = images.taken_from(run.task, run.messages)
        shown.append(found)
    Run.objects.bulk_create(runs)
    for run, found in zip(runs, shown, strict=True):
        images.give(run, found, run.task, str(run.messages))
    originals = Execution.objects.in_bulk({run.rerun_of_id or run.follows_id for run in runs} - {None})
    executions = []
    for run in runs:
        original = originals.get(run.rerun_of_id or run.follows_id) or Execution()
        executions.append(
            Execution(
                run=run,
                agent=known[run.agent],
                batch=batch,
                due_at=Now(),
                read_only=read_only or original.read_only,
                playbooks=list(playbooks or original.playbooks),
            )
        )
    Execution.objects.bulk_create(executions)
    transitions.wake_workers([run.pk for run in runs])
    return runs


@transaction.atomic
def cancel(actor: Actor, run: Run) -> Run:
    """Takes effect at once: the worker, if there is one, can write nothing more."""
    run = transitions.lock(run.pk)
    if run.status != Status.CANCELLED:
        if run.finished:
            raise Conflict(f"This run has already ended: it is {run.status}.")
        transitions.end(run.pk, Status.CANCELLED, f"Cancelled by {actor.name}.")
        audit.record(actor, "run.cancelled", run)
    return Run.objects.get(pk=run.pk)


@transaction.atomic
def resume(actor: Actor, run: Run) -> Run:
    """Carries on from the last recorded step, and with it whatever stopped because this run did."""
    dependants.lock([run.pk])
    run = transitions.lock(run.pk)
    run.refuse_if_erased("resumed")
    if run.status == Status.WAITING:
        raise Conflict(f"This run is waiting for a person, and carries on once they decide. {run.reason}")
    if run.finished:
        _require_steps(run, "resumed")
        if not run.resumable:
            raise Conflict(f"This run is {run.status}, with nothing left to do. Rerun it instead.")
        resume_all(actor, [run.pk], with_pipelines=not triage.is_overtaken(run.pk))
        audit.record(actor, "run.resumed", run)
    return Run.objects.get(pk=run.pk)


def resume_all(actor: Actor, run_ids: Sequence[int], *, with_pipelines: bool = True) -> None:
    """Hold the locks of the runs and of their dependants."""
    turn_ids = reopening.turns_to_reopen(run_ids)
    dependants.follow_slots({pk: pk for pk in run_ids})
    if with_pipelines:
        dependants.follow_stages(actor, run_ids)
    transitions.requeue_all(run_ids)
    if turn_ids:
        reopening.reopen(turn_ids)


def _require_steps(run: Run, done: str) -> None:
    if run.steps_removed_at:
        raise Conflict(f"This run's trajectory was removed, so it cannot be {done}.")


def _copy(old: Run, new_intent: bool) -> Run:
    inherited = ["agent", "task", "task_key", "session", "user", "tags", "messages", "expected"]
    inherited += ["expected_calls", "metadata", *([] if new_intent else ["intent"])]
    return Run(rerun_of=old, **{name: getattr(old, name) for name in inherited})
