"""Tells other subjects that a run has ended, in the transaction that ends it, so that no end is missed.

A listener writes to the database and may `wake` a task. It makes no network call, and locks no other run.
It hears again of a run that is resumed and ends again, and never of a trial's or a quiet heartbeat's.
One that fails is undone and logged, since the run would otherwise never end.
"""

from collections.abc import Callable

from django.db import transaction

from agents_app import announcements
from runs_app.models import Run, Status
from thrice.core import faults
from thrice.core.listeners import Listeners

Listener = Callable[[Run], None]
on_end = Listeners[Run]([announcements.prepare])
# Whether this answer of this run is a heartbeat's "all is well". The heartbeat sets it.
is_quiet: Callable[[Run, str], bool] = lambda run, answer: False  # noqa: E731


def ended(run: Run) -> None:
    """Call it once the run's last state is saved."""
    if run.status == Status.UNSCORED and is_quiet(run, run.output):
        reason = "This heartbeat found all well, so it is not judged, listed or counted."
        Run.everything.filter(pk=run.pk).update(source=Run.Source.QUIET, reason=reason)
    elif not run.in_trial:
        for listener in on_end:
            with faults.contained(f"Telling of the end of run {run.pk}"), transaction.atomic():
                listener(run)
