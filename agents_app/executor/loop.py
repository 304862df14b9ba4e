"""The agent's loop. What to do next follows from the committed steps alone, so any worker can carry on."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from django.db import InterfaceError, InternalError, OperationalError

from agents_app.executor import backlog, dry_run, evaluation, images, leases, model_calls, prompt, tool_calls
from agents_app.executor.journal import Journal
from agents_app.executor.stops import Parked, Stop
from agents_app.models import Agent
from agents_app.panels import turns
from runs_app.failures import heuristics
from runs_app.models import Run, Status, Step
from runs_app.runs.records import MAX_CALLS
from thrice.core import erasures, faults
from thrice.core.redaction import original, remembering

logger = logging.getLogger(__name__)
Action = Callable[[Journal, Agent], None]
_ENDINGS = {
    True: (Status.SUCCEEDED, ""),
    False: (Status.FAILED, ""),
    None: (Status.UNSCORED, "The self-evaluation gave no score, twice, and nothing else scores this run."),
}


def execute(run_id: int) -> None:
    _execute(run_id)
    backlog.refill()


def _execute(run_id: int) -> None:
    with leases.claim(run_id) as lease, suppress(leases.LeaseLost, Parked), remembering():
        if lease is None:
            return
        try:
            _work_afresh(lease)
        except (leases.LeaseLost, Parked):
            raise
        except (OperationalError, InterfaceError, InternalError) as error:
            # Without the database nothing can be recorded. The lease runs out and the run is swept up.
            logger.warning("The database failed, so the run will be taken up again: %s", error)
            if faults.is_full_disk(error):
                # There may be room for a claim and none for a step, which must not count against the run.
                with lease.writing(strikes=0):
                    pass
            raise
        except Exception:
            logger.exception("Run %s hit an internal error", run_id)
            reason = "Thrice hit an internal error; the worker's log has the details."
            _journal(lease).leave(Status.ERRORED, reason)


def _journal(lease: leases.Lease) -> Journal:
    watch = erasures.Watch()
    run = Run.everything.select_related("execution__agent__provider").get(pk=lease.run_id)
    return Journal(lease, run, watch)


def _work_afresh(lease: leases.Lease) -> None:
    """A step that an erasure overtakes has called no model and no outside tool, so it is safe to do again."""
    while True:
        with suppress(erasures.Overtaken):
            return _work(_journal(lease))


def _work(journal: Journal) -> None:
    agent = journal.run.execution.agent
    agent.instructions = original(agent.instructions)
    dry_run.adapt(journal, agent)
    # A turn on a panel is one attempt that nothing judges, so it never fails or asks another panel.
    if on_panel := turns.is_turn(journal.run):
        turns.start_clock(journal.run, journal.lease.fence)
    try:
        while action := _next_action(journal, agent):
            unjudged = on_panel and action is evaluation.evaluate
            (evaluation.conclude_unjudged if unjudged else action)(journal, agent)
    except Stop as stop:
        status = Status.ERRORED if on_panel and stop.status == Status.FAILED else stop.status
        journal.leave(status, str(stop), delay=stop.delay)
    else:
        status, reason = (Status.UNSCORED, "") if on_panel else _ENDINGS[journal.attempt.passed]
        journal.leave(status, images.unseen(journal) or reason)


def _next_action(journal: Journal, agent: Agent) -> Action | None:
    if not journal.attempts:
        return prompt.open_attempt
    if not journal.attempt.concluded:
        return _next_in_attempt(journal, agent)
    if journal.attempt.passed is not False:
        return None
    if evaluation.outside_fault(journal):
        return _give_up_on_fault if not journal.current(Step.Kind.NOTICE) else prompt.open_attempt
    if agent.reflection and not journal.current(Step.Kind.REFLECTION):
        return evaluation.reflect
    return prompt.open_attempt if len(journal.attempts) < agent.max_attempts else None


def _next_in_attempt(journal: Journal, agent: Agent) -> Action:
    steps = journal.own_steps()
    if not steps:
        return prompt.plan if agent.planning and not journal.current(Step.Kind.PLAN) else _act
    if tool_calls.unanswered(steps):
        return tool_calls.call_tool
    mid_turn = steps[-1].kind == Step.Kind.TOOL or steps[-1].data.get("ending") == "paused"
    return _act if mid_turn and not heuristics.must_stop(steps, agent.max_steps) else evaluation.evaluate


def _act(journal: Journal, agent: Agent) -> None:
    journal.enter("executing")
    answer = model_calls.ask(journal, agent, "act", model_calls.as_messages(model_calls.to_send(journal)))
    if (count := len(answer.reply.calls)) > MAX_CALLS:
        said = f"The model asked for {count:,} tool calls, and a step may have {MAX_CALLS:,}. None was made."
        # A notice keeps the reply's words and cost, and is not sent to the model when the run is resumed.
        noted = replace(answer.reply, text=f"{said}\n\n{answer.reply.text}".strip())
        with journal.progress():
            model_calls.add_reply(journal, Step.Kind.NOTICE, replace(answer, reply=noted), is_error=True)
        raise Stop(Status.ERRORED, said)
    with journal.progress():
        model_calls.add_reply(journal, Step.Kind.ASSISTANT, answer)
        if not (answer.reply.calls or answer.reply.ending == "paused" or turns.is_turn(journal.run)):
            # Saves `evaluate` a commit of its own.
            journal.run.phase = "evaluating"


def _give_up_on_fault(journal: Journal, agent: Agent) -> None:
    """The notice marks the fault as reported, so that resuming the run starts a fresh attempt."""
    fault = evaluation.outside_fault(journal)
    assert fault
    with journal.leaving(Status.ERRORED, f"{fault.name}: {fault.text.removeprefix('Error: ')}"):
        journal.add(
            Step.Kind.NOTICE, "This attempt failed after an outside fault, so no lesson is drawn from it."
        )
    raise Parked
