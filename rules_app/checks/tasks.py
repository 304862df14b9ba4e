from rules_app.checks import backfill, services
from rules_app.models import Backfill, Unchecked
from thrice.core import locks, processes
from thrice.core.queue import every


@every(5, "rules.check")
def check_reported_runs() -> None:
    """One worker does it at a time. Side by side they would all take the same runs."""
    pending = Unchecked.objects.exists() or Backfill.objects.exists()
    while pending:
        with locks.kept_alive(backfill.LOCK) as held:
            if not held:
                return
            services.check_waiting()
            # Between batches, the runs that have just happened go first.
            while not processes.stopping.is_set() and backfill.advance():
                services.check_waiting()
        # The message for a run that came just now may have found the lock still held.
        pending = services.due().exists()
