"""Examines an installation. Each check says what it found, and what to do if that is wrong."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from agents_app.heartbeat import health
from agents_app.models import Agent, Channel, McpServer, Tool
from rules_app.language.embedding_models import DEFAULT_MODEL
from rules_app.patterns.grouping.embeddings import NO_MODEL
from rules_app.patterns.selectors import FALLBACK_NOTE
from rules_app.review_model.selectors import PROVIDER_PREFIX
from thrice import brokers
from thrice.celery import app
from thrice.core import outbound, processes, workspace
from thrice.core.errors import Refusal
from thrice.core.models import Process, QueueMessage
from thrice.llm.models import Provider
from thrice.management import base

Level = Literal["ok", "warning", "failed", "skipped"]
Found = tuple[Level, str]
_MB = 1024**2
_TOO_LITTLE, _LITTLE = 100 * _MB, 1024 * _MB


@dataclass(frozen=True)
class Finding:
    check: str
    level: Level
    text: str


def examine() -> Iterator[Finding]:
    yield _run("data folder", _data_folder)
    yield _run("disk", _disk)
    needing_the_database: dict[str, Callable[[], Found]] = {
        "database": _database,
        "migrations": _migrations,
        "broker": _broker,
        "workers": lambda: _running("worker"),
        "beat": lambda: _running("beat"),
        "work": _work,
        "keys": _keys,
        "embedding model": _embedding_model,
    }
    ready = True
    for name, check in needing_the_database.items():
        finding = _run(name, check) if ready else Finding(name, "skipped", "The database is not ready.")
        if check in (_database, _migrations):
            ready = finding.level == "ok"
        yield finding


def _run(name: str, check: Callable[[], Found]) -> Finding:
    try:
        return Finding(name, *check())
    except (DatabaseError, OSError, Refusal) as error:
        return Finding(name, "failed", " ".join(str(error).split()))


def _data_folder() -> Found:
    try:
        with tempfile.TemporaryFile(dir=settings.THRICE_HOME) as file:
            file.write(b"thrice")
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        return "failed", f"{settings.THRICE_HOME} cannot be written to: {error.strerror}."
    return "ok", f"{settings.THRICE_HOME} can be written to."


def _disk() -> Found:
    folders = [settings.THRICE_HOME]
    if connection.vendor == "sqlite":
        folders += filter(Path.is_dir, [Path(connection.settings_dict["NAME"]).parent])
    free, folder = min((shutil.disk_usage(folder).free, folder) for folder in folders)
    said = f"{free // _MB:,} MB are free in {folder}."
    if free >= _LITTLE:
        return "ok", said
    return "failed" if free < _TOO_LITTLE else "warning", f"{said} Make room before it fills."


def _database() -> Found:
    base.try_connecting()
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SHOW transaction_read_only")
            if cursor.fetchone()[0] == "on":
                return "failed", "PostgreSQL is read-only. Point DATABASE_URL at the primary."
        else:
            cursor.execute("PRAGMA quick_check(1)")
            if (damage := cursor.fetchone()[0]) != "ok":
                return "failed", f"The file is damaged, so restore a backup: {' '.join(damage.split())}"
    version = ".".join(map(str, connection.get_database_version()))
    return "ok", f"{connection.display_name} {version} answers."


def _migrations() -> Found:
    """It upgrades nothing, since an older version may be running on this database."""
    executor = MigrationExecutor(connection)
    applied = executor.loader.applied_migrations
    if not applied:
        base.migrate()
        return "ok", "The database was empty, and is now set up."
    if unknown := sorted(applied.keys() - executor.loader.graph.nodes.keys()):
        return "failed", f"A newer Thrice has used this database ({'.'.join(unknown[0])}). Upgrade this one."
    if pending := executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return "warning", f"{len(pending)} not applied yet. Any other command of this version applies them."
    return "ok", "All are applied."


def _broker() -> Found:
    if settings.CELERY_BROKER_URL.startswith("embedded:"):
        return "ok", f"The embedded queue holds {QueueMessage.objects.count():,} messages."
    with app.connection_for_write(connect_timeout=5) as broker:
        try:
            broker.connect()
            broker.channel().close()
        except Exception as error:  # The transports' errors share no base class.
            why = outbound.hide(str(error), [broker.password or ""])
            if brokers.is_untrusted(error):
                return "failed", f"{broker.as_uri()} is not trusted. {brokers.UNTRUSTED} {why}"
            return "failed", f"{broker.as_uri()} does not answer, so check CELERY_BROKER_URL: {why}"
        if (tls := settings.CELERY_BROKER_USE_SSL) and not brokers.verifies(tls):
            return (
                "warning",
                f"{broker.as_uri()} answers, but CELERY_BROKER_URL says not to verify who it is.",
            )
        return "ok", f"{broker.as_uri()} answers."


def _running(kind: str) -> Found:
    alive, dead = processes.alive().get(kind, 0), processes.dead().filter(kind=kind).count()
    if alive:
        return ("warning", f"{alive} running, and {dead} dead.") if dead else ("ok", f"{alive} running.")
    # With no trace of any process, Thrice is merely stopped.
    level: Level = "failed" if Process.objects.exists() else "warning"
    return level, f"None is running. Start one with `thrice {kind}`, or everything with `thrice up`."


def _work() -> Found:
    # While Thrice is stopped, every backlog stands still.
    if problems := health.of_work() + (health.of_backlogs() if processes.alive() else []):
        more = f" The Heartbeat page lists {len(problems) - 1} more." if problems[1:] else ""
        return "warning", problems[0].text + more
    return "ok", "No schedule is overdue or failing, no backlog is late, and nothing is set aside."


def _keys() -> Found:
    named = [
        *Provider.objects.values_list("api_key_env", "name"),
        # A tool that only reads may verify another without being given to an agent.
        *Tool.objects.exclude(agents=None, mutating=True).values_list("secret_env", "name"),
        *McpServer.objects.values_list("secret_env", "name"),
        *Channel.objects.values_list("secret_env", "name"),
        *Agent.objects.values_list("webhook_secret_env", "slug"),
        *Agent.objects.values_list("evaluator_secret_env", "slug"),
    ]
    users = {variable: user for variable, user in named if variable}
    missing = []
    for variable, user in sorted(users.items()):
        try:
            outbound.read_secret(variable)
        except outbound.MissingSecret:
            missing.append(f"{variable} (for {user})")
    if missing:
        return "failed", f"Unset or unusable in this environment: {', '.join(missing)}."
    return "ok", f"Every variable that is named is set ({len(users)})." if users else "None is needed."


def _embedding_model() -> Found:
    """It loads and fetches nothing, and goes by what the workers have recorded."""
    asked = settings.THRICE_EMBEDDING_MODEL or DEFAULT_MODEL
    if asked == NO_MODEL:
        return "ok", "It is turned off, so lessons are grouped by their wording."
    remote = asked.startswith(PROVIDER_PREFIX)
    if remote and not Provider.objects.filter(name=asked.removeprefix(PROVIDER_PREFIX)).exists():
        return "failed", f"THRICE_EMBEDDING_MODEL is {asked}, but no such model is connected."
    if note := workspace.get(FALLBACK_NOTE):
        return "warning", f"Lessons are grouped by their wording for now. {' '.join(note.split())}"
    if not remote and not any((settings.THRICE_HOME / "models").glob("**/*.onnx")):
        return (
            "warning",
            f"{asked} is not in the data folder yet. A worker fetches it when it is first needed.",
        )
    return "ok", f"No worker has reported trouble with {asked}."
