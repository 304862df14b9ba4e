"""Lists what waits in the inbox, the number on its badge, and past decisions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.core.cache import cache
from django.db.models import Count, F, Q, QuerySet, Value

from rules_app.inbox.kinds import VIEWS, Kind, all_kinds
from rules_app.models import Comment, Decision, Mark
from thrice.core import clock
from thrice.core.accounts.selectors import person_named
from thrice.core.derived.hits import newest
from thrice.core.errors import Invalid
from thrice.core.models import AuditEntry, Person
from thrice.core.paging import MANY
from thrice.core.roles import Actor, Right
from thrice.core.search import matching
from thrice.core.text import fingerprint, storable

NOBODY = "nobody"
_MANY_FOUND = 100
_BADGE_SECONDS = 5
_REPORTS_PER_RECOUNT = 1000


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
    def owner(self) -> str:
        return str(self.record.of_agent or getattr(self.record, "panel", "All agents"))

    @property
    def scripted(self) -> bool:
        return getattr(self.record, "scripted", False)

    @property
    def at_stake(self) -> str:
        return self.kind.at_stake(self.record)

    @property
    def stamp(self) -> str:
        """Changes with the item's wording, so that a bulk decision is on what the reviewer read."""
        return fingerprint(self.record.title, self.at_stake)[:12]

    @property
    def rank(self) -> tuple[bool, int, int, int]:
        return not self.kind.urgent, -self.record.explains, self.kind.order, -self.record.pk


@dataclass(frozen=True)
class Queue:
    """The waiting items that pass these filters. Slice it to get them, most important first."""

    kind: str = ""
    agent: str = ""
    # A username, or `nobody`.
    assignee: str = ""
    q: str = ""
    snoozed: bool = False
    view: str = ""
    # The id of a group of failures, to list its runs one by one.
    group: int = 0

    def __getitem__(self, part: slice) -> list[Item]:
        names = [kind.name for kind in all_kinds()]
        if self.kind and self.kind not in names:
            raise Invalid(f"Choose from {', '.join(names)}.", "kind")
        if self.view and self.view not in VIEWS:
            raise Invalid(f"Choose from {', '.join(VIEWS)}.", "view")
        counts = self.capped_counts if self.only is None else {}
        chosen = {kind: self._rows[kind] for kind in counts if counts[kind] and self.view in ("", kind.view)}
        found = [
            Item(kind, record)
            for kind, rows in ([self.only] if self.only else chosen.items())
            for record in self._most_important(kind, rows, part.stop)
        ]
        return _with_marks(sorted(found, key=lambda item: item.rank)[part])

    def _most_important(self, kind: Kind, rows: QuerySet[Any], count: int) -> list[Any]:
        if not isinstance(rows.query.annotations["explains"], Value):
            return list(rows.order_by("-explains", "-pk")[:count])
        # Where every row explains as much, the newest come first, and an index gives them without sorting.
        if self.q and not self.only and count <= self.cap:
            # Counting has found them already, which spares a second search.
            return list(kind.waiting().filter(pk__in=self._newest[kind][:count]).order_by("-pk"))
        return newest(rows, count)

    def counts(self) -> dict[Kind, int]:
        """For every kind, whichever one is chosen."""
        return dict.fromkeys(all_kinds(), 0) | {kind: rows.count() for kind, rows in self._rows.items()}

    @property
    def cap(self) -> int:
        return _MANY_FOUND if self.q else MANY

    @cached_property
    def capped_counts(self) -> dict[Kind, int]:
        """Like `counts`, but each stops at `cap`, so that a long backlog does not slow the page."""
        # Unfiltered counts also renew the badge, so that it agrees with the page that shows them.
        badge_key = _badge_key() if self == Queue(self.kind, view=self.view, group=self.group) else None
        counts = {kind: len(ids) for kind, ids in self._newest.items()}
        if badge_key:
            cache.set(badge_key, sum(counts.values()), _BADGE_SECONDS)
        return dict.fromkeys(all_kinds(), 0) | counts

    @property
    def counts_by_view(self) -> dict[str, int]:
        counts = self.capped_counts.items()
        return {view: sum(count for kind, count in counts if kind.view == view) for view in VIEWS}

    @cached_property
    def only(self) -> tuple[Kind, QuerySet[Any]] | None:
        """The one kind that was asked for, with all its items, grouped or not."""
        name = "failed" if self.group else self.kind
        for kind in (kind for kind in all_kinds() if kind.name == name):
            rows = self._filtered(kind)
            return kind, rows.filter(failure_groups__group=self.group) if self.group else rows
        return None

    @cached_property
    def _rows(self) -> dict[Kind, QuerySet[Any]]:
        if self.snoozed:
            return {kind: self._filtered(kind) for kind in all_kinds() if kind.name in self._kinds_snoozed}
        rows = {kind: self._filtered(kind) for kind in all_kinds()}
        return rows if self.q else {kind: kind.ungrouped(some) for kind, some in rows.items()}

    @cached_property
    def _newest(self) -> dict[Kind, list[int]]:
        rows = self._rows.items()
        return {kind: newest(some.values_list("pk", flat=True), self.cap) for kind, some in rows}

    @cached_property
    def _kinds_snoozed(self) -> set[str]:
        return set(_snoozes().values_list("kind", flat=True).distinct())

    @cached_property
    def _assignees(self) -> list[Person]:
        person = person_named(self.assignee)
        return [person] if person else []

    def _filtered(self, kind: Kind) -> QuerySet[Any]:
        rows = kind.waiting()
        if self.snoozed or kind.name in self._kinds_snoozed:
            is_snoozed = Q(pk__in=_snoozes().filter(kind=kind.name).values("item_id"))
            rows = rows.filter(is_snoozed if self.snoozed else ~is_snoozed)
        if self.agent:
            rows = kind.of_agent(rows, storable(self.agent))
        if self.assignee == NOBODY:
            assigned = Mark.objects.filter(kind=kind.name, assignee__isnull=False)
            rows = rows.exclude(pk__in=assigned.values("item_id"))
        elif self.assignee:
            theirs = Mark.objects.filter(kind=kind.name, assignee__in=self._assignees)
            rows = rows.filter(pk__in=theirs.values("item_id"))
        return matching(rows, self.q, *kind.searched)


def badge_count() -> int:
    """The number in the sidebar. What people do shows at once, and what programs do within seconds."""
    known: int | None = cache.get(_badge_key())
    return sum(Queue().capped_counts.values()) if known is None else known


def assignable() -> list[Person]:
    people = Person.objects.filter(is_active=True).order_by("username")
    return [person for person in people if person.actor.may(Right.TRIAGE)]


def decisions(q: str = "") -> QuerySet[Decision]:
    return matching(Decision.objects.defer("changes"), q, "summary", "author")


def last_undoable(actor: Actor) -> Decision | None:
    return decisions().filter(actor_key=actor.key, undone_by="").last()


def _snoozes() -> QuerySet[Mark]:
    return Mark.objects.filter(snoozed_until__gt=clock.now())


def _badge_key() -> str:
    """Names the latest change in the audit log, so that a change made in any process renews the badge.

    Runs and outcomes may arrive many times a second, and must not make every page count again. Only one in
    a thousand is taken for a change, which keeps this query from reading back through all of them.
    """
    changes = AuditEntry.objects.alias(turn=F("pk") % _REPORTS_PER_RECOUNT).filter(
        ~Q(action__in=["run.reported", "outcome.recorded"]) | Q(turn=0)
    )
    return f"inbox-badge:{fingerprint(str(changes.values_list('pk', 'created_at').last()))}"


def _with_marks(items: list[Item]) -> list[Item]:
    ids = [item.record.pk for item in items]
    marked = Mark.objects.filter(item_id__in=ids).select_related("assignee")
    marks = {(mark.kind, mark.item_id): mark for mark in marked}
    counted = Comment.objects.filter(item_id__in=ids).values_list("kind", "item_id").annotate(Count("pk"))
    comments = {(kind, pk): count for kind, pk, count in counted}
    for item in items:
        about = item.kind.name, item.record.pk
        item.mark, item.comments = marks.get(about), comments.get(about, 0)
    return items
