"""Carries a request's failed tries across postponements, so that its retries run out in the end."""

from collections.abc import Mapping
from datetime import timedelta

from django.db import transaction
from django.db.models.functions import Now

from thrice.core.statements import Prepared
from thrice.llm.models import Provider, Setback

_KEPT = timedelta(days=1)
_all = Prepared(Setback.objects.all)


def recall(request: str, provider: Provider) -> int:
    found = Setback.objects.filter(request=request, provider=provider.pk, due_at__gt=Now() - _KEPT).first()
    return found.failed if found else 0


@transaction.atomic
def remember(request: str, failed: Mapping[int, int], seconds: float) -> None:
    """`failed` is by provider id. A count that is not yet due stays: identical requests that are turned
    away together have had one try each, not one after another."""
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


def any_kept() -> bool:
    return _all.exists()


def forget(request: str) -> None:
    if (found := Setback.objects.filter(request=request)).exists():
        found.delete()
