"""Clears SQLite's file and its write-ahead log of whatever no row holds.

Only VACUUM does that. `secure_delete` misses the copies that a row leaves behind as it moves between pages.
"""

import time
from collections.abc import Collection
from typing import cast

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Model

from agents_app.executor import leases
from thrice.core.derived import tables
from thrice.core.sqlite.base import DatabaseWrapper
from thrice.core.sqlite.pauses import Pauses

# Far more than a slow, busy machine needs. Leases are shortened again afterwards.
_SECONDS_A_GIGABYTE = 1000
_READERS_SECONDS = 3


def size() -> int:
    return _pragma("page_count")[0] * _pragma("page_size")[0]


def rewrite(models: Collection[type[Model]]) -> None:
    """Readers carry on meanwhile, and writers wait."""
    with _database().upkeep(), leases.prolonged(_SECONDS_A_GIGABYTE * size() / 2**30):
        pauses = Pauses()
        for derived in tables.derived_from(models):
            derived.purge()
            pauses.give_way()
        _database().execute_alone("VACUUM")


def empty_log() -> bool:
    """False if a read that began earlier still needs the old pages."""
    until, (_, written, _) = time.monotonic() + _READERS_SECONDS, _pragma("wal_checkpoint(PASSIVE)")
    while time.monotonic() < until:
        # Truncating holds writers up while it waits for readers, so it is tried only once those have gone.
        _, logged, copied = _pragma("wal_checkpoint(PASSIVE)")
        if copied >= min(written, logged) and _truncate_log():
            return True
        time.sleep(0.05)
    return False


def _truncate_log() -> bool:
    [usual] = _pragma("busy_timeout")
    _pragma("busy_timeout = 1000")
    try:
        return not _database().execute_alone("PRAGMA wal_checkpoint(TRUNCATE)")[0]
    finally:
        _pragma(f"busy_timeout = {usual}")


def _pragma(name: str) -> tuple[int, ...]:
    with connection.cursor() as cursor:
        return tuple(cursor.execute(f"PRAGMA {name}").fetchone())


def _database() -> DatabaseWrapper:
    return cast(DatabaseWrapper, connections[DEFAULT_DB_ALIAS])
