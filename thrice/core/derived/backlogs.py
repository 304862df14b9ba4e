"""Lists of the rows that background work has yet to reach, so that finding them does not read the rest."""

from collections.abc import Sequence
from typing import Any

from django.db import models
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.lookups import IsNull

from thrice.core.derived.tables import Derived, postgresql


class Entry(models.Model):
    # The id of a row that may be waiting.
    item = models.BigIntegerField()

    class Meta:
        abstract = True


class Backlog(Derived):
    """Triggers only add entries and the worker only clears those it has read, so neither waits for the other.

    An entry may therefore be repeated or outdated. Readers pass `waiting`, the rows that truly are.
    """

    def __init__(
        self, model: type[Entry], source: type[models.Model], watched: Sequence[str], condition: str
    ) -> None:
        """`condition` is the SQL for whether `{row}` is waiting."""
        super().__init__(model._meta.db_table, source, watched)
        self.entries, self.condition = model._default_manager, condition

    def count(self, waiting: QuerySet[Any]) -> int:
        return int(self.entries.aggregate(rows=Count(_among(waiting), distinct=True))["rows"])

    def current(self, waiting: QuerySet[Any]) -> QuerySet[Entry]:
        """The entries that are not outdated."""
        return self.entries.filter(IsNull(_among(waiting), False))

    def first(self, size: int) -> dict[int, int]:
        """By entry, the ids of the oldest rows."""
        return dict(self.entries.order_by("item").values_list("pk", "item")[:size])

    def clear(self, entries: dict[int, int]) -> None:
        self.entries.filter(pk__in=entries).delete()

    def create(self) -> list[str]:
        identity = "bigserial" if postgresql() else "integer"
        return [
            f"CREATE TABLE {self.table} (id {identity} PRIMARY KEY, item bigint NOT NULL)",
            f"CREATE INDEX {self.table}_item ON {self.table} (item)",
            f"INSERT INTO {self.table} (item) SELECT id FROM {self.source} AS each WHERE {self._is('each')}",
        ]

    def add(self, row: str) -> str:
        return f"INSERT INTO {self.table} (item) SELECT {row}.id WHERE {self._is(row)};"

    def remove(self, row: str) -> str:
        return "NULL;" if postgresql() else "SELECT NULL;"

    def _is(self, row: str) -> str:
        return self.condition.format(row=row)


def _among(waiting: QuerySet[Any]) -> Subquery:
    """As a value and not a join, so that no plan can begin with the large table."""
    return Subquery(waiting.filter(pk=OuterRef("item")).values("pk"))
