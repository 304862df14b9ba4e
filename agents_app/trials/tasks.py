from agents_app.trials import services
from agents_app.trials.replay import services as replays
from thrice.core.queue import every


# A trial whose judge hangs keeps one thread, and the others pass it by.
@every(2, "agents.trials", threads=4)
def conclude_trials() -> None:
    services.conclude_finished()


@every(2, replays.TASK, threads=4)
def replay() -> None:
    replays.replay_waiting()
