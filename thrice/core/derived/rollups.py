"""Counts that change in the same transaction as the rows that they count, so a read is quick and exact."""

import re
from collections.abc import Iterable

from django.db import connection, transaction
from django.db.models import Model

from thrice.core.derived.tables import Derived, id_column, postgresql

_EPOCH = {
    "sqlite": "CAST(strftime('%s', substr({row}.created_at, 1, 19)) AS integer)",
    "postgresql": "floor(extract(epoch FROM {row}.created_at))::bigint",
}


class Rollup(Derived):
    """Keeps an unmanaged model's table. It may have several rows for one key, so always read it by summing.

    `keys` and `sums` give each column's SQL, in which `{epoch}` is the row's `created_at` in whole seconds.
    """

    def __init__(
        self, model: type[Model], source: type[Model], keys: dict[str, str], sums: dict[str, str]
    ) -> None:
        used = " ".join([*keys.values(), *sums.values()]).replace("{epoch}", "{row}.created_at")
        super().__init__(model._meta.db_table, source, sorted(set(re.findall(r"\{row\}\.(\w+)", used))))
        self.model, self.keys, self.sums = model, keys, sums
        self._into = f"INSERT INTO {self.table} ({', '.join([*keys, *sums])})"

    def create(self) -> list[str]:
        columns = [f"{field.column} {field.db_type(connection)}" for field in self.model._meta.fields[1:]]
        unique = "" if postgresql() else "UNIQUE"
        keys = ", ".join(_sql(self.keys.values(), "each"))
        sums = ", ".join(f"sum({amount})" for amount in _sql(self.sums.values(), "each"))
        return [
            f"CREATE TABLE {self.table} ({id_column()}, {', '.join(columns)})",
            f"CREATE {unique} INDEX {self.table}_key ON {self.table} ({', '.join(self.keys)})",
            f"{self._into} SELECT {keys}, {sums} FROM {self.source} AS each GROUP BY {keys}",
        ]

    def purge(self) -> None:
        """A key stays when its counts come to nothing, and it may be a name."""
        free = f"SELECT * FROM {self.table}{' FOR UPDATE SKIP LOCKED' if postgresql() else ''}"
        by_key = f"OVER (PARTITION BY {', '.join(self.keys)})"
        nothing = " AND ".join(f"sum({name}) {by_key} = 0" for name in self.sums)
        marked = f"SELECT id, {nothing} AS spent FROM ({free}) AS free"
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(
                f"DELETE FROM {self.table} WHERE id IN (SELECT id FROM ({marked}) AS m WHERE spent)"
            )

    def add(self, row: str) -> str:
        return self._change(row, "+")

    def remove(self, row: str) -> str:
        return self._change(row, "-")

    def _change(self, row: str, sign: str) -> str:
        keys = _sql(self.keys.values(), row)
        amounts = [f"({sign}{amount})" for amount in _sql(self.sums.values(), row)]
        insert = f"{self._into} VALUES ({', '.join([*keys, *amounts])})"
        more = ", ".join(f"{name} = {name} + {by}" for name, by in zip(self.sums, amounts, strict=True))
        if not postgresql():
            return f"{insert} ON CONFLICT ({', '.join(self.keys)}) DO UPDATE SET {more};"
        # A row that another transaction holds is passed over, so that counting never waits or deadlocks.
        same = " AND ".join(f"{name} = {value}" for name, value in zip(self.keys, keys, strict=True))
        free = f"SELECT id FROM {self.table} WHERE {same} LIMIT 1 FOR UPDATE SKIP LOCKED"
        return f"UPDATE {self.table} SET {more} WHERE id = ({free}); IF NOT FOUND THEN {insert}; END IF;"


def _sql(expressions: Iterable[str], row: str) -> list[str]:
    epoch = _EPOCH[connection.vendor].format(row=row)
    return [f"({expression.format(row=row, epoch=epoch)})" for expression in expressions]
