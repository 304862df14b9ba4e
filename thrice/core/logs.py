"""Log lines that name the run they are about, as text or as JSON."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from thrice.core import faults

_run: ContextVar[int | None] = ContextVar("run", default=None)


@contextmanager
def about_run(run_id: int) -> Iterator[None]:
    token = _run.set(run_id)
    try:
        yield
    finally:
        _run.reset(token)


class Brief(logging.Filter):
    """Drops the traceback when the database is down, since every request and job would log the same one."""

    def filter(self, record: logging.LogRecord) -> bool:
        error = record.exc_info[1] if record.exc_info else None
        # Beat wraps the database's error in two of its own.
        while error and not faults.is_outage(error) and record.name == "celery.beat":
            error = error.__cause__ or error.__context__
        if faults.is_outage(error):
            said, why = (str(each).partition("\n")[0] for each in (record.getMessage(), error))
            record.msg = said if why in said else f"{said}: {why}"
            record.args = record.exc_info = record.exc_text = None
        return True


class Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        run = f" run={_run.get()}" if _run.get() else ""
        return f"{self.formatTime(record)} {record.levelname} {record.name}{run}: {record.message}"


class Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "run_id": _run.get(),
            "message": record.getMessage(),
            "exception": self.formatException(record.exc_info) if record.exc_info else None,
        }
        return json.dumps({name: value for name, value in line.items() if value is not None})
