"""Declares background tasks and wakes workers for them. A message only hands a job to its task's lane.

The embedded queue is a kombu transport over a table, so that one machine needs no broker.
"""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import wraps
from queue import Empty
from typing import Any, TypeVar

from celery import current_app, shared_task
from django.conf import settings
from django.db import InterfaceError, OperationalError, close_old_connections, transaction
from kombu.transport import virtual
from kombu.utils import json

from thrice.core import processes, set_aside
from thrice.core.lanes import Lane
from thrice.core.models import Loop, QueueMessage

logger = logging.getLogger(__name__)
Work = TypeVar("Work", bound=Callable[..., None])
# How long a caller waits for a broker, and for how long nothing is then sent to one that did not answer.
_WAIT_SECONDS = 1
_SKIP_SECONDS = 5
_stalled: tuple[threading.Thread, float] | None = None
_lanes: dict[str, Lane] = {}
_in_worker = False
# Each thread's attributes are the tasks without arguments that its transaction has yet to send.
_unsent = threading.local()


def task(name: str, threads: int, group: Callable[..., Hashable] | None = None) -> Callable[[Work], Work]:
    """Declares a task, with a `Lane` of its own in each worker."""

    def declare(work: Work) -> Work:
        _lanes[name] = Lane(work, threads, group)

        @shared_task(name=name)
        def offer(*arguments: Any) -> None:
            try:
                _lanes[name].offer(*arguments)
            finally:
                # `group` may have taken a connection from the pool.
                close_old_connections()

        return work

    return declare


def every(seconds: float, name: str, threads: int = 1) -> Callable[[Work], Work]:
    """Declares a task that beat sends. Its messages expire, so they do not pile up while workers are down."""
    entry = {"task": name, "schedule": seconds, "options": {"expires": max(60, seconds)}}
    current_app.conf.beat_schedule[name] = entry

    def declare(work: Work) -> Work:
        @wraps(work)
        def tick() -> None:
            """What no loop has put down to a row is shown under the task's name, until a tick succeeds."""
            with set_aside.on_error(Loop.TASKS, None, name):
                work()

        task(name, threads)(tick)
        return work

    return declare


def wake(name: str, *arguments: Any) -> None:
    """Sends a task once the transaction commits. Sweepers find the work anyway if the message is lost.

    A worker needs no message to wake itself. A transaction sends a task without arguments only once.
    """
    here = _in_worker and not processes.stopping.is_set()

    def send() -> None:
        try:
            if here:
                _lanes[name].offer(*arguments)
            else:
                current_app.send_task(name, arguments)
        except Exception as error:
            logger.warning("Could not wake a worker for %s; it will be swept up: %s", name, error)

    quick = here or settings.CELERY_BROKER_URL.startswith("embedded:")

    def committed() -> None:
        if not (arguments or vars(_unsent).pop(name, False)):
            return
        if quick:
            send()
        else:
            _without_hanging(send)

    if not arguments:
        setattr(_unsent, name, True)
    transaction.on_commit(committed)


def backed_up(name: str) -> list[Hashable]:
    """The groups for which this worker has more of that task than it can start."""
    return _lanes[name].backed_up() if _in_worker else []


@contextmanager
def working() -> Iterator[None]:
    """Makes this process a worker. On leaving, it waits for the jobs that have begun."""
    global _in_worker
    current_app.loader.import_default_modules()
    _in_worker = True
    try:
        yield
    finally:
        processes.stop()
        for lane in _lanes.values():
            lane.join()


def _without_hanging(send: Callable[[], None]) -> None:
    """A broker can fall silent at any point of its protocol, and not every point has a time-out."""
    global _stalled
    if _stalled and _stalled[0].is_alive() and time.monotonic() < _stalled[1]:
        return
    sender = threading.Thread(target=send, daemon=True)
    sender.start()
    sender.join(_WAIT_SECONDS)
    if sender.is_alive():
        logger.warning("The broker is slow to answer. Work that it misses will be swept up.")
        _stalled = sender, time.monotonic() + _SKIP_SECONDS


class Channel(virtual.Channel):  # type: ignore[misc]
    # At shutdown kombu would put unfinished messages back, or dump them to a file if it cannot. Sweepers
    # find their work without them.
    do_restore = False

    def _put(self, queue: str, message: dict[str, Any], **_: Any) -> None:
        with transaction.atomic():
            QueueMessage.objects.create(queue=queue, payload=json.dumps(message))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        # Reading first keeps an idle worker off the write lock. Deleting the row is the claim.
        while oldest := QueueMessage.objects.filter(queue=queue).order_by("id").first():
            if QueueMessage.objects.filter(pk=oldest.pk).delete()[0]:
                return json.loads(oldest.payload)
        raise Empty

    def _size(self, queue: str) -> int:
        return QueueMessage.objects.filter(queue=queue).count()

    def _purge(self, queue: str) -> int:
        return QueueMessage.objects.filter(queue=queue).delete()[0]


class Transport(virtual.Transport):  # type: ignore[misc]
    Channel = Channel
    driver_type = "sql"
    driver_name = "django"
    connection_errors = (*virtual.Transport.connection_errors, OperationalError, InterfaceError)

    def establish_connection(self) -> Any:
        if not transaction.get_connection().in_atomic_block:
            close_old_connections()
        return super().establish_connection()

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:
        # Celery asks for two seconds, but acknowledges messages and notices a shutdown only between waits.
        super().drain_events(connection, timeout and min(timeout, self.polling_interval))
