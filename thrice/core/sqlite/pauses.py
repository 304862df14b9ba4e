"""SQLite keeps no queue of waiting processes. One that writes without a break shuts all the others out."""

import time

from django.db import connection

_WRITING_SECONDS = 0.5
# A waiting process tries again every 0.1 s, so it could miss a shorter pause.
_PAUSE_SECONDS = 0.11


class Pauses:
    def __init__(self) -> None:
        self._last = time.monotonic()

    def give_way(self) -> None:
        """Call it between the transactions of a long job."""
        if connection.vendor == "sqlite" and time.monotonic() - self._last > _WRITING_SECONDS:
            time.sleep(_PAUSE_SECONDS)
            self._last = time.monotonic()
