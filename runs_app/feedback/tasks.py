from runs_app.feedback import services
from thrice.core.queue import every


@every(60, "runs.sweep_feedback")
def sweep_feedback() -> None:
    services.sweep()
