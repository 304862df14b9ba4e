"""PostgreSQL with no lock or cursor that outlives a transaction.

A pooler such as PgBouncer may run each transaction on another of the server's sessions.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar
from weakref import WeakSet

import psycopg
from django.db.backends.postgresql import base

# The advisory lock that every transaction shares, and that an erasure takes for itself.
ERASURE_LOCK = 0x6572617365
# The pool hands out the same connections again and again.
_prepared: WeakSet[Any] = WeakSet()


class DatabaseWrapper(base.DatabaseWrapper):
    # Has the server roll back for this process if it freezes or is cut off, so that its locks are freed.
    most_idle_seconds: ClassVar[int | None] = None

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.execute_wrappers.append(self._begin)

    def init_connection_state(self) -> None:
        super().init_connection_state()
        if self.connection not in _prepared:
            # PostgreSQL overestimates some quick queries, and takes far longer to compile than to run them.
            self.connection.execute("SET jit = off")
            _prepared.add(self.connection)

    def chunked_cursor(self) -> Any:
        return super().chunked_cursor() if self.in_atomic_block else self.cursor()

    @contextmanager
    def advisory_lock(self, key: int, *, wait: bool = True) -> Iterator[bool]:
        """Says whether it has the lock. An idle transaction on a connection of its own holds it."""
        with self.wrap_database_errors:
            holder = psycopg.connect(**self.get_connection_params())
        try:
            with self.wrap_database_errors:
                # Waiting between transactions leaves a pooler's sessions to the one who has the lock.
                while not (held := _try_lock(holder, key)) and wait:
                    time.sleep(0.1)
            yield held
        finally:
            holder.close()

    def _begin(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        """Wraps each statement, so that a transaction begins by waiting for any erasure.

        On SQLite the write lock does this. A transaction that begins with `SET` does not wait, which is how
        an erasure itself begins, and a backup, which only reads and takes long.
        """
        driver = self.connection
        if not driver.autocommit and driver.info.transaction_status.name == "IDLE":
            first = [_idle_limit(self.most_idle_seconds)] if self.most_idle_seconds else []
            if not sql.startswith("SET "):
                first.append(f"SELECT pg_advisory_xact_lock_shared({ERASURE_LOCK})")
            if first:
                with self.wrap_database_errors:
                    driver.execute("; ".join(first))
        return execute(sql, *rest)


def _try_lock(holder: psycopg.Connection[Any], key: int) -> bool:
    holder.execute(_idle_limit(0))
    [(held,)] = holder.execute(f"SELECT pg_try_advisory_xact_lock({key})")
    if not held:
        holder.rollback()
    return bool(held)


def _idle_limit(seconds: int) -> str:
    return f"SET LOCAL idle_in_transaction_session_timeout = '{seconds}s'"
