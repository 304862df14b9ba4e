"""The demo takes many seconds to build, so tests that only need its data share one backup of it."""

import fcntl
import shutil

from django.db import DEFAULT_DB_ALIAS

from tests.support.stack import Stack
from thrice.core.derived import tables
from thrice.ops import backups

_CREATE = "from thrice.demo.workspace import create_demo; create_demo(print)"


def built_in(folder):
    """The backup, made by the first process to ask. Beside it is `empty`, a backup from before the demo.

    Always made on SQLite, so that the suite on PostgreSQL restores across databases.
    """
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "demo").exists():
            with Stack(folder) as stack:
                stack.environment["DATABASE_URL"] = ""
                for command in (["backup", "empty"], ["shell", "-c", _CREATE], ["backup", "demo"]):
                    done = stack.run(*command)
                    assert done.returncode == 0, done.stderr
    return folder / "demo"


def load(backup, scratch):
    """Replaces every row of the test's database. Unlike a restore, it pauses nothing."""
    with backups._opened(shutil.copy(backup, scratch)) as file:
        tables.drop()
        backups.copy_rows(file, DEFAULT_DB_ALIAS)
        tables.ensure()
