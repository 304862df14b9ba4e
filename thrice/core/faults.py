"""Tells a fault in one piece of work from an outage, which is no fault of the work's own."""

import errno
import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import InterfaceError, OperationalError

logger = logging.getLogger(__name__)
_PACKAGES = ("thrice", "runs_app", "rules_app", "agents_app")
_SQLITE_LIMITS = (
    "too many SQL",
    "too many terms",
    "Expression tree is too large",
    "integer overflow",
    "malformed JSON",
    "LIKE or GLOB",
)


def is_outage(error: BaseException | None) -> bool:
    unavailable = isinstance(error, OperationalError | InterfaceError) and not _is_too_much(error)
    return unavailable or is_full_disk(error)


def is_full_disk(error: BaseException | None) -> bool:
    driver = error and error.__cause__
    return (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(driver, "sqlstate", None) == "53100"
        or getattr(driver, "sqlite_errorname", None) == "SQLITE_FULL"
    )


def cause(error: BaseException) -> str:
    """The kind of exception, and the last of Thrice's lines that it passed. Its message may quote a run."""
    places = [
        f" in {module}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if (module := frame.f_globals.get("__name__", "")).partition(".")[0] in _PACKAGES
    ]
    return f"{type(error).__name__}{places[-1] if places else ''}"[:300]


@contextmanager
def contained(work: str) -> Iterator[None]:
    """Logs an exception and carries on, for work that is never tried again. A loop uses `set_aside`."""
    try:
        yield
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("%s failed", work)


def _is_too_much(error: BaseException) -> bool:
    """Both databases refuse a statement that passes one of their limits with an `OperationalError`."""
    driver = error.__cause__
    return (getattr(driver, "sqlstate", None) or "").startswith("54") or str(driver).startswith(
        _SQLITE_LIMITS
    )
