from agents_app.sync import services
from thrice.core.queue import every


# A folder whose disk or git hangs keeps one thread, and the others pass it by.
@every(15, "sync.tick", threads=2)
def tick() -> None:
    services.sync_due()
