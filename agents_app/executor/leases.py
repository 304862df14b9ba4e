"""The right to work on a run: claimed by one worker, kept by a heartbeat, and checked by every write."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, Q, QuerySet
from django.db.models.functions import Now

from agents_app.agents import pauses
from agents_app.models import Execution
from runs_app.models import Run, Status
from thrice.core import logs, processes
from thrice.core.processes import this_process
from thrice.core.statements import Prepared, prepared_update, set_fields

logger = logging.getLogger(__name__)
# Set when the worker is shutting down: runs go back to the queue after their current step.
stopping = processes.stopping
_held: set["Lease"] = set()
_claiming = threading.Lock()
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
            if not _renew(self.run_id, self.fence, _length(), *changes.items()):
                raise LeaseLost
            yield

    def check(self) -> None:
        if not _live(self.run_id, self.fence).exists():
            raise LeaseLost


def _live(run_id: int, fence: int) -> QuerySet[Execution]:
    return Execution.objects.filter(pk=run_id, fence=fence, lease_until__gt=Now())


@prepared_update
def _renew(run_id: int, fence: int, length: timedelta, *changes: Any) -> tuple[QuerySet[Execution], Any]:
    return _live(run_id, fence), {"lease_until": Now() + length} | dict(changes)


def due() -> QuerySet[Execution]:
    """What this worker may take. It joins no table, so that a claim locks the execution alone."""
    return _due(this_process(), _length())


def _due(worker: str, length: timedelta) -> QuerySet[Execution]:
    here = Execution.objects.filter(worker=worker, lease_until__gt=Now())
    long_ago = Now() - _LEASES_TO_WAIT * length
    return pauses.due().filter(
        ~Exists(here.filter(strikes__gte=GIVE_UP_AT)),
        Q(strikes__lt=SUSPECT_AT) | ~Exists(here.filter(strikes__gt=SUSPECT_AT)),
        Q(strikes__lt=GIVE_UP_AT - 1) | ~Exists(here) | Q(due_at__lte=long_ago),
    )


def overdue(seconds: float, most: int) -> list[int]:
    """What has been due for that long, oldest first."""
    found = _overdue.all(this_process(), _length(), timedelta(seconds=seconds), range(most)) if most else []
    return [execution.pk for execution in found]


@Prepared
def _overdue(worker: str, length: timedelta, since: timedelta, places: range) -> QuerySet[Execution]:
    return _due(worker, length).filter(due_at__lte=Now() - since).order_by("due_at").only("pk")[: len(places)]


@Prepared
def _wanted(run_id: int, worker: str, length: timedelta) -> QuerySet[Execution]:
    return _due(worker, length).filter(pk=run_id)


@Prepared
def _free(run_id: int, worker: str, length: timedelta) -> QuerySet[Execution]:
    """A locked row is being taken by another worker, or cancelled. If in vain, it is swept up."""
    return _due(worker, length).filter(pk=run_id).select_for_update(skip_locked=True).only("fence")


@prepared_update
def _grant(run_id: int, worker: str, length: timedelta) -> tuple[QuerySet[Execution], Any]:
    lease = {"due_at": None, "lease_until": Now() + length, "worker": worker}
    return Execution.objects.filter(pk=run_id), lease | {"fence": F("fence") + 1, "strikes": F("strikes") + 1}


@contextmanager
def claim(run_id: int) -> Iterator[Lease | None]:
    """Yields None if the run is not there for the taking, as when a message arrives twice."""
    with _claiming:
        # Reading first keeps a duplicate message off the write lock.
        wanted = not stopping.is_set() and _wanted.exists(run_id, this_process(), _length())
        lease = _take(run_id) if wanted else None
    if lease is None:
        yield None
        return
    _held.add(lease)
    try:
        with logs.about_run(run_id):
            logger.info("Took the run up")
            yield lease
            logger.info("Let the run go")
    finally:
        _held.discard(lease)


def in_hand() -> int:
    return len(_held)


def heartbeat() -> None:
    """A locked row is passed over: waiting for it would let all the other leases run out."""
    if held := _held.copy():
        with transaction.atomic():
            live = Execution.objects.filter(pk__in=[lease.run_id for lease in held], lease_until__gt=Now())
            free = live.select_for_update(skip_locked=True).values_list("pk", "fence")
            live.filter(pk__in=[pk for pk, fence in free if Lease(pk, fence) in held]).update(
                lease_until=Now() + _length()
            )


@transaction.atomic
def _take(run_id: int) -> Lease | None:
    if not (free := _free.all(run_id, this_process(), _length())):
        return None
    _grant(run_id, this_process(), _length())
    set_fields(Run, run_id, {"status": Status.RUNNING, "reason": ""})
    return Lease(run_id, free[0].fence + 1)


def _length() -> timedelta:
    return timedelta(seconds=settings.THRICE_LEASE_SECONDS)
