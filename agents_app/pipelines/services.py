"""What people and schedules do with pipelines: set up, start, cancel, resume, and decide at a gate."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from django.db import transaction
from django.db.models import ProtectedError
from django.utils import timezone

from agents_app.agents import selectors as agent_selectors
from agents_app.executor import dependants, transitions
from agents_app.executor import services as executor
from agents_app.models import UNDER_WAY, Pipeline, PipelineRun, Playbook, StageRun
from agents_app.panels import decisions
from agents_app.panels import selectors as panel_selectors
from agents_app.panels.protocols import votes
from agents_app.pipelines import runner, selectors, verification
from agents_app.pipelines.runner import State
from agents_app.pipelines.stages import MAX_STAGES, Stage
from agents_app.schedules.timing import fill_in
from agents_app.tools import arguments
from rules_app.corrections import services as corrections
from rules_app.models import Correction
from runs_app.models import PASSING, Run
from runs_app.runs.records import checked_id, task_key_for
from thrice.core import audit, clock, limits
from thrice.core.errors import Conflict, Invalid, Stale
from thrice.core.fields import parse_tags
from thrice.core.masked_edits import keep_secrets
from thrice.core.queue import wake
from thrice.core.redaction import original, stored
from thrice.core.roles import Actor, Right
from thrice.core.text import checked_slug


@transaction.atomic
def save_pipeline(
    actor: Actor,
    pipeline: Pipeline,
    *,
    stages: Sequence[Mapping[str, Any]] | None = None,
    base_version: int | None = None,
    **values: Any,
) -> Pipeline:
    """A refusal about a stage names its field as `stages.2.agent`, counting from 0."""
    if pipeline.pk is None:
        checked_slug(values.get("slug", ""), "slug")
        stages = stages or []
    else:
        pipeline = Pipeline.objects.select_for_update(no_key=True).get(pk=pipeline.pk)
    if stages is not None:
        values["definition"] = [asdict(stage) for stage in _checked([Stage(**given) for given in stages])]
    values = keep_secrets(values, vars(pipeline))
    if all(original(getattr(pipeline, name)) == original(new) for name, new in values.items()):
        return pipeline
    if base_version not in (None, pipeline.version):
        raise Stale(f"Someone saved version {pipeline.version} while you were editing {base_version}.")
    return audit.save(actor, pipeline, values | {"version": pipeline.version + 1})


@transaction.atomic
def delete_pipeline(actor: Actor, pipeline: Pipeline) -> None:
    """Its record of runs goes with it. The stages' own runs stay."""
    # The lock keeps a run from starting between the check and the deletion.
    list(Pipeline.objects.select_for_update().filter(pk=pipeline.pk))
    if under_way := pipeline.runs.filter(status__in=UNDER_WAY).first():
        raise Conflict(f"{under_way} is under way. Cancel it, or let it end.")
    audit.record(actor, "pipeline.deleted", f"pipeline:{pipeline}")
    try:
        pipeline.delete()
    except ProtectedError as error:
        user = next(iter(error.protected_objects))
        raise Conflict(f"It is still used by the {user._meta.verbose_name} {user}.") from None


@transaction.atomic
def start(
    actor: Actor,
    pipeline: Pipeline,
    task: str = "",
    *,
    task_key: str = "",
    user: str = "",
    tags: Sequence[str] = (),
) -> PipelineRun:
    """Without a task, the pipeline's own is used. `{date}` and `{time}` become the present ones."""
    limits.check("task", task, limits.TASK)
    task = keep_secrets(task, pipeline.task) if task.strip() else pipeline.task
    task = fill_in(stored(task), timezone.localtime(clock.now()))
    if not task.strip():
        raise Invalid("Say what the pipeline should do.", "task")
    # Too many tags are refused now, and not halfway through.
    for stage in pipeline.stages:
        parse_tags([*tags, *stage.tags])
    run = PipelineRun.objects.create(
        pipeline=pipeline,
        definition=pipeline.definition,
        version=pipeline.version,
        task=task,
        task_key=task_key_for(task, task_key),
        tags=parse_tags(tags),
        started_by=actor.name,
    )
    audit.record(actor, "pipelinerun.started", run, pipeline=pipeline.slug)
    runner.start_stage(run, 0, user=checked_id(user, "user"))
    return run


@transaction.atomic
def cancel(actor: Actor, run: PipelineRun) -> PipelineRun:
    current = runner.lock(run.pk)
    run = current.pipeline_run
    if run.status == PipelineRun.Status.CANCELLED:
        return run
    if run.finished:
        raise Conflict(f"This pipeline run has already ended: it {run.status}.")
    if current.run_id and not transitions.lock(current.run_id).finished:
        executor.cancel(actor, Run(pk=current.run_id))
    if current.decision_id and not (decision := panel_selectors.lock_decision(current.decision_id)).finished:
        decisions.cancel(actor, decision)
    # A reviewer's decision stands, for when the run is resumed.
    kept: dict[str, str] = {State.APPROVED: State.DONE, State.REJECTED: State.REJECTED}
    runner.set_state(current, kept.get(current.state, State.CANCELLED))
    runner.set_status(run, PipelineRun.Status.CANCELLED, f"Cancelled by {actor.name}.")
    audit.record(actor, "pipelinerun.cancelled", run)
    return run


@transaction.atomic
def resume(actor: Actor, run: PipelineRun, *, stage: str = "", latest: bool = False) -> PipelineRun:
    """Carries on where it stopped, or does `stage` and those after it again. No effect is repeated.

    With `latest`, the stages that remain are taken from the pipeline as it is now.
    """
    current = runner.lock(run.pk)
    run = current.pipeline_run
    if run.status == PipelineRun.Status.SUCCEEDED:
        raise Conflict("This pipeline run succeeded, and has nothing left to do.")
    if not run.resumable:
        return run
    if StageRun.objects.filter(pipeline_run=run, run__erased_at__isnull=False).exists():
        raise Conflict("This pipeline run was erased, so it cannot be resumed.")
    reached = [one.name for one in run.stages[: current.position + 1]]
    if stage and stage not in reached:
        raise Invalid(f"Choose a stage that the run has reached: {', '.join(reached)}.", "stage")
    position = reached.index(stage) if stage else current.position
    was = run.stages[position]
    if latest:
        _take_latest(run, reached[: position + 1])
    now = run.stages[position]
    runner.set_status(run, PipelineRun.Status.RUNNING)
    audit.record(actor, "pipelinerun.resumed", run, stage=now.name, version=run.version)
    if position < current.position:
        runner.start_stage(run, position)
    elif current.state == State.DONE and not stage:
        runner.start_next_stage(current)
    elif stage or not was.same_work(now) or not _reopen(actor, current):
        runner.start_stage(run, position, _why_not_accepted(current), current.output)
    return run


def go_on_with_result(actor: Actor, stage: StageRun) -> None:
    """Carries on a run that stopped for want of a result of this stage, which an operator has now given."""
    current = runner.lock(stage.pipeline_run_id)
    run = current.pipeline_run
    if run.status != PipelineRun.Status.FAILED:
        return
    if current.state == State.UNCONFIRMED:
        dependants.reopen_tries(actor, [current.pk])
        wake("pipelines.advance", run.pk)
    elif current.state != State.REJECTED and current.position > stage.position:
        resume(actor, run)


@transaction.atomic
def decide_gate(
    actor: Actor,
    gate: StageRun,
    approved: bool,
    *,
    output: str | None,
    note: str,
    make_rule: bool,
    after: float,
) -> Correction | None:
    """Takes effect `after` so many seconds, in which it can be undone. An edit or note is a correction."""
    actor.require(Right.CURATE)
    current = runner.lock(gate.pipeline_run_id)
    if (current.pk, current.state) != (gate.pk, State.WAITING):
        gate.refresh_from_db()
        raise Conflict(
            f"{gate.decided_by} has already decided on this."
            if gate.decided_by
            else f"This stage is not waiting for approval: it is {gate.state}."
        )
    note = note.strip()
    if not (approved or note):
        raise Invalid("Give a reason. It counts as a correction, and the next try reads it.", "note")
    limits.check("note", note, limits.NOTE)
    limits.check("output", output, limits.TASK, current.output)
    edit = None if output is None else corrections.as_typed(output)
    edit = None if edit == corrections.as_typed(current.output) else edit
    if approved and edit == "":
        raise Invalid("The output cannot be empty. To stop the pipeline, reject it.", "output")
    if approved and edit and current.decision:
        try:
            edit = votes.checked_choice(edit, current.decision.options)
        except Invalid as problem:
            raise Invalid(problem.message, "output") from None
    correction = None
    if current.run and (edit or note or make_rule):
        rule: dict[str, Any] | None = {} if make_rule else None
        correction = corrections.correct(actor, current.run, note, corrected_output=edit or None, rule=rule)
    if approved and edit:
        current.output, current.edited = keep_secrets(edit, current.output), True
    current.note, current.decided_by = note, actor.name
    runner.set_state(current, State.APPROVED if approved else State.REJECTED, due_in=after)
    runner.set_status(current.pipeline_run, PipelineRun.Status.RUNNING)
    audit.record(actor, f"gate.{current.state}", current, edited=current.edited)
    return correction


def _checked(given: list[Stage]) -> list[Stage]:
    if not 0 < len(given) <= MAX_STAGES:
        raise Invalid(f"A pipeline has from 1 to {MAX_STAGES} stages.", "stages")
    checked: list[Stage] = []
    for position, stage in enumerate(given):
        try:
            tidy = replace(stage, name=stage.name.strip(), tags=parse_tags(stage.tags))
            tidy.check([earlier.name for earlier in checked])
            _check_references(tidy)
        except Invalid as problem:
            raise Invalid(problem.message, f"stages.{position}.{problem.field}") from None
        checked.append(tidy)
    return checked


def _check_references(stage: Stage) -> None:
    """Refuses a stage whose agent, panel, playbook or tool is missing, or cannot be used in this way."""
    if stage.panel:
        panel_selectors.named(stage.panel)
        votes.checked_options(stage.options)
    else:
        agent_selectors.named(stage.agent)
    if stage.playbook:
        playbook = Playbook.objects.filter(slug=stage.playbook).first()
        if playbook is None:
            raise Invalid(f"There is no playbook named {stage.playbook!r}.", "playbook")
        if not playbook.open_to(stage.agent):
            raise Invalid(f"{playbook} is private to {playbook.owner}.", "playbook")
    if stage.verify_with:
        schema = verification.tool_of(stage).parameters
        if unknown := arguments.undeclared(schema, list(stage.verify_arguments)):
            raise Invalid(f"{stage.verify_with} has no parameter named {unknown[0]}.", "verify_arguments")
        if missing := [name for name in schema.get("required", []) if name not in stage.verify_arguments]:
            raise Invalid(f"{stage.verify_with} needs {', '.join(missing)}.", "verify_arguments")


def _take_latest(run: PipelineRun, names: list[str]) -> None:
    pipeline, kept = run.pipeline, len(names) - 1
    if [stage.name for stage in pipeline.stages[: len(names)]] != names:
        raise Conflict(
            f"Version {pipeline.version} no longer begins with {', '.join(names)}, so this run cannot use it."
        )
    run.definition, run.version = run.definition[:kept] + pipeline.definition[kept:], pipeline.version


def _reopen(actor: Actor, current: StageRun) -> bool:
    """Reopens the try if its work can still be used: resumed, or put right by a person since."""
    judged_good = current.state == State.REFUSED and not selectors.turned_down(current)
    if current.state not in (State.FAILED, State.CANCELLED) and not judged_good:
        return False
    if current.decision:
        if current.decision.status != current.decision.Status.DECIDED:
            return False
    else:
        current.run = work = transitions.lock(Run.objects.filter(intent=current.intent).latest("pk").pk)
        if work.resumable:
            transitions.requeue(work.pk)
            audit.record(actor, "run.resumed", work)
        elif work.finished and work.status not in PASSING:
            return False
    current.calls, current.verified, current.verification = 0, None, ""
    runner.set_state(current, State.WORKING)
    wake("pipelines.advance", current.pipeline_run_id)
    return True


def _why_not_accepted(current: StageRun) -> str:
    if current.state == State.REJECTED:
        return f"A reviewer rejected it: {current.note}"
    if current.state == State.UNCONFIRMED:
        return f"The verifying call did not confirm it: {current.verification}"
    return ""
