from agents_app.trials import services
from thrice.core.queue import every


# A trial whose judge hangs keeps one thread, and the others pass it by.
@every(2, "agents.trials", threads=4)
def conclude_trials() -> None:
    services.conclude_finished()
