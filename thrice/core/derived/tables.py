"""Builds and drops derived tables, and the triggers that feed them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections, migrations, transaction
from django.db.models import Model

from thrice.core.text import fingerprint

PREFIX = "derived_"
_declared: list["Derived"] = []
# Earlier versions made these too. Such a table is known to be Thrice's by the triggers that feed it.
_RETIRED = ("derived_ungrouped", "derived_unexamined")
# The name of each table and trigger. On PostgreSQL a trigger is known by its function of the same name.
_CATALOGUE = {
    "sqlite": "SELECT name FROM sqlite_master",
    "postgresql": "SELECT proname FROM pg_proc WHERE proname LIKE 'derived%' AND pg_function_is_visible(oid) "
    "UNION ALL SELECT relname FROM pg_class WHERE relkind = 'r' AND pg_table_is_visible(oid)",
}


class Derived(ABC):
    """Making an instance declares the table. In its SQL, `row` is what the source's row is called."""

    def __init__(self, table: str, source: type[Model], watched: Sequence[str]) -> None:
        """An update matters only if it changes a `watched` column."""
        self.table, self.source, self.watched = table, source._meta.db_table, watched
        # The tables that it makes, and the models that its triggers read.
        self.tables, self.models = [table], [source]
        # Whatever decides its contents without showing in its SQL.
        self.settings: Sequence[object] = ()
        _declared.append(self)

    @abstractmethod
    def create(self) -> list[str]:
        """The SQL that makes the table, and fills it from the rows that exist."""

    @abstractmethod
    def add(self, row: str) -> str: ...

    @abstractmethod
    def remove(self, row: str) -> str: ...

    def finish(self) -> None:  # noqa: B027
        """Does whatever part of filling a new table SQL cannot do."""

    def purge(self) -> None:  # noqa: B027
        """Removes what it still holds of rows that have been changed or deleted."""

    def events(self) -> dict[str, tuple[str, str]]:
        """By name, when each trigger fires and what it does."""
        add, remove, on = self.add("NEW"), self.remove("OLD"), f"ON {self.source} FOR EACH ROW"
        events = {
            "insert": (f"INSERT {on}", add),
            "delete": (f"DELETE {on}", remove),
            "update": (change_of(self.source, self.watched), remove + add),
        }
        if postgresql():
            events["truncate"] = (f"TRUNCATE ON {self.source}", f"DELETE FROM {self.table};")
        return events

    def triggers(self) -> dict[str, list[str]]:
        """By name. A name changes with the definition, which is how an outdated table is noticed."""
        events = self.events()
        version = fingerprint(self.create(), events, *self.settings)[:8]
        named = {f"{self.table}_{version}_{event}": parts for event, parts in events.items()}
        return {name: _trigger(name, *parts) for name, parts in named.items()}


def derived_from(models: Iterable[type[Model]]) -> list[Derived]:
    sources = set(models)
    return [derived for derived in _declared if sources.intersection(derived.models)]


def postgresql() -> bool:
    return connection.vendor == "postgresql"


def id_column() -> str:
    return f"id {'bigserial' if postgresql() else 'integer'} PRIMARY KEY"


def execute(sql: str, values: Sequence[Any] | None = None) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        return cursor.fetchall() if cursor.description else []


def execute_many(sql: str, rows: Sequence[Any]) -> None:
    if rows:
        with connection.cursor() as cursor:
            cursor.executemany(sql, rows)


def listed(ids: Collection[int]) -> str:
    return ", ".join(str(int(each)) for each in ids)


def change_of(table: str, columns: Sequence[str]) -> str:
    differs = "IS DISTINCT FROM" if postgresql() else "IS NOT"
    changed = " OR ".join(f"OLD.{column} {differs} NEW.{column}" for column in columns)
    return f"UPDATE OF {', '.join(columns)} ON {table} FOR EACH ROW WHEN ({changed})"


def ensure() -> None:
    """Builds the derived tables that are missing or outdated, and leaves the others as they are."""
    outdated = _outdated()
    sources = {model._meta.db_table for derived in outdated for model in derived.models}
    # Indexing sets a bad row aside.
    sources.add("core_setaside")
    # A source is missing while only some of the apps have been migrated.
    if not outdated or not sources <= _existing(DEFAULT_DB_ALIAS):
        return
    with transaction.atomic(), connection.cursor() as cursor:
        drop(only=outdated)
        for derived in outdated:
            # Triggers first: making one shuts writers out, so that no row is missed or counted twice.
            for statements in [*derived.triggers().values(), derived.create()]:
                for statement in statements:
                    cursor.execute(statement)
    for derived in outdated:
        derived.finish()


def make_way(plan: Iterable[tuple[migrations.Migration, bool]]) -> None:
    """Drops what is outdated, or derived from a model that these migrations alter.

    Some changes to a table fail while a trigger reads it. Adding or removing an index is not one of them.
    """
    altered = {
        f"{migration.app_label}.{getattr(operation, 'model_name', getattr(operation, 'name', ''))}".lower()
        for migration, _ in plan
        for operation in migration.operations
        if not isinstance(operation, migrations.AddIndex | migrations.RemoveIndex)
    }
    in_the_way = [
        derived
        for derived in _declared
        if any(model._meta.label_lower in altered for model in derived.models)
    ]
    with transaction.atomic():
        drop(only={*in_the_way, *_outdated()})


def drop(alias: str = DEFAULT_DB_ALIAS, only: Iterable[Derived] = _declared) -> None:
    """Goes by exact names, since the database may hold other people's tables with the same prefix."""
    existing = _existing(alias)
    tables = [table for derived in only for table in derived.tables]
    tables += [table for table in _RETIRED if _triggers_of(table, existing)]
    trigger, cascade = (
        ("FUNCTION", "CASCADE") if connections[alias].vendor == "postgresql" else ("TRIGGER", "")
    )
    with connections[alias].cursor() as cursor:
        for table in tables:
            for name in _triggers_of(table, existing):
                cursor.execute(f"DROP {trigger} {name} {cascade}")
            cursor.execute(f"DROP TABLE IF EXISTS {table} {cascade}")


def _outdated() -> list[Derived]:
    existing = _existing(DEFAULT_DB_ALIAS)
    return [derived for derived in _declared if not {*derived.tables, *derived.triggers()} <= existing]


def _existing(alias: str) -> set[str]:
    with connections[alias].cursor() as cursor:
        cursor.execute(_CATALOGUE[connections[alias].vendor])
        return {name for (name,) in cursor.fetchall()}


def _triggers_of(table: str, names: set[str]) -> list[str]:
    """Of any version."""
    return [name for name in names if re.fullmatch(rf"{table}_[0-9a-f]{{8}}_\w+", name)]


def _trigger(name: str, event: str, body: str) -> list[str]:
    if not postgresql():
        return [f"CREATE TRIGGER {name} AFTER {event} BEGIN {body} END"]
    return [
        f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} RETURN NULL; END $$",
        f"CREATE TRIGGER {name} AFTER {event} EXECUTE FUNCTION {name}()",
    ]
