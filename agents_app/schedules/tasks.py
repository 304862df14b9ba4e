from agents_app.schedules import firings
from thrice.core.queue import every


@every(5, "schedules.tick")
def tick() -> None:
    firings.tick()
