"""The evidence that the review model reads. An upgrade or an import of any size costs a bounded sum."""

from typing import Any

from django.db.models import Q, QuerySet

from rules_app.models import Evidence

LATEST = 500


def notes() -> QuerySet[Evidence]:
    """Of the workspace's latest corrections and reflections, those that are in a pattern and still stand."""
    # An edited correction is new evidence. Reflections are many and never edited, so an index orders them.
    corrections = Evidence.objects.filter(correction__gt=0).order_by("-created_at", "-correction")
    reflections = Evidence.objects.filter(reflection__gt=0).order_by("-reflection")
    return Evidence.objects.filter(
        Q(correction=None) | Q(correction__withdrawn=False, correction__rule=None),
        pk__in=_first(corrections).union(_first(reflections), all=True),
        pattern__isnull=False,
        run__scripted=False,
    )


def evidence() -> QuerySet[Evidence]:
    """Those notes, and the latest evidence of any kind, which takes in findings."""
    return Evidence.objects.filter(
        pk__in=notes().values("pk").union(_first(Evidence.objects.order_by("-pk")), all=True)
    )


def _first(ordered: QuerySet[Evidence]) -> QuerySet[Evidence, Any]:
    """Wrapped, because SQLite allows no limit directly inside a union."""
    return Evidence.objects.filter(pk__in=ordered.values("pk")[:LATEST]).values("pk")
