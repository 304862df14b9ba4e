"""Carries a request's failed tries across postponements, so that its retries run out in the end."""

from collections.abc import Mapping
from datetime import timedelta

from django.db import transaction
from django.db.models.functions import Now

from thrice.llm.models import Provider, Setback

_KEPT = timedelta(days=1)


def recall(request: str, provider: Provider) -> int:
    found = Setback.objects.filter(request=request, provider=provider.pk, due_at__gt=Now() - _KEPT).first()
    return found.failed if found else 0


@transaction.atomic
def remember(request: str, failed: Mapping[int, int], seconds: float) -> None:
    """Stores the number of failed tries for each provider id, for a request that returns in `seconds`.

    A count that is not yet due is kept, so identical requests that fail together count as one try.
    """
    Setback.objects.filter(due_at__lt=Now() - _KEPT).delete()
    Setback.objects.filter(request=request, provider__in=failed, due_at__lte=Now()).delete()
    due_at = Now() + timedelta(seconds=seconds)
    Setback.objects.bulk_create(
        [
            Setback(request=request, provider=provider, failed=failed[provider.pk], due_at=due_at)
            for provider in Provider.objects.filter(pk__in=failed)
        ],
        ignore_conflicts=True,
    )


def forget(request: str) -> None:
    # There is seldom anything to delete, and a read does not wait for SQLite's write lock.
    if (found := Setback.objects.filter(request=request)).exists():
        found.delete()
