"""The embedded queue: a kombu transport over a table, so that one machine needs no broker."""

import logging
import threading
import time
from collections.abc import Callable
from queue import Empty
from typing import Any, cast

from celery import current_app, shared_task
from django.conf import settings
from django.db import InterfaceError, OperationalError, close_old_connections, transaction
from kombu.transport import virtual
from kombu.utils import json

from thrice.core.models import QueueMessage

logger = logging.getLogger(__name__)
# How long a caller waits for a broker, and for how long nothing is then sent to one that did not answer.
_WAIT_SECONDS = 1
_SKIP_SECONDS = 5
_stalled: tuple[threading.Thread, float] | None = None


def wake(task: str, *arguments: Any) -> None:
    """Sends a task once the transaction commits. Sweepers find the work anyway if the message is lost."""

    def send() -> None:
        try:
            current_app.send_task(task, arguments)
        except Exception as error:
            logger.warning("Could not wake a worker for %s; it will be swept up: %s", task, error)

    embedded = settings.CELERY_BROKER_URL.startswith("embedded:")
    transaction.on_commit(send if embedded else lambda: _without_hanging(send))


def every(seconds: float, task: str) -> Callable[[Callable[[], None]], Callable[[], None]]:
    """Declares a task that beat sends. Its messages expire, so they do not pile up while workers are down."""
    entry = {"task": task, "schedule": seconds, "options": {"expires": max(60, seconds)}}
    current_app.conf.beat_schedule[task] = entry
    return cast("Callable[[Callable[[], None]], Callable[[], None]]", shared_task(name=task))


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
        # Celery asks for two seconds, but acknowledges finished tasks and notices a shutdown only between
        # these waits. Until a task is acknowledged, its thread gets no new one.
        super().drain_events(connection, timeout and min(timeout, self.polling_interval))
