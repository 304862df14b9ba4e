"""How many recent failures each pattern explains, kept on the pattern so that the inbox can sort by it."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Case, Count, F, Min, OuterRef, PositiveIntegerField, Q, QuerySet, Subquery, When
from django.db.models.functions import Coalesce

from rules_app.models import Evidence, Pattern
from runs_app.models import Run
from thrice.core import clock, set_aside
from thrice.core.models import Loop

RECENT_DAYS = 30


def recently() -> datetime:
    return clock.now() - timedelta(days=RECENT_DAYS)


def explained() -> Case:
    """For a query of patterns: the stored count while it holds, and otherwise a fresh one."""
    runs = (
        _recent().filter(pattern=OuterRef("pk")).values("pattern").annotate(all=Count("run", distinct=True))
    )
    # A worker recounts within seconds of a verdict, but the reviewer's next page comes sooner.
    just_reviewed = Run.objects.filter(reviewed_at__gt=clock.now() - timedelta(minutes=1))
    unsettled = Evidence.objects.filter(run__in=just_reviewed, run__reviewed_at__gt=F("pattern__tallied_at"))
    return Case(
        When(
            Q(recent_until__gte=clock.now()) & ~Q(pk__in=unsettled.values("pattern")),
            then=F("recent_failures"),
        ),
        default=Coalesce(Subquery(runs.values("all")), 0),
        output_field=PositiveIntegerField(),
    )


def refresh() -> None:
    """Counts again for ready patterns that have changed, or whose oldest failure is no longer recent."""
    ready = Pattern.objects.filter(status=Pattern.Status.READY)
    outdated = set_aside.skip(Loop.COUNTS, ready.exclude(recent_until__gte=clock.now()))
    for pk in outdated.values_list("pk", flat=True):
        with set_aside.on_error(Loop.COUNTS, Pattern, pk), transaction.atomic():
            list(ready.select_for_update().filter(pk=pk).values("pk"))
            failures = _recent().filter(pattern=pk)
            found = failures.aggregate(
                runs=Count("run", distinct=True), oldest=Min("run__arrived_at", default=clock.now())
            )
            ready.filter(pk=pk).update(
                recent_failures=found["runs"], recent_until=found["oldest"] + timedelta(days=RECENT_DAYS)
            )


def _recent() -> QuerySet[Evidence]:
    return Evidence.objects.filter(
        Q(correction=None) | Q(correction__withdrawn=False),
        Q(run__verdict__isnull=True) | Q(run__verdict=False),
        # Where a run's calls could be compared with the expected ones, that says why it failed.
        ~Q(kind=Evidence.Kind.FINDING, placed_by="", run__expected_calls__isnull=False),
        opposes=False,
        unsure="",
        outside_fault=False,
        run__arrived_at__gte=recently(),
    )
