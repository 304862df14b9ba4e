"""Finds the work that a dead worker or a lost message left. Every worker sweeps, so it cannot be left off."""

import random
from collections import deque

from django.conf import settings
from django.db import transaction
from django.db.models.functions import Now

from agents_app.approvals import services as approvals
from agents_app.executor import leases, transitions
from agents_app.models import Execution
from agents_app.notifications import webhooks
from agents_app.panels import sweeper as panel_sweeper
from agents_app.pipelines import selectors as pipeline_selectors
from runs_app.models import Status
from thrice.core import faults, processes
from thrice.core.queue import wake

SWEEP_SECONDS = 1
# The runs that this worker sent for last, whose messages may still be on their way.
_asked: deque[int] = deque(maxlen=32)


def start() -> None:
    processes.repeat(settings.THRICE_LEASE_SECONDS / 4, leases.heartbeat)
    processes.repeat(SWEEP_SECONDS, sweep)
    processes.repeat(panel_sweeper.SECONDS, panel_sweeper.sweep)


def sweep() -> None:
    _recover_expired()
    approvals.expire_overdue()
    if processes.stopping.is_set():
        return
    # Only as many as this worker has room for, so that a long queue does not breed messages.
    room = max(0, settings.THRICE_CONCURRENCY - leases.in_hand())
    for run_id in leases.overdue(SWEEP_SECONDS, room):
        _asked.append(run_id)
        wake("agents.execute", run_id)
    for pk in webhooks.due().values_list("pk", flat=True)[:room]:
        wake("agents.announce", pk)
    for pk in pipeline_selectors.due().values_list("pipeline_run", flat=True)[:room]:
        wake("pipelines.advance", pk)


def refill() -> None:
    """Called when a run has left its thread, so that a backlog need not wait for the next sweep."""
    if run_id := next_waiting():
        wake("agents.execute", run_id)


def next_waiting() -> int | None:
    # Threads that come free together would otherwise all go for the same run.
    waiting = leases.overdue(SWEEP_SECONDS, 2 * settings.THRICE_CONCURRENCY)
    if unasked := list(set(waiting).difference(_asked.copy())) or waiting:
        _asked.append(run_id := random.choice(unasked))
        return run_id
    return None


def _recover_expired() -> None:
    expired = Execution.objects.filter(lease_until__lte=Now())
    for run_id in expired.values_list("pk", flat=True):
        with faults.contained(f"Recovering run {run_id}"), transaction.atomic():
            # A frozen worker may hold the row, and must not hold up the recovery of other runs.
            execution = expired.select_for_update(skip_locked=True).filter(pk=run_id).first()
            if execution is None:
                continue
            if execution.strikes < leases.GIVE_UP_AT:
                transitions.requeue(run_id, "Its worker stopped answering.", strikes=execution.strikes)
            else:
                reason = (
                    f"Its worker died {leases.GIVE_UP_AT} times running at the same step, "
                    "so Thrice gave up on it."
                )
                transitions.end(run_id, Status.ERRORED, reason)
