"""Takes words that have left their rows out of the indexes and the database's files too.

Whether that is still to do follows from the mark of the latest erasure, so a crash cannot lose it.
"""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import OperationalError, connection
from django.db.models import Model
from django.db.models.functions import Now

from thrice.core import erasures, locks, workspace
from thrice.core.derived import tables
from thrice.ops.erasure import postgresql_files, sqlite_files

logger = logging.getLogger(__name__)
# The settings that hold the mark of the last erasure whose scrub has come that far.
_REWRITTEN, _FINISHED = "scrub_rewritten", "scrub_finished"
# A larger database takes seconds, which a request should not wait for.
_MOST_BYTES_AT_ONCE = 100 * 2**20
# A worker leaves this long to the erasure's own request, and for more erasures that one scrub can serve.
_SETTLING = timedelta(seconds=10)
# What the data folder holds beside the database. None of it has a workspace's text.
_OWN_FILES = ("secret_key", "models")


@dataclass(frozen=True)
class Scrubbed:
    # False while the words may still be in the database's files, because it is large or a long read is under
    # way. A worker then finishes the job, and `unfinished` says when it has.
    finished: bool
    # The names of other files in the data folder, such as backups. They may still hold the words.
    copies: list[str]


def scrub(models: Collection[type[Model]]) -> Scrubbed:
    """Call it after the erasure has committed, outside any transaction.

    Give it every model that an erasure can change, since it also finishes earlier scrubs.
    """
    files = postgresql_files if tables.postgresql() else sqlite_files
    at_once = not connection.in_atomic_block and files.size() <= _MOST_BYTES_AT_ONCE
    return Scrubbed(at_once and _scrub(models), _copies())


def unfinished() -> bool:
    return erasures.latest() not in ("", workspace.get(_FINISHED))


def finish() -> None:
    """A worker's job. It is called again and again until the latest erasure has been scrubbed."""
    if unfinished() and erasures.record().filter(until__lte=Now() - _SETTLING).exists():
        with locks.kept_alive("scrubbing") as held:
            if held and unfinished():
                _scrub(apps.get_models())


def _scrub(models: Collection[type[Model]]) -> bool:
    mark = erasures.latest()
    try:
        if tables.postgresql():
            finished = postgresql_files.scrub(models)
        else:
            # A long read only holds up the log, so the slow part is not repeated while it lasts.
            if not mark or workspace.get(_REWRITTEN) != mark:
                sqlite_files.rewrite(models)
                workspace.put(_REWRITTEN, mark)
            finished = sqlite_files.empty_log()
        if finished:
            workspace.put(_FINISHED, mark)
    except OperationalError as error:
        logger.warning("Erased words are still in the database's files. A worker will try again: %s", error)
        return False
    return finished


def _copies() -> list[str]:
    database = Path(str(connection.settings_dict["NAME"])).name
    endings = [] if tables.postgresql() else ["", "-wal", "-shm", ".lock", ".upkeep"]
    own = {*_OWN_FILES, *(database + ending for ending in endings)}
    return sorted({path.name for path in settings.THRICE_HOME.iterdir()} - own)
