"""Chooses which queued runs this worker starts next, and tells the others why they wait."""

import threading
from collections import Counter
from collections.abc import Mapping
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Case, When
from django.db.models.functions import Now

from agents_app.agents import pauses
from agents_app.executor import capacity, leases
from agents_app.executor.capacity import Room
from agents_app.models import Agent
from runs_app.models import Run, Status
from thrice.core import processes
from thrice.core.queue import wake

_BUSY = "It is waiting for its turn, since earlier runs fill the worker."
_BEHIND = "It is waiting for its turn, behind runs that are waiting for {} to answer."
_EXPLAINED_AT_ONCE = 500
# The runs that this worker has gone for since its last sweep. Without it, threads that come free together
# would all go for the same run, and one that cannot be claimed would be tried without a break.
_asked: set[int] = set()
_asking = threading.Lock()


def sweep() -> None:
    _asked.clear()
    rooms = _rooms()
    _start(rooms, settings.THRICE_CONCURRENCY)
    full = {agent: room.stalled_on for agent, room in rooms.items() if not room.runs}
    for callee in set(full.values()):
        _explain([agent for agent in full if full[agent] == callee], callee)
    processes.report_hanging(capacity.hanging({callee for callee in full.values() if callee}))


def refill() -> None:
    """Called when a run has left its thread, so that a backlog need not wait for the next sweep."""
    if not processes.stopping.is_set():
        _start(_rooms(), 1)


def _rooms() -> dict[int, Room]:
    """For each agent that has a run waiting."""
    waiting = Agent.objects.filter(pk__in=pauses.due().values("agent"))
    found = waiting.values_list("pk", "provider__name", "provider__max_concurrent")
    return {agent[0]: capacity.room_for(*agent) for agent in found}


def _start(rooms: Mapping[int, Room], most: int) -> None:
    """The agent with the fewest runs here goes first, so that no backlog stands in front of another agent."""
    # Runs that are about to be claimed will use up room too.
    in_line = leases.in_line.copy()
    left = +Counter({agent: room.runs - len(in_line) for agent, room in rooms.items()})
    if not left:
        return
    in_hand = [When(agent=agent, then=runs) for agent, runs in capacity.in_hand().items() if agent in left]
    # By exclusion, or the database might read all that these agents ever ran instead of the queue.
    wanted = leases.due().exclude(agent__in=rooms.keys() - left.keys()).exclude(pk__in=_asked | in_line)
    ordered = wanted.alias(here=Case(*in_hand, default=0)).order_by(*["here"] * bool(in_hand), "due_at", "pk")
    chosen: list[int] = []
    candidates = list(ordered.values_list("pk", "agent")[: settings.THRICE_CONCURRENCY])
    with _asking:
        for run_id, agent in candidates:
            if len(chosen) < most and left[agent] > 0 and run_id not in _asked:
                left[agent] -= 1
                chosen.append(run_id)
        _asked.update(chosen)
    for run_id in chosen:
        wake("agents.execute", run_id)


def _explain(agents: list[int], callee: str | None) -> None:
    """A reason only ever gets more exact, so that workers do not keep writing over each other."""
    waiting = pauses.due().filter(due_at__lte=Now() - timedelta(seconds=1), agent__in=agents)
    unexplained = waiting.filter(run__reason__in=["", _BUSY] if callee else [""]).values_list("pk", flat=True)
    if found := list(unexplained[:_EXPLAINED_AT_ONCE]):
        with transaction.atomic():
            queued = Run.everything.filter(pk__in=found, status=Status.QUEUED)
            free = list(queued.select_for_update(skip_locked=True, no_key=True).values_list("pk", flat=True))
            queued.filter(pk__in=free).update(reason=_BEHIND.format(callee) if callee else _BUSY)
