"""Lists what waits, in order."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Count, Q, QuerySet, Value

from rules_app.inbox.kinds import Kind, all_kinds, stocked_kinds
from rules_app.models import Comment, Mark
from thrice.core import clock
from thrice.core.derived.hits import newest
from thrice.core.errors import Invalid
from thrice.core.models import AuditEntry
from thrice.core.paging import MANY, count_up_to
from thrice.core.search import matching
from thrice.core.statements import Prepared
from thrice.core.text import fingerprint, storable

NOBODY = "nobody"
_FRESH_SECONDS = 5
_STREAMED = ("run.reported", "outcome.recorded")
_LOOK_BACK = 20
_MANY_FOUND = 100


class _Size(NamedTuple):
    items: int
    # The latest audit entry when they were counted.
    audited: object
    counted_at: float


_latest = _Size(0, None, 0)


@dataclass
class Item:
    kind: Kind
    record: Any
    mark: Mark | None = None
    comments: int = 0

    @property
    def key(self) -> str:
        return f"{self.kind.name}-{self.record.pk}"

    @property
    def stamp(self) -> str:
        """Changes with the item's wording, so that a bulk decision is on what the reviewer read."""
        return fingerprint(self.record.title)[:12]

    @property
    def rank(self) -> tuple[bool, int, int, int]:
        return not self.kind.urgent, -self.record.explains, self.kind.order, -self.record.pk


@dataclass(frozen=True)
class Glance:
    """The queue as one page sees it."""

    chosen: str
    # It lacks kinds that are known to be empty.
    rows: dict[Kind, QuerySet[Any]]
    # For every kind. Each stops at `most`, so that a long backlog costs no more to show than a short one.
    counts: dict[Kind, int]
    most: int

    def __getitem__(self, part: slice) -> list[Item]:
        kinds = [kind for kind in self.counts if self.chosen in ("", kind.name)]
        if not kinds:
            raise Invalid(f"Choose from {', '.join(kind.name for kind in self.counts)}.", "kind")
        found = [
            Item(kind, record)
            for kind in kinds
            if self.counts[kind]
            for record in _foremost(self.rows[kind], part.stop)
        ]
        return _with_marks(sorted(found, key=lambda item: item.rank)[part])


@dataclass(frozen=True)
class Queue:
    kind: str = ""
    agent: str = ""
    # A username, or `nobody`.
    assignee: str = ""
    q: str = ""
    snoozed: bool = False

    def counts(self) -> dict[Kind, int]:
        """For every kind, whichever one is chosen."""
        return dict.fromkeys(all_kinds(), 0) | {kind: rows.count() for kind, rows in self._rows().items()}

    def glance(self) -> Glance:
        global _latest
        since = _last_audited() if self == Queue(self.kind) else None
        rows, most = self._rows(), _MANY_FOUND if self.q else MANY
        counts = {kind: count_up_to(rows[kind], most) if kind in rows else 0 for kind in all_kinds()}
        if since is not None:
            _latest = _Size(sum(counts.values()), since, time.monotonic())
        return Glance(self.kind, rows, counts, most)

    def __getitem__(self, part: slice) -> list[Item]:
        return self.glance()[part]

    def _rows(self) -> dict[Kind, QuerySet[Any]]:
        asleep = Mark.objects.filter(snoozed_until__gt=clock.now())
        sleepy = set(asleep.values_list("kind", flat=True).distinct())
        rows = {}
        for kind in stocked_kinds():
            if self.snoozed and kind.name not in sleepy:
                continue
            found = kind.waiting()
            if kind.name in sleepy:
                sleeping = Q(pk__in=asleep.filter(kind=kind.name).values("item_id"))
                found = found.filter(sleeping if self.snoozed else ~sleeping)
            rows[kind] = matching(self._narrowed(found, kind), self.q, *kind.searched)
        return rows

    def _narrowed(self, rows: QuerySet[Any], kind: Kind) -> QuerySet[Any]:
        if self.agent:
            rows = kind.of_agent(rows, storable(self.agent))
        if not self.assignee:
            return rows
        marks = Mark.objects.filter(kind=kind.name)
        if self.assignee == NOBODY:
            return rows.exclude(pk__in=marks.exclude(assignee=None).values("item_id"))
        return rows.filter(pk__in=marks.filter(assignee__username=self.assignee).values("item_id"))


def size() -> int:
    """For the badge on every page. What people do shows at once, and what programs do within seconds."""
    known = _latest
    if time.monotonic() - known.counted_at < _FRESH_SECONDS and known.audited == _last_audited():
        return known.items
    return sum(Queue().glance().counts.values())


@Prepared
def _audited() -> QuerySet[AuditEntry, Any]:
    return AuditEntry.objects.order_by("-pk").values_list("pk", "created_at", "action")[:_LOOK_BACK]


def _last_audited() -> object:
    """Runs and outcomes may arrive many times a second, and must not have every page count again."""
    return next((entry for entry in _audited.values() if entry[2] not in _STREAMED), ())


def _foremost(rows: QuerySet[Any], count: int) -> list[Any]:
    if isinstance(rows.query.annotations["explains"], Value):
        return newest(rows, count)
    return list(rows.order_by("-explains", "-pk")[:count])


def _with_marks(items: list[Item]) -> list[Item]:
    ids = [item.record.pk for item in items]
    marks = {
        (mark.kind, mark.item_id): mark
        for mark in Mark.objects.filter(item_id__in=ids).select_related("assignee")
    }
    counted = Comment.objects.filter(item_id__in=ids).values_list("kind", "item_id").annotate(Count("pk"))
    comments = {(kind, pk): count for kind, pk, count in counted}
    for item in items:
        item.mark, item.comments = (
            marks.get((item.kind.name, item.record.pk)),
            comments.get((item.kind.name, item.record.pk), 0),
        )
    return items
