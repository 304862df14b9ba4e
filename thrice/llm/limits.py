"""A provider's rate limit and concurrency cap, kept in the database so that they hold across workers."""

import random
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models.functions import Least, Now

from thrice.core import locks
from thrice.llm.chat import Busy
from thrice.llm.models import Provider, Slot

# A request counts from its answer or from this long after it was let through, whichever comes first.
# Counting from the moment it was let through would let a slow request and a quick one arrive too close.
_TRAVEL = timedelta(seconds=1)
_under_way: dict[object, tuple[str, float]] = {}


class Full(Busy):
    """Every slot is in use. One may come free at any moment, so `seconds` is only a guess."""


def take(provider: Provider) -> Slot | None:
    """Lets one try through, or raises `Busy`. A provider with no limit needs no slot."""
    if not provider.pk or not (provider.rate_limit or provider.max_concurrent):
        return None
    # Checked first without a lock, so that callers who must wait do not hold up other writers.
    _check(provider)
    with transaction.atomic():
        list(Provider.objects.select_for_update(no_key=True).filter(pk=provider.pk).values_list("pk"))
        now = _check(provider)
        if now is None:
            return None
        past = now - timedelta(seconds=provider.rate_window_seconds)
        Slot.objects.filter(provider=provider, arrived_by__lt=past).exclude(held_until__gt=now).delete()
        held_until = now + _lease() if provider.max_concurrent else None
        return Slot.objects.create(provider=provider, arrived_by=now + _TRAVEL, held_until=held_until)


def kept(slot: Slot | None) -> AbstractContextManager[None]:
    """Renews the slot while the call lasts. If this process dies, the slot runs out."""
    if not (slot and slot.held_until):
        return nullcontext()
    return locks.renewing(lambda: Slot.objects.filter(pk=slot.pk).update(held_until=Now() + _lease()))


@contextmanager
def trying(provider: Provider) -> Iterator[None]:
    _under_way[key := object()] = provider.name, time.monotonic()
    try:
        yield
    finally:
        del _under_way[key]


def under_way() -> list[tuple[str, float]]:
    """This process's tries: the provider's name, and when each began on the monotonic clock."""
    return list(_under_way.copy().values())


def release(slot: Slot | None) -> None:
    if slot:
        with transaction.atomic(savepoint=False):
            Slot.objects.filter(pk=slot.pk).update(held_until=None, arrived_by=Least("arrived_by", Now()))


def _check(provider: Provider) -> datetime | None:
    """Raises `Busy` if there is no room. Returns the database's time, or None if the provider is gone."""
    now: datetime | None = Provider.objects.filter(pk=provider.pk).values_list(Now(), flat=True).first()
    if now is None:
        return None
    slots = Slot.objects.filter(provider=provider)
    if limit := provider.rate_limit:
        window = timedelta(seconds=provider.rate_window_seconds)
        recent = slots.filter(arrived_by__gt=now - window).order_by("-arrived_by")
        if blocking := recent[limit - 1 :].first():
            raise Busy(
                f"{provider} is at its rate limit of {limit:,} in {provider.rate_window_seconds:,} s.",
                (blocking.arrived_by + window - now).total_seconds(),
            )
    if (most := provider.max_concurrent) and slots.filter(held_until__gt=now).count() >= most:
        raise Full(f"{provider} is at its limit of {most:,} at once.", random.uniform(1, 4))
    return now


def _lease() -> timedelta:
    return timedelta(seconds=settings.THRICE_LEASE_SECONDS)
