"""The right to work on a run: claimed by one worker, kept by a heartbeat, and checked by every write."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F, Max, Q, QuerySet
from django.db.models.functions import Greatest, Now

from agents_app.agents import pauses
from agents_app.executor import capacity, sql
from agents_app.models import Execution
from runs_app.models import Run, Status
from thrice.core import logs, processes
from thrice.core.processes import this_process

logger = logging.getLogger(__name__)
_held: dict["Lease", capacity.Seat] = {}
_claiming = threading.Lock()
# The runs whose threads are in line for that lock.
in_line: set[int] = set()
# A run whose worker died this often at the same step may be the cause. A worker takes one such run at a
# time, so that the runs which merely shared its worker get past their step while it goes on dying.
SUSPECT_AT = 2
# The last try has a worker to itself, so that it is not blamed for a newcomer that kills the worker too.
GIVE_UP_AT = 5
# How many leases it waits for an idle worker. After that it joins a busy one, which takes nothing further.
_LEASES_TO_WAIT = 10


class LeaseLost(Exception):
    """The run was cancelled or has passed to another worker."""


@dataclass(frozen=True)
class Lease:
    run_id: int
    fence: int

    @contextmanager
    def writing(self, **changes: Any) -> Iterator[None]:
        """A transaction that begins only if the lease still holds. `changes` go to the execution."""
        with transaction.atomic():
            if "lease_until" in changes:
                held = bool(self._live().update(**changes))
            else:
                held = sql.renew_lease(self.run_id, self.fence, settings.THRICE_LEASE_SECONDS, **changes)
            if not held:
                raise LeaseLost
            yield

    def check(self) -> None:
        if not self._live().exists():
            raise LeaseLost

    def _live(self) -> QuerySet[Execution]:
        return Execution.objects.filter(pk=self.run_id, fence=self.fence, lease_until__gt=Now())


def due() -> QuerySet[Execution]:
    """What this worker may take beside the runs it holds. It joins no table, so a claim locks one row."""
    here = Execution.objects.filter(worker=this_process(), lease_until__gt=Now())
    # Claiming a run adds one to `strikes`, so one that was a suspect has more than `SUSPECT_AT` by now.
    worst = here.aggregate(worst=Max("strikes"))["worst"]
    if worst is None:
        return pauses.due()
    if worst >= GIVE_UP_AT:
        return Execution.objects.none()
    if worst > SUSPECT_AT:
        return pauses.due().filter(strikes__lt=SUSPECT_AT)
    long_ago = Now() - _LEASES_TO_WAIT * _length()
    return pauses.due().filter(Q(strikes__lt=GIVE_UP_AT - 1) | Q(due_at__lte=long_ago))


@contextmanager
def claim(run_id: int) -> Iterator[Lease | None]:
    """Yields None if the run is not there for the taking, or if this worker has no room for it."""
    if run_id in in_line:
        yield None
        return
    with ExitStack() as holding:
        in_line.add(run_id)
        try:
            with _claiming:
                # Reading first keeps a duplicate message off the write lock.
                agent = _agent_with_room(run_id)
                if lease := _take(run_id) if agent else None:
                    holding.enter_context(_holding(lease, capacity.Seat(agent)))
        finally:
            in_line.discard(run_id)
        yield lease


def notice_losses() -> None:
    """Marks the runs that were cancelled or taken away in the middle of a call, which ends the call."""
    if calling := {lease: seat for lease, seat in _held.copy().items() if seat.call}:
        live = Execution.objects.filter(pk__in=[lease.run_id for lease in calling], lease_until__gt=Now())
        for lease in calling.keys() - {Lease(*each) for each in live.values_list("pk", "fence")}:
            calling[lease].lost = True


def heartbeat() -> None:
    """A locked row is passed over: waiting for it would let all the other leases run out."""
    if held := _held.copy():
        with transaction.atomic():
            live = Execution.objects.filter(pk__in=[lease.run_id for lease in held], lease_until__gt=Now())
            free = live.select_for_update(skip_locked=True).values_list("pk", "fence")
            live.filter(pk__in=[pk for pk, fence in free if Lease(pk, fence) in held]).update(
                lease_until=Greatest("lease_until", Now() + _length())
            )


@contextmanager
def prolonged(seconds: float) -> Iterator[None]:
    """Keeps runs with their workers while nobody can write, and so renew, for up to that long."""
    live = Execution.objects.filter(lease_until__gt=Now())
    with transaction.atomic():
        live.update(lease_until=Now() + (_length() + timedelta(seconds=seconds)))
    try:
        yield
    finally:
        with transaction.atomic():
            live.filter(lease_until__gt=Now() + _length()).update(lease_until=Now() + _length())


def _agent_with_room(run_id: int) -> int:
    """The run's agent, or 0."""
    fields = ("agent", "agent__provider__name", "agent__provider__max_concurrent")
    found = pauses.due().filter(pk=run_id).values_list(*fields).first()
    return found[0] if found and capacity.room_for(*found).runs and not processes.stopping.is_set() else 0


@contextmanager
def _holding(lease: Lease, seat: capacity.Seat) -> Iterator[None]:
    _held[lease] = seat
    try:
        with capacity.seated(seat), logs.about_run(lease.run_id):
            logger.info("Took the run up")
            yield
            logger.info("Let the run go")
    finally:
        del _held[lease]


def _take(run_id: int) -> Lease | None:
    wanted = due().filter(pk=run_id).values_list("fence", flat=True)
    with transaction.atomic():
        # A locked row is being taken by another worker, or cancelled. Should that fail, a sweep finds it.
        for fence in wanted.select_for_update(skip_locked=True):
            lease = {"worker": this_process(), "fence": fence + 1, "lease_until": Now() + _length()}
            Execution.objects.filter(pk=run_id).update(due_at=None, strikes=F("strikes") + 1, **lease)
            Run.everything.filter(pk=run_id).update(status=Status.RUNNING, reason="")
            return Lease(run_id, fence + 1)
    return None


def _length() -> timedelta:
    return timedelta(seconds=settings.THRICE_LEASE_SECONDS)
