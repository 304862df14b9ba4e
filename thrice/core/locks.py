"""Named locks for background jobs that one worker should do at a time. A dead holder's lock runs out."""

import logging
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from django.conf import settings
from django.db import DatabaseError, connection, transaction
from django.db.models import Q
from django.db.models.functions import Now

from thrice.core import erasures
from thrice.core.models import Lock

logger = logging.getLogger(__name__)


@contextmanager
def holding(name: str, seconds: float = 60) -> Iterator[Callable[[], bool] | None]:
    """Yields None if the lock is taken, else a function that renews it and says whether the job may go on.

    Renew inside each write's transaction. Then a holder that was replaced can write nothing, and nor can one
    that may have read what has since been erased. So take the lock before reading.
    """
    holder, until = secrets.token_hex(16), Now() + timedelta(seconds=seconds)
    with transaction.atomic():
        Lock.objects.bulk_create([Lock(name=name, holder=holder, until=until)], ignore_conflicts=True)
        ours_or_expired = Lock.objects.filter(Q(holder=holder) | Q(until__lte=Now()), name=name)
        taken = ours_or_expired.update(holder=holder, until=until)
    if not taken:
        yield None
        return
    ours = Lock.objects.filter(name=name, holder=holder)
    try:
        watch = erasures.Watch()
        yield lambda: bool(ours.update(until=until)) and not watch.overtaken()
    finally:
        ours.delete()


@contextmanager
def kept_alive(name: str) -> Iterator[Callable[[], bool] | None]:
    """`holding`, for work that makes slow calls. The lock outlives its worker by no more than a lease."""
    with holding(name, settings.THRICE_LEASE_SECONDS) as renew, renewing(renew) if renew else nullcontext():
        yield renew


@contextmanager
def renewing(renew: Callable[[], object]) -> Iterator[None]:
    """Calls `renew` three times in each lease, on a thread that has ended when the block has."""
    if connection.in_atomic_block:
        # Another connection cannot see a lease that is not committed, and might wait for this one's locks.
        yield
        return
    done = threading.Event()

    def keep_renewing() -> None:
        while not done.wait(settings.THRICE_LEASE_SECONDS / 3):
            try:
                with transaction.atomic():
                    renew()
            except DatabaseError as error:
                logger.warning("A lease could not be renewed: %s", error)
            finally:
                connection.close()

    thread = threading.Thread(target=keep_renewing, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def take_turn(name: str) -> None:
    """Locks the name until this transaction ends, so that those who call it with one name run one by one."""
    Lock.objects.bulk_create(
        [Lock(name=name, until=Now())], update_conflicts=True, unique_fields=["name"], update_fields=["until"]
    )
