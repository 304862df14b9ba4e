"""Each kind of background work has a lane: threads that no other kind can take."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Hashable
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from django.db import close_old_connections, connection

from thrice.core import outbound, processes

logger = logging.getLogger(__name__)
# For each group. What is dropped beyond this, a later sweep finds in the database.
MOST_WAITING = 200
# A thread keeps its memory and its SQLite connection, so it waits only so long for another job.
_IDLE_SECONDS = 20
# The latest to come free is taken first, so that those which are not needed run out of time.
_idle: list[SimpleQueue[Callable[[], None]]] = []


def share(most: int, left: int) -> int:
    """How many threads one user may hold, of those that the others have `left`.

    Half, so that however much work hangs on one thing, as much room remains for the next.
    """
    return min(most, (left + 1) // 2)


class Lane:
    """Calls `work` on up to `threads` threads. Equal jobs that wait are one job, so nothing piles up.

    `group` names what a job may hang on, such as an address. One group holds a quarter of the lane at most.
    """

    def __init__(
        self, work: Callable[..., object], threads: int = 1, group: Callable[..., Hashable] | None = None
    ) -> None:
        self._work, self._threads, self._group = work, threads, group
        self._running: Counter[Hashable] = Counter()
        # Each group's jobs, in order of arrival.
        self._waiting: dict[Hashable, dict[tuple[Any, ...], None]] = {}
        self._changed = threading.Condition()

    def offer(self, *arguments: Any) -> None:
        """Returns at once."""
        group = self._group(*arguments) if self._group else None
        with self._changed:
            if len(waiting := self._waiting.setdefault(group, {})) < MOST_WAITING:
                waiting[arguments] = None
            self._start_what_fits()

    def backed_up(self) -> list[Hashable]:
        """The groups that already have jobs waiting."""
        with self._changed:
            return list(self._waiting)

    def join(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._running)

    def _start_what_fits(self) -> None:
        for group in sorted(self._waiting, key=self._running.__getitem__):
            waiting = self._waiting[group]
            while waiting and self._has_room(group) and not processes.stopping.is_set():
                arguments = next(iter(waiting))
                _start(partial(self._do, group, arguments))
                self._running[group] += 1
                del waiting[arguments]
            if not waiting:
                del self._waiting[group]

    def _has_room(self, group: Hashable) -> bool:
        own = self._running[group]
        left = self._threads - self._running.total() + own
        return own < (share(self._threads // 4, left) if self._group else left)

    def _do(self, group: Hashable, arguments: tuple[Any, ...]) -> None:
        try:
            try:
                with outbound.interrupted_when(processes.out_of_time):
                    self._work(*arguments)
            finally:
                close_old_connections()
        except outbound.Interrupted:
            pass
        except Exception:
            logger.exception("The background job %s failed", self._work.__name__)
        finally:
            with self._changed:
                self._running -= Counter([group])
                self._start_what_fits()
                self._changed.notify_all()


def _start(job: Callable[[], None]) -> None:
    try:
        _idle.pop().put(job)
    except IndexError:
        threading.Thread(target=_serve, args=[job], daemon=True).start()


def _serve(job: Callable[[], None]) -> None:
    inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
    while True:
        job()
        _idle.append(inbox)
        try:
            job = inbox.get(timeout=_IDLE_SECONDS)
        except Empty:
            try:
                _idle.remove(inbox)
                break
            except ValueError:
                # It has just been taken.
                job = inbox.get()
    connection.close()
