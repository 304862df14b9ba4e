"""Which workers and beats are alive, and the background threads that keep saying so."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from django.db import close_old_connections, connection, connections, transaction
from django.db.models import Count, QuerySet
from django.db.models.functions import Now

from thrice.core.models import Process

logger = logging.getLogger(__name__)
PULSE_SECONDS = 10
_SILENCE = timedelta(seconds=3 * PULSE_SECONDS)
# Set when this worker is shutting down, so that long work stops at its next step.
stopping = threading.Event()
# How long the calls that are under way then have to finish. It is within the time that `thrice up` allows.
LAST_SECONDS = 2
_stopped_at = 0.0


def stop() -> None:
    global _stopped_at
    if not stopping.is_set():
        _stopped_at = time.monotonic()
        stopping.set()


def out_of_time() -> bool:
    return stopping.is_set() and time.monotonic() >= _stopped_at + LAST_SECONDS


def this_process() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def repeat(seconds: float, job: Callable[[], object]) -> None:
    """Runs a job now and at every interval on its own thread, so that a full task pool cannot delay it."""

    def loop() -> None:
        while True:
            try:
                try:
                    job()
                finally:
                    close_old_connections()
            except Exception:
                logger.exception("A background job failed and will be tried again")
            threading.Event().wait(seconds)

    threading.Thread(target=loop, daemon=True).start()


def limit_idle_transactions(seconds: int) -> None:
    """Has PostgreSQL roll back for this process if it freezes or is cut off, so that its locks are freed."""
    if connection.vendor == "postgresql":
        type(connections[connection.alias]).most_idle_seconds = seconds  # type: ignore[attr-defined]


def announce(kind: str) -> None:
    """Keeps recording that this process is alive.

    While it is new it also removes one dead process of its kind, so that a restart is not reported as a loss.
    """
    new_until = time.monotonic() + 2 * _SILENCE.total_seconds()

    @transaction.atomic
    def pulse() -> None:
        nonlocal new_until
        Process.objects.update_or_create(name=this_process(), defaults={"kind": kind, "seen_at": Now()})
        if time.monotonic() < new_until and _replace_one(kind):
            new_until = 0

    repeat(PULSE_SECONDS, pulse)


def sign_off() -> None:
    Process.objects.filter(name=this_process()).delete()


def alive() -> dict[str, int]:
    recent = Process.objects.filter(seen_at__gt=Now() - _SILENCE)
    return dict(recent.values_list("kind").annotate(Count("name")))


def dead() -> QuerySet[Process]:
    """Those that fell silent without signing off."""
    return Process.objects.filter(seen_at__lte=Now() - _SILENCE)


def _replace_one(kind: str) -> bool:
    latest = dead().filter(kind=kind).order_by("seen_at").last()
    return bool(latest and latest.delete()[0])
