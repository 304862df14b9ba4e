"""Reruns of every run that matches a filter."""

from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Count, Exists, Max, OuterRef, QuerySet

from agents_app.executor import services, transitions
from agents_app.models import Agent, Batch
from runs_app.models import OWN_WORK, UNFINISHED, Run
from runs_app.runs import selectors as run_selectors
from thrice.core import audit
from thrice.core.derived import hits
from thrice.core.errors import Invalid, TooLarge
from thrice.core.roles import Actor

MOST_RUNS = 1000
# The other filters can name a person, so a batch keeps only the fact that they were used.
_KEPT_FILTERS = ("agent", "status")


@dataclass(frozen=True)
class Plan:
    """The latest matching run of each request, and how many matches are passed over, by reason."""

    run_ids: list[int]
    skipped: dict[str, int]
    newest: int


def plan(filters: dict[str, Any], up_to: int | None = None) -> Plan:
    """`up_to` is the newest run that the operator was shown, so that they get the batch they confirmed."""
    matching, ended, ours = _narrowing(filters, up_to)
    latest = sorted(ours.values("intent").annotate(latest=Max("pk")).values_list("latest", flat=True))
    all_count, ended_count, our_count = matching.count(), ended.count(), ours.count()
    skipped = {
        "under_way": all_count - ended_count,
        "runs_elsewhere": ended_count - our_count,
        "later_run": our_count - len(latest),
    }
    newest = matching.aggregate(newest=Max("pk", default=0))["newest"]
    return Plan(latest, {reason: count for reason, count in skipped.items() if count}, newest)


def plainly_too_large(filters: dict[str, Any]) -> bool:
    """Tells from the latest matches alone, which spares a page from planning for every run there is."""
    *_, ours = _narrowing(filters, None)
    return len(set(hits.newest(ours.values_list("intent", flat=True), MOST_RUNS * 3 // 2))) > MOST_RUNS


def _narrowing(filters: dict[str, Any], up_to: int | None) -> tuple[QuerySet[Run], ...]:
    matching = run_selectors.runs(**filters).filter(
        OWN_WORK, erased_at=None, **({"pk__lte": up_to} if up_to else {})
    )
    # A second run of a request that is under way would only ask for the same approvals again.
    ended = matching.exclude(intent__in=Run.objects.filter(status__in=UNFINISHED).values("intent"))
    return matching, ended, ended.filter(Exists(Agent.objects.filter(slug=OuterRef("agent"))))


@transaction.atomic
def start(actor: Actor, filters: dict[str, Any], up_to: int | None = None) -> Batch:
    planned = plan(filters, up_to)
    if not planned.run_ids:
        raise Invalid("No run that matches can be rerun here.")
    if len(planned.run_ids) > MOST_RUNS:
        raise TooLarge(f"A batch may have {MOST_RUNS:,} runs at most; {len(planned.run_ids):,} match.")
    used = {name: value if name in _KEPT_FILTERS else True for name, value in filters.items() if value}
    batch = Batch.objects.create(filters=used, skipped=planned.skipped, created_by=actor.name)
    services.rerun_all(actor, Run.objects.filter(pk__in=planned.run_ids).order_by("pk"), batch)
    audit.record(actor, "batch.started", batch, runs=len(planned.run_ids), **used)
    return batch


def progress(batch: Batch) -> dict[str, Any]:
    statuses = dict(Run.objects.filter(execution__batch=batch).values_list("status").annotate(Count("pk")))
    finished = sum(count for status, count in statuses.items() if status not in UNFINISHED)
    return {"statuses": statuses, "total": sum(statuses.values()), "finished": finished}


@transaction.atomic
def cancel(actor: Actor, batch: Batch) -> None:
    for run in Run.objects.filter(execution__batch=batch, status__in=UNFINISHED).only("pk").order_by("pk"):
        if not transitions.lock(run.pk).finished:
            services.cancel(actor, run)
