"""Keeps an erasure apart from other writers, and tells a job that what it read may have been erased since.

An erasure's transaction runs alone, so no other transaction can carry a text across it. Work that reads
outside a transaction and writes later needs a `Watch`. A job that holds one of the `locks` has one already.
"""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from django.db import OperationalError, connection, transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from thrice.core.errors import Conflict
from thrice.core.models import Lock

T = TypeVar("T")
_NAME = "erasure"
_TRIES = 5
# PostgreSQL's codes for a deadlock, and for a lock that was not free in time.
_GAVE_WAY = ("40P01", "55P03")


class Overtaken(Exception):
    """There has been an erasure since the work began. It must start again from what is stored."""


class Watch:
    """Make it before reading, and ask it inside the transaction that writes."""

    def __init__(self) -> None:
        self._seen = latest()

    def overtaken(self) -> bool:
        return latest() != self._seen

    def check(self) -> None:
        if self.overtaken():
            raise Overtaken


def record() -> QuerySet[Lock]:
    """No row before the first erasure. Then its `holder` marks the latest, and `until` is when that began."""
    return Lock.objects.filter(name=_NAME)


def latest() -> str:
    """A mark that changes with every erasure. Runs ask under the write lock, so this skips the ORM."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT holder FROM core_lock WHERE name = %s", [_NAME])
        return str(row[0]) if (row := cursor.fetchone()) else ""


def afresh(work: Callable[[], T]) -> T:
    """Calls `work`, and starts it again if an erasure comes before its first transaction.

    Up to that transaction it must only read.
    """
    while not connection.in_atomic_block:
        with suppress(Overtaken), connection.execute_wrapper(_FirstTransaction()):
            return work()
    return work()


class _FirstTransaction:
    def __init__(self) -> None:
        self._watch: Watch | None = Watch()

    def __call__(self, execute: Callable[..., Any], *statement: Any) -> Any:
        if connection.in_atomic_block and (watch := self._watch):
            # The watch's own query comes through here too.
            self._watch = None
            watch.check()
        return execute(*statement)


@contextmanager
def exclusive() -> Iterator[None]:
    """A transaction that runs alone, and makes jobs that are under way start again from what is stored."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            # Imported here, so that SQLite does without psycopg's memory.
            from thrice.core.postgresql.base import ERASURE_LOCK

            with connection.cursor() as cursor:
                # New transactions queue behind this wait, so it is short.
                cursor.execute("SET LOCAL lock_timeout = '3s'")
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [ERASURE_LOCK])
                # A statement outside any transaction can still hold a row. PostgreSQL looks for a deadlock
                # after a second, so by giving way sooner the erasure spares the other side.
                cursor.execute("SET LOCAL lock_timeout = '100ms'")
        mark = {"holder": secrets.token_hex(16), "until": Now()}
        Lock.objects.update_or_create(name=_NAME, defaults=mark)
        yield


def exclusively(erase: Callable[[], T]) -> T:
    """Calls `erase` in `exclusive()`, and again if it had to give way on PostgreSQL. Prefer this form.

    Call it outside any transaction. `erase` must read afresh what it changes, and change only the database.
    Every other writer waits until it returns, so do slow searches before it.
    """
    for _ in range(_TRIES):
        try:
            with exclusive():
                return erase()
        except OperationalError as error:
            if getattr(error.__cause__, "sqlstate", None) not in _GAVE_WAY:
                raise
    raise Conflict("Nothing was erased, because other work kept the database busy. Try again in a minute.")
