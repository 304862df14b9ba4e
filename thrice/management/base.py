"""What Thrice's commands share: a database that is ready, and failures as one line."""

import fcntl
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management import BaseCommand
from django.db import DatabaseError, OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from thrice.core import first_tables
from thrice.core.agent_names import agent_warnings
from thrice.core.derived import tables
from thrice.core.errors import Refusal

_SET_UP_LOCK = 0x7365747570


class Command(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color"),
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            migrate()
            return super().execute(*args, **options)
        except Refusal as refusal:
            sys.exit(f"thrice: {refusal}")
        except OperationalError as error:
            sys.exit(f"thrice: {_unusable(error)}")

    def say(self, progress: str) -> None:
        """Standard output is for results alone."""
        self.stderr.write(progress, style_func=str)

    def warn_of(self, agent: str) -> None:
        """Says so if the agent's name may be mistyped."""
        for warning in agent_warnings(agent):
            self.say(warning)


def migrate() -> None:
    """Brings the database up to date, whether it is new or was last used by an earlier version."""
    try:
        try_connecting()
        with alone():
            executor = MigrationExecutor(connection)
            if plan := executor.migration_plan(executor.loader.graph.leaf_nodes()):
                tables.make_way(plan)
                first_tables.migrate(executor)
            tables.ensure()
    except (DatabaseError, OSError) as error:
        raise _unusable(error) from error


def try_connecting() -> None:
    """Connects once without PostgreSQL's pool, which would retry until it timed out and then not say why."""
    if connection.vendor == "postgresql":
        psycopg = connection.Database  # type: ignore[attr-defined]
        with connection.wrap_database_errors:
            psycopg.connect(**connection.get_connection_params()).close()


def _unusable(error: Exception) -> Refusal:
    return Refusal(f"The database cannot be used: {' '.join(str(error).split())}")


@contextmanager
def alone() -> Iterator[None]:
    """Processes that start together set the database up one after the other."""
    if connection.vendor == "postgresql":
        with connection.advisory_lock(_SET_UP_LOCK):  # type: ignore[attr-defined]
            yield
    else:
        with open(f"{connection.settings_dict['NAME']}.lock", "w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
