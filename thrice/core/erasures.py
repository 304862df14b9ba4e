"""Keeps an erasure apart from other writers, and tells a job that what it read may have been erased."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from django.db import transaction

from thrice.core import workspace

T = TypeVar("T")
_COUNT = "erasures"


def count() -> int:
    return int(workspace.get(_COUNT, 0))


@contextmanager
def exclusive() -> Iterator[None]:
    """A transaction that runs alone, and makes jobs that are under way start again from what is stored."""
    with transaction.atomic():
        workspace.put(_COUNT, count() + 1)
        yield


def exclusively(erase: Callable[[], T]) -> T:
    """Calls `erase` in `exclusive()`, and again if PostgreSQL rolls it back. Prefer this form.

    Call it outside any transaction. `erase` must read afresh what it changes, and change only the database.
    Every other writer waits until it returns, so do slow searches before it.
    """
    with exclusive():
        return erase()
