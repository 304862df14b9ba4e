"""The web server's threads. A request that waits for its client or for another server is given a stand-in."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from thrice.core.errors import Refusal
from thrice.core.signals import about_to_wait

WORKING = 12
MOST_WAITING = 100


class TooManyWaiting(Refusal):
    status = 503


class Threads:
    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher
        self._serving: set[int] = set()
        self._waiting: set[int] = set()
        self._lock = threading.Lock()
        about_to_wait.connect(self._stand_in)

    @contextmanager
    def serving(self) -> Iterator[None]:
        thread = threading.get_ident()
        self._serving.add(thread)
        try:
            yield
        finally:
            self._serving.remove(thread)
            if thread in self._waiting:
                with self._lock:
                    self._waiting.remove(thread)
                    self._dispatcher.set_thread_count(WORKING + len(self._waiting))

    def _stand_in(self, **_: Any) -> None:
        """The stand-in stays until the request has been answered."""
        thread = threading.get_ident()
        if thread not in self._serving or thread in self._waiting:
            return
        with self._lock:
            if len(self._waiting) >= MOST_WAITING:
                raise TooManyWaiting(
                    f"{MOST_WAITING} downloads or calls to other servers are under way. Try again soon."
                )
            self._waiting.add(thread)
            self._dispatcher.set_thread_count(WORKING + len(self._waiting))
