"""What follows from a run's end. All of it is written in the transaction that ends the run.

The end and its webhook are stored together or not at all. A failure in anything else is logged, and
does not keep the run from ending. A database outage undoes the whole end, which is then tried again.
"""

from collections.abc import Callable

from django.db import transaction

from agents_app.heartbeat import reports
from agents_app.memory import notes
from agents_app.models import StageRun, Turn
from agents_app.notifications import webhooks
from runs_app.models import PANEL_TAG, Run, Status
from thrice.core import faults
from thrice.core.queue import wake


def ended(run: Run) -> None:
    """Call it once the run's last state is saved. Nothing here calls the network or locks another run."""
    if run.in_trial or _hide_if_quiet(run):
        return
    webhooks.prepare(run)
    # If this fails, the sweepers find the decision or the pipeline within seconds.
    _try(_wake_waiting_work, run)
    if not _try(reports.take_in, run):
        _try(reports.take_in_later, run)
    # If this fails, the agent's daily notes lack one line about a run that is on record anyway.
    _try(notes.run_ended, run)


def _hide_if_quiet(run: Run) -> bool:
    """Hides a heartbeat that found all well. If that fails, it is listed and announced like any other run."""
    if run.status == Status.UNSCORED:
        with faults.contained(f"Looking at the end of run {run.pk}"), transaction.atomic():
            if reports.is_quiet(run, run.output):
                reason = "This heartbeat found all well, so it is not judged, listed or counted."
                Run.everything.filter(pk=run.pk).update(source=Run.Source.QUIET, reason=reason)
                return True
    return False


def _wake_waiting_work(run: Run) -> None:
    if PANEL_TAG in run.tags:
        turns = Turn.objects.filter(run=run, state=Turn.State.OPEN)
        for decision in turns.values_list("round__decision", flat=True):
            wake("panels.advance", decision)
    for pipeline_run in StageRun.objects.filter(run=run).values_list("pipeline_run", flat=True):
        wake("pipelines.advance", pipeline_run)


def _try(write: Callable[[Run], None], run: Run) -> bool:
    """Says whether the write worked. One that did not is logged and rolled back."""
    with faults.contained(f"Telling of the end of run {run.pk}"), transaction.atomic():
        write(run)
        return True
    return False
