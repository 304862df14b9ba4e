"""A backup is one SQLite file, whichever database it came from. Restoring migrates a copy and loads it."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, connections, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.models import AutoField, Model

from agents_app.agents import pauses
from agents_app.models import UNDER_WAY, Agent, Document, Folder, PipelineRun, Playbook, Schedule
from rules_app.models import Rule
from runs_app.models import UNFINISHED, Image, Run
from thrice.core import audit, clock, first_tables, processes
from thrice.core.derived import tables
from thrice.core.errors import Conflict, Invalid
from thrice.core.roles import Actor
from thrice.llm.models import Provider

# Never copied. They describe only the processes that are running, or would let their reader sign in.
PASSING = {"core.Lock", "core.Process", "core.QueueMessage", "core.SignInLink", "sessions.Session"}
# Django makes these from the code, and nothing of Thrice's refers to them.
_DJANGOS_OWN = {"auth", "contenttypes"}
_BATCH, _BATCH_OF_IMAGES = 200, 5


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
                    copy_rows(file, DEFAULT_DB_ALIAS)
                    tables.ensure()
                    audit.record(actor, "workspace.restored", "workspace", backup=path.name)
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
        _empty_tables(file, [model for model in lasting_models() if model._meta.label in PASSING])


def _transcribe(draft: Path) -> None:
    with _opened(draft) as file:
        first_tables.migrate(MigrationExecutor(connections[file]))
        with transaction.atomic(), transaction.atomic(using=file), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            copy_rows(DEFAULT_DB_ALIAS, file)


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


def lasting_models() -> list[type[Model]]:
    return [
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy and model._meta.app_label not in _DJANGOS_OWN
    ]


def _empty_tables(alias: str, models: list[type[Model]]) -> None:
    operations = connections[alias].ops
    operations.execute_sql_flush(operations.sql_flush(no_style(), [model._meta.db_table for model in models]))


def copy_rows(source: str, target: str) -> None:
    """Call it in a transaction on the target, where foreign keys are checked only at the commit."""
    _empty_tables(target, lasting_models())
    for model in lasting_models():
        if model._meta.label in PASSING:
            continue
        size = _BATCH_OF_IMAGES if model is Image else _BATCH
        rows = model._base_manager.using(source).order_by().iterator(size)
        while batch := list(islice(rows, size)):
            model._base_manager.using(target).bulk_create(batch)
        if isinstance(model._meta.pk, AutoField):
            # Receipts and notes cite rows by id, so the id of a row that is gone must stay unused.
            _count_on_from(target, model, _last_id(source, model))


def _last_id(alias: str, model: type[Model]) -> int:
    table = model._meta.db_table
    with connections[alias].cursor() as cursor:
        if connections[alias].vendor == "postgresql":
            cursor.execute("SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id'))", [table])
        else:
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])
        return int(cursor.fetchone()[0] or 0)


def _count_on_from(alias: str, model: type[Model], last: int) -> None:
    if last <= _last_id(alias, model):
        return
    table = model._meta.db_table
    with connections[alias].cursor() as cursor:
        if connections[alias].vendor == "postgresql":
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last])
        else:
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, last])
