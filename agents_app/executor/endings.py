"""What follows from a run's end. It is written in the transaction that ends the run, so no end is missed."""

from django.db import transaction

from agents_app.heartbeat import reports
from agents_app.memory import notes
from agents_app.models import StageRun
from agents_app.notifications import webhooks
from agents_app.panels import selectors as panel_selectors
from runs_app.models import Run, Status
from thrice.core import faults
from thrice.core.queue import wake


def ended(run: Run) -> None:
    """Call it once the run's last state is saved. Nothing here calls the network or locks another run."""
    if run.status == Status.UNSCORED and reports.is_quiet(run, run.output):
        reason = "This heartbeat found all well, so it is not judged, listed or counted."
        Run.everything.filter(pk=run.pk).update(source=Run.Source.QUIET, reason=reason)
    elif not run.in_trial:
        webhooks.prepare(run)
        for decision in (
            panel_selectors.open_turns().filter(run=run).values_list("round__decision", flat=True)
        ):
            wake("panels.advance", decision)
        for pipeline_run in StageRun.objects.filter(run=run).values_list("pipeline_run", flat=True):
            wake("pipelines.advance", pipeline_run)
        for write in (reports.take_in, notes.run_ended):
            with faults.contained(f"Telling of the end of run {run.pk}"), transaction.atomic():
                write(run)
