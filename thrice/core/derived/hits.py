"""Filters on what a derived index finds, and reads the newest of it without gathering all of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from django.db import connection
from django.db.models import BooleanField, F, Func, Lookup, Model, QuerySet

M = TypeVar("M", bound=Model)
# A first look goes through this many rows for each one that is wanted.
_FIRST_LOOK = 4
# A word is rare if that look fills less than this share of the page.
_RARE = 0.25


@dataclass(frozen=True)
class Hits:
    """The rows of a derived table that meet a condition. Its `rowid` is their source's primary key."""

    table: str
    condition: str
    value: str | Sequence[str]
    # Only a search of words has these: a query for further keys that are `{between}`, and its values.
    further: str = ""
    further_values: Sequence[str] = ()
    # The lowest and the highest key to look between.
    span: tuple[int, int] | None = None
    # There are probably few. PostgreSQL cannot tell, and would go through every row in the hope of many.
    rare: bool = False

    def among(self, rows: QuerySet[M]) -> QuerySet[M]:
        return rows.filter(_Among(F("pk"), self))


class _Among(Lookup):  # type: ignore[type-arg]
    lookup_name, prepare_rhs = "among", False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        (key, _), hits = self.process_lhs(compiler, connection), self.rhs
        where = f"FROM {hits.table} WHERE {hits.condition}"
        values = [*([hits.value] if isinstance(hits.value, str) else hits.value), *hits.further_values]
        between = "BETWEEN {:d} AND {:d}".format(*hits.span) if hits.span else "IS NOT NULL"
        more = hits.further.format(between=between)
        further = more and f" UNION ALL SELECT * FROM ({more}) AS further"
        if hits.rare and connection.vendor == "postgresql":
            return f"{key} = ANY(ARRAY(SELECT rowid {where}{further}))", values
        if hits.span is None:
            return f"{key} IN (SELECT rowid {where}{further})", values
        if connection.vendor == "postgresql":
            # A scalar subquery is never turned into a join, so it is asked only of the rows in the span.
            further = more and f" OR {key} IN ({more})"
            return f"{key} {between} AND ((SELECT true {where} AND rowid = {key}){further})", values
        return f"{key} IN (SELECT rowid {where} AND rowid {between}{further})", values


def newest(rows: QuerySet[M, Any], count: int) -> list[Any]:
    """The same as `rows.order_by("-pk")[:count]`, but quick for a search too.

    An index is quick for a rare word, but gathers every row that has a common one. A common word fills the
    page from the latest rows that pass the other filters, so those are tried first.
    """
    rows = rows.order_by("-pk")
    others, searches = _apart(rows)
    if searches:
        ids = list(others.values_list("pk", flat=True)[: count * _FIRST_LOOK])
        if not ids:
            return []
        found = list(_narrowed(others, searches, span=(ids[-1], ids[0]))[:count])
        if len(found) == count or len(ids) < count * _FIRST_LOOK:
            return found
        if len(searches) == 1 and len(found) < count * _RARE:
            rows = _narrowed(others, searches, rare=True)
    return list(rows[:count])


def first_keys(rows: QuerySet[M], count: int, *, narrow: bool = False) -> list[int]:
    """`newest` for rows in an order of their own, giving only their keys. See `walked` for `narrow`."""
    others, searches = _apart(rows)
    for most in (count * _FIRST_LOOK, count * _FIRST_LOOK**2) if searches else ():
        ids = list(walked(others, narrow=narrow).values_list("pk", flat=True)[:most])
        if not ids:
            return []
        looked = _narrowed(rows.model._base_manager.filter(pk__in=ids), searches, span=(min(ids), max(ids)))
        found = set(looked.values_list("pk", flat=True))
        if len(found) >= count or len(ids) < most:
            return [pk for pk in ids if pk in found][:count]
        if len(found) < count * _RARE:
            break
    return list(walked(rows, narrow=narrow).values_list("pk", flat=True)[:count])


def walked(rows: QuerySet[M, Any], *, narrow: bool = False) -> QuerySet[M, Any]:
    """The same rows, for counting them or for an order other than that of their keys.

    The database then gathers the hits and goes through one slim index, where it would fetch the row of each
    hit. `IS TRUE` does that by hiding a condition from its planner. `narrow` says that a condition on the
    rows' own columns leaves only a few, and is worth its index.
    """

    def misleads(condition: Any) -> bool:
        # PostgreSQL has statistics for everything but words.
        if connection.vendor == "postgresql":
            return isinstance(condition, _Among) and bool(condition.rhs.further)
        # A bound on the column that they are sorted by says where in that index to begin.
        column = getattr(getattr(condition, "lhs", None), "target", None)
        sorted_by = [str(name).lstrip("-") for name in rows.query.order_by[:1]]
        return isinstance(condition, _Among) or not (narrow or (column and column.name in sorted_by))

    rows = rows.all()
    conditions: list[Any] = rows.query.where.children
    conditions[:] = [
        Func(each, template="(%(expressions)s) IS TRUE", output_field=BooleanField())
        if misleads(each)
        else each
        for each in conditions
    ]
    return rows


def _apart(rows: QuerySet[M, Any]) -> tuple[QuerySet[M, Any], list[Hits]]:
    """The rows without their searches, and those."""
    others = rows.all()
    conditions = others.query.where.children
    searches = [each.rhs for each in conditions if isinstance(each, _Among)]
    conditions[:] = [each for each in conditions if not isinstance(each, _Among)]
    return others, searches


def _narrowed(rows: QuerySet[M, Any], searches: list[Hits], **how: Any) -> QuerySet[M, Any]:
    for hits in searches:
        rows = replace(hits, **how).among(rows)
    return rows
