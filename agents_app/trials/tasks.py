from agents_app.trials import services
from thrice.core.queue import every


@every(2, "agents.trials")
def conclude_trials() -> None:
    services.conclude_finished()
