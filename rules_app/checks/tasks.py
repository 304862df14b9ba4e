from rules_app.checks import services
from thrice.core.queue import every


@every(5, "rules.check")
def check_reported_runs() -> None:
    services.check_waiting()
