"""Filters on what a derived index finds, and reads the newest of it without gathering all of it."""

from dataclasses import dataclass, replace
from typing import Any, TypeVar

from django.db.models import F, Lookup, Model, QuerySet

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
    value: str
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
        if hits.rare and connection.vendor == "postgresql":
            return f"{key} = ANY(ARRAY(SELECT rowid {where}))", [hits.value]
        if hits.span is None:
            return f"{key} IN (SELECT rowid {where})", [hits.value]
        if connection.vendor == "postgresql":
            # A scalar subquery is never turned into a join, so it is asked only of the rows in the span.
            return f"{key} >= %s AND (SELECT true {where} AND rowid = {key})", [hits.span[0], hits.value]
        return f"{key} IN (SELECT rowid {where} AND rowid BETWEEN %s AND %s)", [hits.value, *hits.span]


def newest(rows: QuerySet[M, Any], count: int) -> list[Any]:
    """The same as `rows.order_by("-pk")[:count]`, but quick for a search too.

    An index is quick for a rare word, but gathers every row that has a common one. A common word fills the
    page from the latest rows that pass the other filters, so those are tried first.
    """
    rows = rows.order_by("-pk")
    others = rows.all()
    conditions = others.query.where.children
    if searches := [each.rhs for each in conditions if isinstance(each, _Among)]:
        conditions[:] = [each for each in conditions if not isinstance(each, _Among)]
        ids = list(others.values_list("pk", flat=True)[: count * _FIRST_LOOK])
        if not ids:
            return []
        found = list(_narrowed(others, searches, span=(ids[-1], ids[0]))[:count])
        if len(found) == count or len(ids) < count * _FIRST_LOOK:
            return found
        if len(searches) == 1 and len(found) < count * _RARE:
            rows = _narrowed(others, searches, rare=True)
    return list(rows[:count])


def _narrowed(rows: QuerySet[M, Any], searches: list[Hits], **how: Any) -> QuerySet[M, Any]:
    for hits in searches:
        rows = replace(hits, **how).among(rows)
    return rows
