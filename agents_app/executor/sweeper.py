"""Finds the work that a dead worker or a lost message left. Every worker sweeps, so it cannot be left off."""

from django.conf import settings
from django.db import transaction
from django.db.models.functions import Now

from agents_app.approvals import services as approvals
from agents_app.executor import backlog, leases, transitions
from agents_app.models import Execution, PipelineRun
from agents_app.notifications import webhooks
from agents_app.panels import sweeper as panel_sweeper
from agents_app.pipelines import selectors as pipeline_selectors
from runs_app.models import Run, Status
from thrice.core import lanes, processes, set_aside
from thrice.core.models import Loop
from thrice.core.queue import backed_up, wake

SWEEP_SECONDS = 1


def start() -> None:
    processes.repeat(settings.THRICE_LEASE_SECONDS / 4, leases.heartbeat)
    processes.repeat(SWEEP_SECONDS / 2, leases.notice_losses)
    processes.repeat(SWEEP_SECONDS, sweep)
    processes.repeat(panel_sweeper.SECONDS, panel_sweeper.sweep)


def sweep() -> None:
    _recover_expired()
    approvals.expire_overdue()
    if processes.stopping.is_set():
        return
    backlog.sweep()
    webhooks.wake_due()
    stages = pipeline_selectors.due().exclude(pipeline_run__pipeline__in=backed_up("pipelines.advance"))
    stages = set_aside.skip(Loop.PIPELINES, stages, "pipeline_run", PipelineRun)
    for pk in stages.values_list("pipeline_run", flat=True)[: lanes.MOST_WAITING]:
        wake("pipelines.advance", pk)


def _recover_expired() -> None:
    expired = Execution.objects.filter(lease_until__lte=Now())
    for run_id in set_aside.skip(Loop.RECOVERY, expired, "pk", Run).values_list("pk", flat=True):
        with set_aside.on_error(Loop.RECOVERY, Run, run_id), transaction.atomic():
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
