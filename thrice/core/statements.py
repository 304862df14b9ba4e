"""Statements that runs and pages make often. The ORM takes ten times as long to build one as it takes to run.

Only the SQL is kept, never a result, so each call sees the database as it is.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.sql import UpdateQuery

M = TypeVar("M", bound=Model)
# While a statement is built, this plus its place stands for each argument that is an `int`.
_STAND_IN = 2_147_480_000


class _Statement:
    """Built once for all arguments that differ only in their `int`s, which it may only compare or store."""

    def __init__(self, build: Callable[..., Any]) -> None:
        @lru_cache(256)
        def compiled(*arguments: Hashable) -> tuple[Any, str, Sequence[Any], list[tuple[int, int]]]:
            compiler = build(*arguments).get_compiler(DEFAULT_DB_ALIAS)
            sql, parameters = compiler.as_sql()
            gaps = [
                (at, each - _STAND_IN)
                for at, each in enumerate(parameters)
                if isinstance(each, int) and 0 <= each - _STAND_IN < len(arguments)
            ]
            return compiler, sql, parameters, gaps

        self._compiled = compiled

    def given(self, arguments: Sequence[Hashable]) -> tuple[Any, str, list[Any]]:
        shape = [_STAND_IN + place if type(each) is int else each for place, each in enumerate(arguments)]
        compiler, sql, parameters, gaps = self._compiled(*shape)
        filled = list(parameters)
        for at, place in gaps:
            filled[at] = arguments[place]
        return compiler, sql, filled


class Prepared(Generic[M]):
    """Decorates a function whose query reads one model and depends on nothing but its arguments."""

    def __init__(self, build: Callable[..., QuerySet[M, Any]]) -> None:
        self._rows = _Statement(lambda *arguments: build(*arguments).query)
        self._any = _Statement(lambda *arguments: build(*arguments).query.exists())

    def exists(self, *arguments: Hashable) -> bool:
        return bool(_fetch(*self._any.given(arguments)[1:]))

    def all(self, *arguments: Hashable) -> list[M]:
        compiler, rows = self._read(arguments)
        if not rows:
            return []
        annotations = list(compiler.annotation_col_map)
        fields = [column.target.attname for column, _, alias in compiler.select if alias not in annotations]
        found = [compiler.query.model.from_db(DEFAULT_DB_ALIAS, fields, row[: len(fields)]) for row in rows]
        for each, row in zip(found, rows, strict=True) if annotations else ():
            vars(each).update(zip(annotations, row[len(fields) :], strict=True))
        return found

    def get(self, *arguments: Hashable) -> M:
        if not (found := self.all(*arguments)):
            raise self._rows.given(arguments)[0].query.model.DoesNotExist
        return found[0]

    def values(self, *arguments: Hashable) -> list[Sequence[Any]]:
        """For a query that ends in `values_list`."""
        return self._read(arguments)[1]

    def subquery(self, *arguments: Hashable) -> RawSQL:
        """For a query of one column, to follow `__in`."""
        return RawSQL(*self._rows.given(arguments)[1:])

    def _read(self, arguments: Sequence[Hashable]) -> tuple[Any, list[Any]]:
        compiler, sql, parameters = self._rows.given(arguments)
        if not (rows := _fetch(sql, parameters)):
            return compiler, []
        if not hasattr(compiler, "converters"):
            compiler.converters = compiler.get_converters([column for column, *_ in compiler.select])
        return compiler, list(compiler.apply_converters(rows, compiler.converters))


def which_exist(queries: Sequence[Prepared[Any]]) -> list[bool]:
    """`exists` for each of several queries without arguments, in one statement."""
    parts = [query._any.given(())[1:] for query in queries]
    columns = ", ".join(f"EXISTS({sql})" for sql, _ in parts)
    [row] = _fetch(f"SELECT {columns}", [each for _, parameters in parts for each in parameters])
    return list(map(bool, row))


def prepared_update(build: Callable[..., tuple[QuerySet[Any], dict[str, Any]]]) -> Callable[..., int]:
    """Decorates a function that gives rows and their new values. A call then updates and counts them."""

    def update(*arguments: Hashable) -> Any:
        rows, values = build(*arguments)
        query: Any = rows.query.chain(UpdateQuery)
        query.add_update_values(values)
        return query

    statement = _Statement(update)
    return lambda *arguments: execute(*statement.given(arguments)[1:])


def insert(row: M) -> M:
    """Like `save` for a new row with a numbered key and plain values, but without signals."""
    database = connections[DEFAULT_DB_ALIAS]
    fields, sql = _insertion(type(row))
    values = [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields]
    with database.cursor() as cursor:
        # SQLite has RETURNING only from 3.35.
        if database.vendor == "sqlite":
            row.pk = cursor.execute(sql, values).lastrowid
        else:
            [row.pk] = cursor.execute(f'{sql} RETURNING "{row._meta.pk.column}"', values).fetchone()
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


@cache
def _insertion(model: type[Model]) -> tuple[list[Any], str]:
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    columns, places = ", ".join(f'"{field.column}"' for field in fields), ", ".join(["%s"] * len(fields))
    return fields, f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({places})'


def set_fields(model: type[Model], pk: int, values: Mapping[str, Any]) -> None:
    """Like `update` on one row, for plain values."""
    if values:
        database = connections[DEFAULT_DB_ALIAS]
        fields: list[Any] = [model._meta.get_field(name) for name in values]
        columns = ", ".join(f'"{field.column}" = %s' for field in fields)
        execute(
            f'UPDATE "{model._meta.db_table}" SET {columns} WHERE "{model._meta.pk.column}" = %s',
            [*(field.get_db_prep_save(values[field.name], database) for field in fields), pk],
        )


def execute(sql: str, parameters: Sequence[Any]) -> int:
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(sql, parameters)
        return int(cursor.rowcount)


def _fetch(sql: str, parameters: Sequence[Any]) -> list[Any]:
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())
