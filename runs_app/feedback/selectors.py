from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from runs_app.models import Feedback
from thrice.core.errors import Invalid
from thrice.core.fields import Head
from thrice.core.search import matching

STATUSES = {"down": "Thumb down", "up": "Thumb up", "waiting": "Waiting for its run"}


@dataclass
class Opinion:
    """All that one run's user has said."""

    standing: list[Feedback] = field(default_factory=list)
    # What they said before they changed their thumb.
    withdrawn: list[Feedback] = field(default_factory=list)

    @property
    def latest(self) -> Feedback:
        return self.standing[-1]


def find(agent: str = "", status: str = "", q: str = "", run: int | None = None) -> QuerySet[Feedback]:
    """What stands. A thumb that was followed by a comment is listed once, with the comment."""
    if status and status not in STATUSES:
        raise Invalid(f"Choose from {', '.join(STATUSES)}.", "status")
    commented = Feedback.standing.filter(run=OuterRef("run")).exclude(comment="")
    found = Feedback.standing.exclude(Exists(commented), comment="")
    if agent:
        found = found.filter(Q(run__agent=agent) | Q(run=None, scope__in=["", agent]))
    if status:
        found = found.filter(run=None) if status == "waiting" else found.filter(good=status == "up")
    if run is not None:
        found = found.filter(run=run)
    found = matching(found, q, "comment", "session", "trace_id")
    columns = [each.name for each in Feedback._meta.fields]
    return found.select_related("run").only(*columns, "run__agent").annotate(task=Head("run__task", 200))


def opinions(runs: Collection[int]) -> dict[int, Opinion]:
    """By run, for those that have any that stands. An imported file may hold only what was withdrawn."""
    found: dict[int, Opinion] = defaultdict(Opinion)
    for each in Feedback.objects.filter(run__in=runs).order_by("created_at", "pk"):
        opinion = found[each.run_id or 0]
        (opinion.withdrawn if each.withdrawn else opinion.standing).append(each)
    return {run: opinion for run, opinion in found.items() if opinion.standing}


def totals(agent: str) -> dict[str, int]:
    """How many of the agent's runs have each thumb."""
    # The agent is not filtered on, or the database would go through all of that agent's runs.
    return Feedback.standing.aggregate(
        up=Count("run", distinct=True, filter=Q(good=True, run__agent=agent)),
        down=Count("run", distinct=True, filter=Q(good=False, run__agent=agent)),
    )


def unreviewed_thumbs_down() -> QuerySet[Feedback]:
    """Nobody has reviewed their runs since they came."""
    unread = Q(run__reviewed_at=None) | Q(run__reviewed_at__lt=F("created_at"))
    return Feedback.standing.filter(unread, good=False, run__isnull=False)
