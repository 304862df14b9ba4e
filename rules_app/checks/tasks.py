from rules_app.checks import services
from rules_app.models import Unchecked
from thrice.core import locks
from thrice.core.queue import every


@every(5, "rules.check")
def check_reported_runs() -> None:
    """One worker does it at a time. Side by side they would all take the same runs."""
    pending = Unchecked.objects.exists()
    while pending:
        with locks.kept_alive("checking") as held:
            if not held:
                return
            services.check_waiting()
        # The message for a run that came just now may have found the lock still held.
        pending = services.due().exists()
