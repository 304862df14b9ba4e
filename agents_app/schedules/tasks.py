from agents_app.heartbeat import reports
from agents_app.schedules import firings
from thrice.core.queue import every


@every(5, "schedules.tick")
def tick() -> None:
    firings.tick()


@every(60, "schedules.pending_reports")
def take_in_pending_reports() -> None:
    reports.take_in_pending()
