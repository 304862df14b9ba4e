"""For a derived table that takes Python to fill: the notes of the rows that it has yet to take in.

A trigger adds a note. A worker works the notes off every few seconds, and each read first does what is left.
"""

from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from django.db import DatabaseError, connection, transaction

from thrice.core import faults
from thrice.core.derived.tables import execute, listed, postgresql
from thrice.core.sqlite.pauses import Pauses


def create(table: str, *columns: str) -> str:
    """An id is never used twice, since it tells a process that nobody else has taken its note."""
    key = "id bigserial PRIMARY KEY" if postgresql() else "id integer PRIMARY KEY AUTOINCREMENT"
    return f"CREATE TABLE {table} ({', '.join([key, 'item bigint NOT NULL', *columns])})"


def work_off(table: str, most: int, work: Callable[[list[Any]], None]) -> None:
    """Gives `work` the oldest notes until none is left, and it must `take` some each time.

    Those that come meanwhile are left, or steady traffic would never let this end. With none, it only reads.
    """
    try:
        _work_off(table, most, work)
    except DatabaseError as error:
        # Pages must still open on a full disk. They show what was derived before, and the notes wait.
        if connection.in_atomic_block or not faults.is_full_disk(error):
            raise


def _work_off(table: str, most: int, work: Callable[[list[Any]], None]) -> None:
    [(last,)], pauses = execute(f"SELECT max(id) FROM {table}"), Pauses()
    while last:
        with reading():
            if postgresql():
                # One process works at a time, or what it read earlier could overwrite what is newer.
                execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [table])
            if not (notes := execute(f"SELECT * FROM {table} WHERE id <= {last} ORDER BY id LIMIT {most}")):
                return
            work(notes)
        pauses.give_way()


def reading() -> AbstractContextManager[Any]:
    """On SQLite a transaction would shut writers out, so what is derived is worked out outside one."""
    return transaction.atomic() if postgresql() else nullcontext()


def take(table: str, notes: Collection[int]) -> bool:
    """Call it first in the transaction that writes their results. If False, that must write nothing.

    Another process has then done some of them meanwhile, perhaps from newer rows.
    """
    taken = execute(f"DELETE FROM {table} WHERE id IN ({listed(notes)}) RETURNING id")
    if len(taken) < len(notes):
        transaction.set_rollback(True)
    return len(taken) == len(notes)


def backlog(tables: Iterable[str], most: int) -> tuple[int, int]:
    """How many notes these hold, up to `most` of each, and a number that changes with the first."""
    oldest = "SELECT count(*), min(id) + min(item) FROM (SELECT * FROM {} ORDER BY id LIMIT {}) AS oldest"
    found = execute(" UNION ALL ".join(oldest.format(table, most) for table in tables))
    return sum(count for count, _ in found), sum(front or 0 for _, front in found)
