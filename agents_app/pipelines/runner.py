"""Takes a pipeline run through its stages. A stage does its work, is verified, and waits at its gate.

One stage's end commits together with the next one's start, under the run's lock. So a message that
comes twice finds nothing to do, and the executor's sweeper makes up for one that never comes.
"""

import uuid
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models.functions import Now

from agents_app.approvals import selectors as approvals
from agents_app.executor import services as executor
from agents_app.models import PipelineRun, StageRun, Tool
from agents_app.panels import decisions, outcomes
from agents_app.panels import selectors as panel_selectors
from agents_app.pipelines import selectors, stages, verification
from agents_app.tools.results import Fault
from runs_app.models import PASSING
from thrice.core import audit, clock, erasures, set_aside
from thrice.core.errors import Refusal
from thrice.core.models import Loop
from thrice.core.redaction import remembering, stored
from thrice.core.roles import SYSTEM, Actor, Role
from thrice.core.text import shorten

State = StageRun.State
# Seconds before each further verifying call, when the tool gave no answer.
DELAYS = (2, 10, 30)


def lock(pk: int) -> StageRun:
    """Locks a pipeline run, and returns its latest try. To avoid deadlocks, lock an agent's run after it."""
    run = PipelineRun.objects.select_for_update(no_key=True).get(pk=pk)
    return run.tries.select_for_update(no_key=True).latest("pk")


def advance(pk: int) -> None:
    # Reading first keeps a duplicate message off the write lock.
    if selectors.due().filter(pipeline_run=pk).exists():
        with set_aside.on_error(Loop.PIPELINES, PipelineRun, pk):
            _advance(pk)


def _advance(pk: int) -> None:
    with transaction.atomic():
        current = lock(pk)
        if selectors.due().filter(pk=current.pk).exists():
            _move(current)
        watch = erasures.Watch() if _claim_call(current) else None
    if watch:
        _verify(current, watch)


def start_stage(
    run: PipelineRun, position: int, objection: str = "", last_try: str = "", user: str = ""
) -> None:
    """Starts a try at a stage. Call it with the run locked. Later tries take the `user` of the first."""
    stage = run.stages[position]
    earlier = {one.name: _passed_on(one) for one in selectors.before(run, position)}
    # What the stage is asked keeps its secrets. What other runs produced is passed on masked.
    stored_stage = replace(stage, instructions=stored(stage.instructions))
    task = stages.task_for(stored_stage, stored(run.task), earlier, objection, last_try)
    current = StageRun(
        pipeline_run=run, position=position, name=stage.name, intent=uuid.uuid5(run.intent, stage.name)
    )
    actor = Actor(f"pipeline {run.pipeline}", SYSTEM.role)
    shared: dict[str, Any] = {"task_key": run.task_key, "tags": [*run.tags, *stage.tags]}
    shared["user"] = user or _user_of(run)
    if stage.panel:
        panel = panel_selectors.named(stage.panel)
        current.decision = decisions.ask(actor, panel, task, options=stage.options, **shared)
    else:
        books = [stage.playbook] if stage.playbook else []
        current.run = executor.start_run(
            actor, stage.agent, task, intent=current.intent, playbooks=books, **shared
        )
    current.save()


def _passed_on(done: StageRun) -> str:
    """A stage's model may have answered before an operator gave the result of its call."""
    vouched = [effect for _, effect in approvals.vouched_for(run__intent=done.intent)]
    given = [f"{each.tool} returned: {each.result}" for each in vouched if each.result != approvals.NO_RESULT]
    return "\n\n".join([done.output, *given])


def _lacking(current: StageRun) -> str:
    """Says which result an operator has yet to give, if that may be why the verifying call failed."""
    for hold, effect in approvals.vouched_for(run__intent__in=current.pipeline_run.tries.values("intent")):
        if needed := approvals.fields_needed(effect):
            return f"Give the {', '.join(needed)} that {hold.tool} returned (hold {hold.pk}), and it goes on."
    return ""


def _user_of(run: PipelineRun) -> str:
    """Only the stages' runs and votes hold it, so erasing those leaves no copy."""
    users = run.tries.order_by("pk").values_list("run__user", "decision__rounds__turns__run__user")
    return next(filter(None, users.first() or ()), "")


def start_next_stage(done: StageRun) -> None:
    """After the last stage, or if the next cannot start, it ends the run."""
    run, position = done.pipeline_run, done.position + 1
    if position == len(run.definition):
        run.output = done.output
        set_status(run, PipelineRun.Status.SUCCEEDED)
        return
    try:
        with transaction.atomic():
            start_stage(run, position)
    except Refusal as refusal:
        reason = f"{run.stages[position].name} could not start. {refusal.message}"
        set_status(run, PipelineRun.Status.FAILED, reason)
    else:
        set_status(run, PipelineRun.Status.RUNNING)


def set_status(run: PipelineRun, status: str, reason: str = "") -> None:
    run.status, run.reason = status, reason
    run.finished_at = clock.now() if run.finished else None
    run.save()
    if status in (PipelineRun.Status.SUCCEEDED, PipelineRun.Status.FAILED):
        audit.record(SYSTEM, f"pipelinerun.{status}", run, pipeline=run.pipeline.slug)


def set_state(current: StageRun, state: str, *, due_in: float | None = None) -> None:
    current.state = state
    current.due_at = None if due_in is None else Now() + timedelta(seconds=due_in)
    current.save()


def _move(current: StageRun) -> None:
    if current.state == State.WORKING:
        _take_result(current)
    elif current.state == State.APPROVED:
        _tell_panel(current)
        _finish(current)
    elif current.state == State.REJECTED:
        _tell_panel(current)
        _fail(current, State.REJECTED, f"was rejected by {current.decided_by}: {current.note}")


def _take_result(current: StageRun) -> None:
    if decision := current.decision:
        if decision.status != decision.Status.DECIDED:
            _fail(current, State.FAILED, f"was not decided. {decision.reason}")
            return
        current.output = decision.choice
    else:
        work = current.run
        assert work
        if not work.finished:
            # It has been resumed since it was found.
            return
        if work.status not in PASSING:
            _fail(
                current, State.FAILED, f"did not pass: run {work.pk} is marked {work.status}. {work.reason}"
            )
            return
        current.output = work.output
    if current.stage.verify_with:
        set_state(current, State.VERIFYING, due_in=-1)
    else:
        _reach_gate(current)


def _tell_panel(current: StageRun) -> None:
    """What the reviewer decided at the gate, once past undoing, is the outcome of the panel's decision."""
    if decision := current.decision:
        reviewer = Actor(current.decided_by, Role.REVIEWER)
        if current.state == State.APPROVED:
            outcomes.record(reviewer, decision, choice=current.output)
        else:
            outcomes.record(reviewer, decision, success=0)


def _claim_call(current: StageRun) -> bool:
    """Claims a due verifying call by putting it off, so that it falls due again if this worker dies."""
    if current.state != State.VERIFYING or not selectors.due().filter(pk=current.pk).exists():
        return False
    tool = Tool.objects.filter(name=current.stage.verify_with).first() or Tool()
    current.calls += 1
    set_state(current, State.VERIFYING, due_in=tool.timeout_seconds + 5)
    return True


@remembering()
def _verify(claimed: StageRun, watch: erasures.Watch) -> None:
    verified, again = None, False
    try:
        verified, said = verification.call(claimed)
    except Fault as fault:
        said, again = str(fault), fault.passing and claimed.calls <= len(DELAYS)
    with transaction.atomic():
        current = lock(claimed.pipeline_run_id)
        if (current.pk, current.state, current.calls) != (claimed.pk, State.VERIFYING, claimed.calls):
            return
        if watch.overtaken():
            # The answer may hold what has been erased. The call only reads, so it is made again.
            current.calls -= 1
            set_state(current, State.VERIFYING, due_in=0)
            return
        current.verified, current.verification = verified, said
        tool = current.stage.verify_with
        if verified:
            _reach_gate(current)
        elif again:
            set_state(current, State.VERIFYING, due_in=DELAYS[current.calls - 1])
        elif verified is None:
            _fail(current, State.FAILED, f"could not be verified. {tool}: {shorten(said, 300)}")
        else:
            cause = _lacking(current) or selectors.turned_down(current)
            _fail(current, State.UNCONFIRMED, f"was not confirmed by {tool}: {shorten(said, 300)} {cause}")


def _reach_gate(current: StageRun) -> None:
    if why := selectors.turned_down(current):
        _fail(current, State.REFUSED, f"did not do its work. {why}")
    elif current.stage.gate:
        set_state(current, State.WAITING)
        reason = f"The stage {current.name} needs a reviewer's approval."
        set_status(current.pipeline_run, PipelineRun.Status.WAITING, reason)
    else:
        _finish(current)


def _finish(current: StageRun) -> None:
    set_state(current, State.DONE)
    start_next_stage(current)


def _fail(current: StageRun, state: str, why: str) -> None:
    set_state(current, state)
    set_status(current.pipeline_run, PipelineRun.Status.FAILED, f"The stage {current.name} {why}".strip())
