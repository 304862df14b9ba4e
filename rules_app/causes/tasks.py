from rules_app.causes import services
from thrice.core.queue import every


@every(30, "rules.gather_causes")
def gather_causes() -> None:
    services.gather_later_runs()
