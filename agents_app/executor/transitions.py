"""Moves a run from outside its worker. Raising the fence takes the run from whoever holds it.

Call these in a transaction, after `lock`. The execution is always locked before its run.
"""

from collections.abc import Sequence

from django.conf import settings
from django.db.models import F
from django.db.models.functions import Now

from agents_app.executor import endings
from agents_app.models import Execution, Hold
from runs_app.models import Run, Status
from thrice.core import clock
from thrice.core.errors import Conflict
from thrice.core.queue import wake


def lock(run_id: int) -> Run:
    """The run as it is now, which no worker can change until the transaction ends."""
    if not Execution.objects.select_for_update().filter(pk=run_id).values_list("pk"):
        raise Conflict("This run happened elsewhere, so it cannot be controlled from here.")
    return Run.everything.select_for_update(no_key=True).get(pk=run_id)


def lock_all(run_ids: Sequence[int]) -> None:
    list(Execution.objects.select_for_update().filter(pk__in=run_ids).order_by("pk").values_list("pk"))
    list(
        Run.everything.select_for_update(no_key=True).filter(pk__in=run_ids).order_by("pk").values_list("pk")
    )


def requeue(run_id: int, reason: str = "", *, strikes: int = 0) -> None:
    requeue_all([run_id], reason, strikes=strikes)


def requeue_all(run_ids: Sequence[int], reason: str = "", *, strikes: int = 0) -> None:
    Execution.objects.filter(pk__in=run_ids).update(
        due_at=Now(), lease_until=None, fence=F("fence") + 1, strikes=strikes
    )
    Run.everything.filter(pk__in=run_ids).update(
        status=Status.QUEUED,
        reason=reason,
        over_budget=False,
        finished_at=None,
        reviewed_at=None,
        reviewed_by="",
    )
    wake_workers(run_ids)


def wake_workers(run_ids: Sequence[int]) -> None:
    """The sweeper feeds in the rest as there is room, so a batch never stands in front of other work."""
    for run_id in run_ids[: settings.THRICE_CONCURRENCY]:
        wake("agents.execute", run_id)


def end(run_id: int, status: str, reason: str) -> None:
    Execution.objects.filter(pk=run_id).update(due_at=None, lease_until=None, fence=F("fence") + 1, strikes=0)
    Run.everything.filter(pk=run_id).update(status=status, reason=reason, phase="", finished_at=clock.now())
    Hold.objects.filter(run=run_id, state=Hold.State.WAITING).update(state=Hold.State.CANCELLED)
    endings.ended(Run.everything.get(pk=run_id))
