"""A pattern's evidence a page at a time, since a common mistake gathers thousands of pieces."""

from dataclasses import dataclass

from django.db.models import Q

from rules_app.models import Evidence, Pattern
from rules_app.patterns import counts
from rules_app.patterns.evidence import Weighed, weigh, weigh_all

PIECES = 25
# The first page of several is shorter, or it would push the rest of the inbox item far down.
_OPENING = 10


@dataclass(frozen=True)
class EvidencePage:
    weighed: list[Weighed]
    total: int
    # The cursors of this page and the next: the id of the piece that comes just before each.
    after: int = 0
    next: int | None = None
    # How many pieces the earlier pages hold.
    before: int = 0
    # The place of this page's last piece.
    last: int = 0

    @property
    def partial(self) -> bool:
        return len(self.weighed) < self.total

    @property
    def sections(self) -> dict[str, list[Weighed]]:
        sections: dict[str, list[Weighed]] = {
            "Data points": [],
            "Unsure": [],
            "Evidence against": [],
            "Not counted": [],
        }
        points, unsure, against, uncounted = sections.values()
        for row in self.weighed:
            if row.evidence.opposes:
                against.append(row)
            elif row.why_not:
                (unsure if row.unsure else uncounted).append(row)
            else:
                points.append(row)
        return sections


def page_of(pattern: Pattern, after: int = 0) -> EvidencePage:
    """Oldest first. If one page holds it all, the pattern is recounted too, without being saved."""
    pieces = pattern.evidence.order_by("pk").values_list("pk", "task_key")
    found = list(pieces.filter(pk__gt=after)[: PIECES + 1])
    if not after and len(found) <= PIECES:
        weighed = weigh(pattern)
        counts.recount(pattern, weighed)
        return EvidencePage(weighed, len(weighed), last=len(weighed))
    own = found[: PIECES if after else _OPENING]
    before = pieces.filter(pk__lte=after).count() if after else 0
    # Nobody should approve a pattern without having seen that something speaks against it.
    shown = dict(own) | dict([] if after else pieces.filter(opposes=True)[:PIECES])
    # Whether a piece counts depends only on the earlier ones about its task.
    of_their_tasks = Evidence.objects.filter(task_key__in=shown.values(), pk__lte=max(shown, default=0))
    weighed = weigh_all([pattern], Q(pk__in=of_their_tasks))[pattern.pk]
    return EvidencePage(
        [row for row in weighed if row.evidence.pk in shown],
        pieces.count(),
        after,
        own[-1][0] if len(found) > len(own) else None,
        before,
        before + len(own),
    )
