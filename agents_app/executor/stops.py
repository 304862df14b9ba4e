"""The ways that work on a run stops short: a pause, a budget, a wait for a person, or a lasting fault."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NoReturn, TypeVar
from urllib.parse import urlsplit

from agents_app.agents import pauses
from agents_app.executor import capacity
from agents_app.executor.journal import Journal
from agents_app.models import Agent, Effect, Hold, Tool
from agents_app.tools import arguments
from agents_app.tools.results import Fault
from runs_app.models import MAX_STEPS, Status
from runs_app.runs.stopped import Objection
from thrice.core import clock, outbound, processes
from thrice.core.redaction import original
from thrice.llm import calls

# Room for the steps that open an attempt.
_STEPS_RESERVED = 10
_REASONS = {
    Hold.Kind.APPROVAL: "{tool} needs a reviewer's approval.",
    Hold.Kind.REPEAT: "{tool} was already used for this request, so new arguments need approval.",
    Hold.Kind.RULE: "A rule sends this call of {tool} to a reviewer.",
    Hold.Kind.UNKNOWN: "It is not known whether {tool} went through. An operator must say.",
}
T = TypeVar("T")
TRIES = 4
_LONGEST_WAIT = 60


class Stop(Exception):
    """Gives the run up with a status and a reason. It holds no worker from then on."""

    def __init__(self, status: str, reason: str = "", delay: float = 0) -> None:
        super().__init__(reason)
        self.status = status
        self.delay = delay


class Parked(Exception):
    """The run has already been given up, together with the record of why."""


@dataclass(frozen=True)
class Call:
    """A call with valid arguments."""

    place: str
    tool: Tool
    arguments: dict[str, Any]
    approval: Hold | None = None


def before_call(journal: Journal, agent: Agent) -> None:
    if processes.stopping.is_set() or pauses.is_paused(agent):
        raise Stop(Status.QUEUED)
    run = journal.run
    calls = sum(step.seconds is not None for step in journal.steps)
    budgets = [
        ("steps", calls, agent.budget_steps),
        ("tokens", run.input_tokens + run.output_tokens, agent.budget_tokens),
        ("seconds", journal.seconds, agent.budget_seconds),
    ]
    for unit, used, budget in budgets:
        if budget is not None and used >= budget:
            run.over_budget = True
            raise Stop(
                Status.FAILED,
                f"The run used up its budget of {budget:,} {unit}. Raise the budget to resume it.",
            )
    room_for(journal, 1)


def room_for(journal: Journal, steps: int) -> None:
    if len(journal.steps) + steps + _STEPS_RESERVED > MAX_STEPS:
        raise Stop(Status.FAILED, f"A run may have {MAX_STEPS:,} steps at most.")


@contextmanager
def calling(journal: Journal, agent: Agent, callee: str) -> Iterator[None]:
    """Round a call and its retries. A cancel, a lost lease, the time budget or a shutdown ends it."""

    def unwanted() -> bool:
        late = agent.budget_seconds is not None and journal.seconds >= agent.budget_seconds
        return seat.lost or late or processes.out_of_time()

    try:
        with capacity.calling(callee) as seat, outbound.interrupted_when(unwanted):
            yield
    except outbound.Interrupted:
        # If the lease is lost, leaving the run finds that out.
        before_call(journal, agent)
        raise Stop(Status.QUEUED) from None


def wait(journal: Journal, agent: Agent, seconds: float) -> None:
    """Waits between the tries of a call, which is then checked like a new one."""
    outbound.release_database()
    while not processes.stopping.wait(min(seconds, 0.5)) and (seconds := seconds - 0.5) > 0:
        if outbound.is_unwanted():
            break
    journal.lease.check()
    before_call(journal, agent)


def decision_on(journal: Journal, call: Call, *, objected: bool) -> Hold | None:
    """A reviewer's word on this call. A rejection also covers the same call made again in the run."""
    # A run that has waited is stale, and the rule that held its call may have gone meanwhile.
    if not (call.tool.needs_approval or call.tool.mutating or objected or journal.stale):
        return None
    decided = journal.run.holds.filter(
        tool=call.tool.name, state__in=[Hold.State.APPROVED, Hold.State.REJECTED]
    )
    for hold in decided.order_by("-pk"):
        if hold.call == call.place or (
            hold.state == Hold.State.REJECTED and arguments.same(original(hold.arguments), call.arguments)
        ):
            return hold
    return None


def wait_for_person(
    journal: Journal,
    call: Call,
    kind: Hold.Kind,
    shown: Sequence[Effect],
    why: str = "",
    objections: Sequence[Objection] = (),
) -> NoReturn:
    expires_at = (
        None if kind == Hold.Kind.UNKNOWN else clock.now() + timedelta(hours=call.tool.approval_hours)
    )
    with journal.leaving(Status.WAITING, _REASONS[kind].format(tool=call.tool)):
        hold = Hold.objects.create(
            run=journal.run,
            call=call.place,
            kind=kind,
            tool=call.tool.name,
            arguments=call.arguments,
            # An edit that was approved before the call was held again still stands.
            edited_arguments=call.approval.edited_arguments if call.approval else None,
            objections=[
                each._asdict() for each in objections or (call.approval.objected if call.approval else ())
            ],
            note=why,
            expires_at=expires_at,
        )
        hold.effects.set(shown)
    raise Parked


def retried(journal: Journal, agent: Agent, what: object, try_once: Callable[[], T]) -> T:
    """An outside fault that outlasts its tries ends the run as errored, and nothing is learned from it."""
    tries = 0
    with calling(journal, agent, _callee(agent, what)):
        while True:
            try:
                return try_once()
            except Fault as fault:
                tries += 1
                if not fault.passing or tries == TRIES or (fault.retry_after or 0) > _LONGEST_WAIT:
                    raise Stop(Status.ERRORED, f"{what}: {fault}") from None
                wait(journal, agent, calls.backoff(tries) if fault.retry_after is None else fault.retry_after)


def _callee(agent: Agent, what: object) -> str:
    if not isinstance(what, Tool):
        return f"the evaluator at {urlsplit(agent.evaluator_url).netloc}"
    return f"the MCP server {what.server}" if what.server_id else f"the tool {what}"
