"""Tells a fault in one piece of work from an outage, which is no fault of the work's own."""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import InterfaceError, OperationalError

logger = logging.getLogger(__name__)


def is_outage(error: BaseException | None) -> bool:
    return isinstance(error, OperationalError | InterfaceError) or is_full_disk(error)


def is_full_disk(error: BaseException | None) -> bool:
    driver = error and error.__cause__
    return (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(driver, "sqlstate", None) == "53100"
        or getattr(driver, "sqlite_errorname", None) == "SQLITE_FULL"
    )


@contextmanager
def contained(work: str) -> Iterator[None]:
    """Logs an exception and carries on. A database outage is raised, since the next work would fail too."""
    try:
        yield
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        logger.exception("%s failed", work)
