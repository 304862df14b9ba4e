"""SQLite whose threads queue for the write lock, instead of polling for it and starving each other."""

import fcntl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

_WRITING = threading.Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    _writing = _in_upkeep = False

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.execute_wrappers.append(self._patiently)

    @contextmanager
    def upkeep(self) -> Iterator[None]:
        """For work that may hold the write lock beyond the time-out. Other writers wait, and do not fail."""
        with self._upkeep_file.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            self._in_upkeep = True
            try:
                yield
            finally:
                self._in_upkeep = False
                self._upkeep_file.touch()

    def execute_alone(self, sql: str) -> Any:
        """Queues for a statement that writes and cannot be in a transaction. Returns its first row."""
        self._queue()
        try:
            with self.cursor() as cursor:
                return cursor.execute(sql).fetchone()
        finally:
            self._let_go()

    @property
    def _upkeep_file(self) -> Path:
        return Path(f"{self.settings_dict['NAME']}.upkeep")

    def _outwait_upkeep(self) -> bool:
        """After a time-out, waits for any upkeep to end, and says whether upkeep may have been the cause."""
        if self._in_upkeep or not self._upkeep_file.exists():
            return False
        with self._upkeep_file.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH)
        since = time.time() - self._upkeep_file.stat().st_mtime
        return bool(abs(since) < self.settings_dict["OPTIONS"]["timeout"])

    def _patiently(self, execute: Callable[..., Any], *statement: Any) -> Any:
        while True:
            try:
                return execute(*statement)
            except OperationalError as error:
                busy = getattr(error.__cause__, "sqlite_errorname", None) == "SQLITE_BUSY"
                if not (busy and self._outwait_upkeep()):
                    raise

    def _queue(self) -> None:
        while not _WRITING.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
            if not self._outwait_upkeep():
                raise OperationalError("database is locked")
        self._writing = True

    def _start_transaction_under_autocommit(self) -> None:
        self._queue()
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._let_go()
            raise

    def _commit(self) -> None:
        # A failed commit keeps the lock until the rollback that follows it.
        super()._commit()  # type: ignore[misc]
        self._let_go()

    def _rollback(self) -> None:
        try:
            super()._rollback()  # type: ignore[misc]
        finally:
            self._let_go()

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self._let_go()

    def _let_go(self) -> None:
        if self._writing:
            self._writing = False
            _WRITING.release()
