from rules_app.checks import services
from rules_app.models import Unchecked
from thrice.core import locks
from thrice.core.queue import every


@every(5, "rules.check")
def check_reported_runs() -> None:
    """Every report wakes this. Side by side they would all take the same runs, and use up the connections."""
    if Unchecked.objects.exists():
        with locks.kept_alive("checking") as held:
            if held:
                services.check_waiting()
