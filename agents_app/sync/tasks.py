from agents_app.sync import services
from thrice.core.queue import every


@every(15, "sync.tick")
def tick() -> None:
    services.sync_due()
