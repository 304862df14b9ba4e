from agents_app.heartbeat import bad_rows
from thrice.core.queue import every


@every(60, "heartbeat.tidy_set_aside")
def tidy_set_aside() -> None:
    bad_rows.tidy()
