"""Slows the guessing of passwords. Tries are counted in the database, so the limits hold across machines."""

import math
from datetime import timedelta

from django.db import transaction

from thrice.core import clock
from thrice.core.errors import Refusal
from thrice.core.models import SignInTry
from thrice.core.text import fingerprint

WINDOW = timedelta(minutes=15)
_MOST = {"name": 5, "address": 50}


class Throttled(Refusal):
    status = 429

    def __init__(self, wait: timedelta) -> None:
        self.seconds = math.ceil(wait.total_seconds())
        minutes = math.ceil(self.seconds / 60)
        super().__init__(
            f"Too many wrong passwords. Try again in {minutes} minute{'s' * (minutes > 1)}, "
            "or ask an admin for a sign-in link."
        )


def count_try(username: str, address: str) -> None:
    """Commits the try before it counts, so that tries sent together cannot all slip under the limit.

    A name that nobody has is counted too, or the limit would show which names exist.
    """
    since = clock.now() - WINDOW
    with transaction.atomic():
        SignInTry.objects.filter(made_at__lte=since).delete()
        mine = SignInTry.objects.create(name=fingerprint(username), address=address)
    others = SignInTry.objects.exclude(pk=mine.pk).order_by("-made_at").values_list("made_at", flat=True)
    for field, most in _MOST.items():
        if (value := getattr(mine, field)) and (last := others.filter(**{field: value})[most - 1 : most]):
            # A refused try does not make the wait longer.
            mine.delete()
            raise Throttled(last[0] - since)


def forgive(username: str) -> None:
    SignInTry.objects.filter(name=fingerprint(username)).delete()
