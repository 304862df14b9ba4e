"""A backup is one SQLite file, whichever database it came from. Restoring migrates a copy and loads it."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, connections, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.migrations.executor import MigrationExecutor

from agents_app.agents import pauses
from agents_app.models import UNDER_WAY, Agent, Document, Folder, PipelineRun, Playbook, Schedule
from rules_app.models import Rule
from runs_app.models import UNFINISHED, Run
from thrice.core import audit, clock, first_tables, processes
from thrice.core.derived import tables
from thrice.core.errors import Conflict, Invalid
from thrice.core.roles import Actor
from thrice.llm.models import Provider
from thrice.ops import copying


@dataclass(frozen=True)
class Restored:
    # Where the data that it replaced has been put.
    replaced: Path | None
    paused: bool
    # The folders that were synced on a schedule, and are no longer.
    folders: list[str]


def back_up(path: Path) -> None:
    """The data as of one moment, with no writer held up. The file appears whole or not at all."""
    path = path.resolve()
    if connection.vendor == "sqlite" and path == Path(connection.settings_dict["NAME"]).resolve():
        raise Invalid(f"{path} is the database itself. Name another file.")
    try:
        with _scratch_in(path.parent) as draft:
            (_snapshot if connection.vendor == "sqlite" else _transcribe)(draft)
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.replace(path)
    except OSError as error:
        raise Invalid(f"{path} cannot be written: {error.strerror}.") from error
    except DatabaseError as error:
        raise Invalid(f"The backup failed, and {path} is as it was: {error}") from error


def restore(actor: Actor, path: Path, *, replace: bool = False) -> Restored:
    """All of it or none. Agents are left paused, since they may have acted after the backup was made."""
    with _scratch_in(settings.THRICE_HOME) as draft:
        try:
            shutil.copyfile(path, draft)
        except OSError as error:
            raise Invalid(f"{path} cannot be read: {error.strerror}.") from error
        with _opened(draft) as file:
            _bring_up_to_date(file, path)
            replaced = _set_aside(replace)
            try:
                with transaction.atomic():
                    # Building the derived tables afresh is quicker than firing a trigger for each row.
                    tables.drop()
                    copying.copy(file, DEFAULT_DB_ALIAS)
                    tables.ensure()
                    audit.record(actor, "workspace.restored", path.name)
                    if paused := _has_work_under_way():
                        pauses.pause_all(actor, True)
                    folders = _stop_syncing(actor)
            except DatabaseError as error:
                raise Invalid(f"{path} could not be loaded, and nothing has changed: {error}") from error
    return Restored(replaced, paused, folders)


def _has_work_under_way() -> bool:
    return (
        Run.everything.filter(status__in=UNFINISHED, execution__isnull=False).exists()
        or PipelineRun.objects.filter(status__in=UNDER_WAY).exists()
        or Schedule.objects.filter(paused=False).exists()
    )


def _stop_syncing(actor: Actor) -> list[str]:
    """A folder's later files would be read back as edits, and it may be another installation's."""
    due = Folder.objects.exclude(due_at=None).order_by("path")
    return [audit.save(actor, folder, {"cron": "", "due_at": None}).path for folder in due]


def _snapshot(draft: Path) -> None:
    with connection.cursor() as cursor:
        cursor.execute("VACUUM INTO %s", [str(draft)])
    with _opened(draft) as file:
        tables.drop(file)
        copying.empty(file, [model for model in copying.tables() if model._meta.label in copying.PASSING])


def _transcribe(draft: Path) -> None:
    with _opened(draft) as file:
        first_tables.migrate(MigrationExecutor(connections[file]))
        with transaction.atomic(), transaction.atomic(using=file), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            copying.copy(DEFAULT_DB_ALIAS, file)


def _bring_up_to_date(file: str, path: Path) -> None:
    try:
        with connections[file].cursor() as cursor:
            [verdict] = cursor.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise DatabaseError(" ".join(verdict.split()))
        executor = MigrationExecutor(connections[file])
    except DatabaseError as error:
        raise Invalid(f"{path} is damaged, or is no backup: {error}.") from error
    applied = set(executor.loader.applied_migrations)
    if ("runs_app", "0001_initial") not in applied:
        raise Invalid(f"{path} is not a backup of Thrice.")
    if applied - set(executor.loader.disk_migrations):
        raise Invalid(f"{path} was made by a later version of Thrice. Upgrade, and restore it then.")
    # A plain copy of the database is as good as a backup, once it is rid of its triggers.
    tables.drop(file)
    first_tables.migrate(executor)


def _set_aside(replace: bool) -> Path | None:
    if not any(model._base_manager.exists() for model in (Run, Rule, Agent, Playbook, Document, Provider)):
        return None
    if not replace:
        raise Conflict("This workspace already holds data. Use an empty one, or pass --replace.")
    if processes.alive().get("worker"):
        raise Conflict("A worker is at work on the data that this would replace. Stop the workers first.")
    kept: Path = settings.THRICE_HOME / f"replaced-{clock.now():%Y%m%d-%H%M%S}.backup"
    back_up(kept)
    return kept


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=".thrice-", dir=folder) as scratch:
        draft = Path(scratch, "backup")
        draft.touch(0o600)
        yield draft


@contextmanager
def _opened(path: Path) -> Iterator[str]:
    """Yields the file's alias as a database."""
    file = str(path)
    options = {"init_command": "PRAGMA journal_mode=MEMORY; PRAGMA synchronous=OFF; PRAGMA secure_delete=ON"}
    given = {"ENGINE": "django.db.backends.sqlite3", "NAME": path, "OPTIONS": options}
    complete = connections.configure_settings({DEFAULT_DB_ALIAS: given})[DEFAULT_DB_ALIAS]
    connections[file] = DatabaseWrapper(complete, file)
    try:
        yield file
    finally:
        connections[file].close()
        del connections[file]
