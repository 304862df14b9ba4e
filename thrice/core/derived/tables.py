"""Builds and drops derived tables, and the triggers that feed them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.models import Model

from thrice.core.text import fingerprint

PREFIX = "derived_"
_declared: list["Derived"] = []
# What exists, as the statement that drops each thing and its name. Triggers go with their functions.
_CATALOGUE = {
    "sqlite": "SELECT 'DROP ' || type || ' IF EXISTS', name FROM sqlite_master "
    "WHERE type IN ('table', 'trigger') ORDER BY type DESC, name",
    "postgresql": "SELECT 'DROP FUNCTION', proname FROM pg_proc WHERE pg_function_is_visible(oid) "
    "AND proname LIKE 'derived%' UNION ALL "
    "SELECT 'DROP TABLE', relname FROM pg_class WHERE pg_table_is_visible(oid) AND relkind = 'r'",
}


class Derived(ABC):
    """In its SQL, `row` is what the source's row is called."""

    def __init__(self, table: str, source: type[Model], watched: Sequence[str]) -> None:
        """An update matters only if it changes a `watched` column."""
        self.table, self.source, self.watched = table, source._meta.db_table, watched
        _declared.append(self)

    @abstractmethod
    def create(self) -> list[str]:
        """Makes the table, and fills it from the rows that exist."""

    @abstractmethod
    def add(self, row: str) -> str: ...

    @abstractmethod
    def remove(self, row: str) -> str: ...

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
        version = fingerprint(self.create(), events)[:8]
        named = {f"{self.table}_{version}_{event}": parts for event, parts in events.items()}
        return {name: _trigger(name, *parts) for name, parts in named.items()}


def postgresql() -> bool:
    return connection.vendor == "postgresql"


def change_of(table: str, columns: Sequence[str]) -> str:
    differs = "IS DISTINCT FROM" if postgresql() else "IS NOT"
    changed = " OR ".join(f"OLD.{column} {differs} NEW.{column}" for column in columns)
    return f"UPDATE OF {', '.join(columns)} ON {table} FOR EACH ROW WHEN ({changed})"


def ensure() -> None:
    wanted = {name: sql for derived in _declared for name, sql in derived.triggers().items()}
    if {*wanted, *(derived.table for derived in _declared)} <= _existing(DEFAULT_DB_ALIAS).keys():
        return
    if not {derived.source for derived in _declared} <= set(connection.introspection.table_names()):
        # Only some of the apps have been migrated.
        return
    with transaction.atomic(), connection.cursor() as cursor:
        drop()
        # Triggers first: making one shuts writers out, so that no row is missed or counted twice.
        for statements in [*wanted.values(), *(derived.create() for derived in _declared)]:
            for statement in statements:
                cursor.execute(statement)


def drop(alias: str = DEFAULT_DB_ALIAS) -> None:
    cascade = " CASCADE" if connections[alias].vendor == "postgresql" else ""
    with connections[alias].cursor() as cursor:
        for name, verb in _existing(alias).items():
            cursor.execute(f"{verb} {name}{cascade}")


def _existing(alias: str) -> dict[str, str]:
    with connections[alias].cursor() as cursor:
        cursor.execute(_CATALOGUE[connections[alias].vendor])
        return {name: verb for verb, name in cursor.fetchall() if name.startswith(PREFIX)}


def _trigger(name: str, event: str, body: str) -> list[str]:
    if not postgresql():
        return [f"CREATE TRIGGER {name} AFTER {event} BEGIN {body} END"]
    return [
        f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} RETURN NULL; END $$",
        f"CREATE TRIGGER {name} AFTER {event} EXECUTE FUNCTION {name}()",
    ]
