"""Which workers and beats are alive, and the background threads that keep saying so."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from datetime import datetime, timedelta

from django.db import close_old_connections, connection, connections, transaction
from django.db.models import Count, QuerySet
from django.db.models.functions import Now

from thrice.core import clock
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
    facts = {"kind": kind, "started_at": clock.now(), "seen_at": Now()}

    @transaction.atomic
    def pulse() -> None:
        nonlocal new_until
        Process.objects.update_or_create(name=this_process(), defaults=facts)
        if time.monotonic() < new_until and _replace_one(kind):
            new_until = 0

    repeat(PULSE_SECONDS, pulse)


def sign_off() -> None:
    Process.objects.filter(name=this_process()).delete()


def alive() -> dict[str, int]:
    recent = Process.objects.filter(seen_at__gt=Now() - _SILENCE)
    return dict(recent.values_list("kind").annotate(Count("name")))


def was_running(kind: str, moment: datetime) -> bool:
    """As far as the records tell. A process that has signed off leaves none."""
    spans = list(Process.objects.filter(kind=kind).values_list("started_at", "seen_at"))
    # If none has started since, one that was silent then was only cut off from the database.
    none_since = bool(spans) and all(started <= moment for started, _ in spans)
    return none_since or any(started <= moment <= seen for started, seen in spans)


def report_hanging(callees: list[str]) -> None:
    own = Process.objects.filter(name=this_process())
    if own.values_list("hanging", flat=True).first() not in (None, callees):
        with transaction.atomic():
            own.update(hanging=callees)


def hanging() -> set[str]:
    """What the living workers get no answer from."""
    recent = Process.objects.filter(seen_at__gt=Now() - _SILENCE)
    return {callee for callees in recent.values_list("hanging", flat=True) for callee in callees}


def dead() -> QuerySet[Process]:
    """Those that fell silent without signing off."""
    return Process.objects.filter(seen_at__lte=Now() - _SILENCE)


def _replace_one(kind: str) -> bool:
    latest = dead().filter(kind=kind).order_by("seen_at").last()
    return bool(latest and latest.delete()[0])
