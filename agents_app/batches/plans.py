"""What a batch would take up among the runs that match its filters, and why it would leave the rest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, TypeVar

from django.db.models import Exists, Max, OuterRef, QuerySet

from agents_app.batches import triage
from agents_app.batches.triage import Kind, Work
from agents_app.models import Agent, PanelDecision, StageRun
from agents_app.panels import reopening
from runs_app.models import OWN_WORK, UNFINISHED, Run, Status
from runs_app.runs import selectors as run_selectors
from thrice.core import clock
from thrice.core.derived import hits
from thrice.core.errors import Invalid

MOST_RERUNS = 1000
REASONS = {
    "under_way": "The request is still under way",
    "runs_elsewhere": "The agent runs elsewhere",
    "succeeded": "The request has since got through",
    "later_run": "A later run of the same request takes its place",
    "superseded": "A later slot of its schedule or heartbeat takes its place",
    "settled": "A person has since dealt with it",
    "disagreed": "The panel’s members voted again, and really disagreed",
    "paused": "Its agent or schedule is paused",
    "removed": "Its steps are no longer kept",
}
# How many ids go into one statement.
_AT_ONCE = 500
T = TypeVar("T")


@dataclass(frozen=True)
class Plan:
    taken: list[Work]
    skipped: dict[str, int]
    # The newest run that matched. Given back as `up_to`, it gets an operator the batch that they confirmed.
    newest: int
    left: list[Work] = field(default_factory=list)

    @property
    def kinds(self) -> dict[str, int]:
        counts = Counter(work.kind for work in self.taken)
        return {kind: counts[kind] for kind in Kind.values if counts[kind]}


def recent() -> dict[str, Any]:
    """The filter with which pages offer to resume: long enough for an outage over a holiday."""
    return {"since": str(clock.today() - timedelta(days=7))}


def to_rerun(filters: dict[str, Any], up_to: int | None = None) -> Plan:
    """The latest matching run of each request."""
    matching, ended, ours = _narrowing(filters, up_to)
    latest = ours.values("intent").annotate(latest=Max("pk")).values("latest")
    rows = Run.objects.filter(pk__in=latest).annotate(left=triage.why_not_rerun()).order_by("pk")
    found = [Work(*row) for row in rows.values_list("pk", "status", "left")]
    all_count, ended_count, our_count = matching.count(), ended.count(), ours.count()
    skipped = Counter(
        under_way=all_count - ended_count,
        runs_elsewhere=ended_count - our_count,
        later_run=our_count - len(found),
    )
    return _plan(found, matching.aggregate(newest=Max("pk", default=0))["newest"], skipped)


def plainly_too_many_to_rerun(filters: dict[str, Any]) -> bool:
    """Tells from the latest matches alone, which spares a page from planning for every run there is."""
    *_, ours = _narrowing(filters, None)
    wanted = ours.alias(left=triage.why_not_rerun()).filter(left="")
    return len(set(hits.newest(wanted.values_list("intent", flat=True), MOST_RERUNS * 3 // 2))) > MOST_RERUNS


def to_resume(filters: dict[str, Any], up_to: int | None = None) -> Plan:
    """What faults stopped, or else the runs of the status that the filters name."""
    return for_stopped(list(stopped(filters, up_to).values_list("pk", flat=True)))


def stopped(filters: dict[str, Any], up_to: int | None = None) -> QuerySet[Run]:
    status = filters.get("status") or Status.ERRORED
    if status not in (Status.ERRORED, Status.CANCELLED, Status.FAILED):
        raise Invalid(
            "Only runs that errored, were cancelled or failed on a budget can be resumed.", "status"
        )
    matching = _matching(filters | {"status": ""}, up_to)
    if status != Status.ERRORED:
        return matching.filter(OWN_WORK, status=status, over_budget=status == Status.FAILED)
    # A time-out on a panel and a verifying call with no answer stop work too, though no run errors.
    unanswered = StageRun.objects.filter(state=StageRun.State.FAILED, calls__gt=0, verified=None).order_by()
    timed_out = reopening.stopped_turns().filter(round__decision__status=PanelDecision.Status.ESCALATED)
    faults = Run.objects.filter(status=status).values("pk")
    return matching.filter(
        pk__in=faults.union(
            timed_out.order_by().values("run"),
            unanswered.values("run"),
            unanswered.values("decision__rounds__turns__run"),
        )
    )


def for_stopped(run_ids: Sequence[int]) -> Plan:
    """Sorts stopped runs into pieces of work, with one for each decision or pipeline run."""
    rows = [work for some in in_parts(sorted(run_ids)) for work in triage.of_stopped(some)]
    by_name: dict[str, Work] = {}
    for work in rows:
        known = by_name.setdefault(work.name, work)
        if known.left and (not work.left or work.left == "paused"):
            by_name[work.name] = work
    return _plan(list(by_name.values()), rows[-1].run if rows else 0, Counter())


def in_parts(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + _AT_ONCE] for start in range(0, len(items), _AT_ONCE))


def _plan(found: list[Work], newest: int, skipped: Counter[str]) -> Plan:
    left = [work for work in found if work.left]
    skipped.update(work.left for work in left)
    counts = {reason: skipped[reason] for reason in REASONS if skipped[reason]}
    return Plan([work for work in found if not work.left], counts, newest, left)


def _matching(filters: dict[str, Any], up_to: int | None) -> QuerySet[Run]:
    return run_selectors.runs(**filters).filter(erased_at=None, **({"pk__lte": up_to} if up_to else {}))


def _narrowing(filters: dict[str, Any], up_to: int | None) -> tuple[QuerySet[Run], ...]:
    matching = _matching(filters, up_to).filter(OWN_WORK)
    # A second run of a request that is under way would only ask for the same approvals again.
    ended = matching.exclude(intent__in=Run.objects.filter(status__in=UNFINISHED).values("intent"))
    return matching, ended, ended.filter(Exists(Agent.objects.filter(slug=OuterRef("agent"))))
