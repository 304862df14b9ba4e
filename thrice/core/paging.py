"""Paging for pages and the API. Long lists page by id, which stays quick and stable while rows arrive."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest

from thrice.core.derived.hits import newest
from thrice.core.errors import Invalid

M = TypeVar("M", bound=Model)
T = TypeVar("T")
PAGE_SIZE = 50
# Where a page stops counting, and shows "999+".
MANY = 1000


class Sliceable(Protocol):
    def __getitem__(self, part: slice, /) -> Any: ...


@dataclass
class Page(Generic[T]):
    items: list[T]
    next: str | None
    first: str | None
    # The cursor of this page and of the next.
    cursor: int = 0
    next_cursor: int | None = None


def newest_first(request: HttpRequest, rows: QuerySet[M], limit: int = PAGE_SIZE) -> Page[M]:
    cursor = _cursor(request)
    found = newest(rows.filter(pk__lt=cursor) if cursor else rows, limit + 1)
    return _page(request, found[:limit], found[limit - 1].pk if len(found) > limit else None)


def by_ids(
    request: HttpRequest, rows: QuerySet[M], limit: int, ids_after: Callable[[int, int], list[int]]
) -> Page[M]:
    """Reads only the page's own rows. `ids_after` takes the id of the row before it, or 0, and a count."""
    ids = ids_after(_cursor(request), limit + 1)
    found = rows.in_bulk(ids[:limit])
    last = ids[limit - 1] if len(ids) > limit else None
    return _page(request, [found[pk] for pk in ids if pk in found], last)


def in_order(request: HttpRequest, rows: Sliceable, limit: int = PAGE_SIZE) -> Page[Any]:
    """For short lists with an order of their own; the cursor is an offset."""
    start = _cursor(request)
    found = list(rows[start : start + limit + 1])
    return _page(request, found[:limit], start + limit if len(found) > limit else None)


def count_up_to(rows: QuerySet[Any], most: int) -> int:
    return len(newest(rows.values_list("pk", flat=True), most))


def _cursor(request: HttpRequest) -> int:
    cursor = request.GET.get("cursor") or "0"
    if not (cursor.isdecimal() and len(cursor) < 18):
        raise Invalid("Use the address that the previous page gave as `next`.", "cursor")
    return int(cursor)


def _page(request: HttpRequest, items: list[T], cursor: Any) -> Page[T]:
    query = request.GET.copy()
    query.pop("cursor", None)
    first = f"{request.path}?{query.urlencode()}" if _cursor(request) else None
    query["cursor"] = str(cursor)
    following = f"{request.path}?{query.urlencode()}" if cursor else None
    return Page(items, following, first, _cursor(request), cursor)
