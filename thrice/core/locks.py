"""Named locks for background jobs that one worker should do at a time. A dead holder's lock runs out."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import DatabaseError, connection, transaction
from django.db.models import QuerySet, TextField, Value
from django.db.models.functions import Cast, Now

from thrice.core.models import Lock
from thrice.core.statements import execute, prepared_update


@contextmanager
def holding(name: str, seconds: float = 60) -> Iterator[Callable[[], bool] | None]:
    """Yields None if the lock is taken, else a function that renews it and says whether it is still held.

    Renew inside each write's transaction: then a holder that was replaced can write nothing.
    """
    holder, length = secrets.randbits(62), timedelta(seconds=seconds)
    with transaction.atomic():
        Lock.objects.bulk_create([Lock(name=name, until=Now())], ignore_conflicts=True)
        taken = _take(name, holder, length)
    if not taken:
        yield None
        return
    try:
        yield lambda: bool(_renew(name, holder, length))
    finally:
        with transaction.atomic():
            execute("DELETE FROM core_lock WHERE name = %s AND holder = %s", [name, str(holder)])


@prepared_update
def _take(name: str, holder: int, length: timedelta) -> tuple[QuerySet[Lock], dict[str, Any]]:
    free = Lock.objects.filter(name=name, until__lte=Now() + _ROUNDING)
    return free, {"holder": Cast(Value(holder), TextField()), "until": Now() + length}


@prepared_update
def _renew(name: str, holder: int, length: timedelta) -> tuple[QuerySet[Lock], dict[str, Any]]:
    return Lock.objects.filter(name=name, holder=Cast(Value(holder), TextField())), {"until": Now() + length}


@contextmanager
def kept_alive(name: str) -> Iterator[Callable[[], bool] | None]:
    """`holding`, for work that makes slow calls. The lock outlives its worker by no more than a lease."""
    done = threading.Event()

    def beat(renew: Callable[[], bool]) -> None:
        while not done.wait(settings.THRICE_LEASE_SECONDS / 3):
            with suppress(DatabaseError), transaction.atomic():
                renew()
            connection.close()

    with holding(name, settings.THRICE_LEASE_SECONDS) as renew:
        if renew:
            threading.Thread(target=beat, args=[renew], daemon=True).start()
        try:
            yield renew
        finally:
            done.set()


def take_turn(name: str) -> None:
    """Waits for any other transaction that has called this with the name, and holds the rest up in turn."""
    Lock.objects.bulk_create(
        [Lock(name=name, until=Now())], update_conflicts=True, unique_fields=["name"], update_fields=["until"]
    )


# SQLite compares times as text, and its own clock prints fewer digits than a sum does.
_ROUNDING = timedelta(milliseconds=1)
