"""Keeps one bad row from stopping a background loop.

A loop takes its rows through `skip`, and works on each inside `on_error`, or on many through `in_batch`.
A row that raises gets a `SetAside` entry, which health shows, and is tried ever more rarely until it works.
An outage, an erasure that overtakes the work and the errors in `unless` are not the row's, and are raised.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import CharField, Exists, Model, OuterRef, QuerySet
from django.db.models.functions import Cast, Now

from thrice.core import erasures, faults
from thrice.core.models import Loop, SetAside

logger = logging.getLogger(__name__)
M = TypeVar("M", bound=Model)
K = TypeVar("K")
Errors = tuple[type[Exception], ...]
# Seconds before each further try; the last repeats. The first is at once, since a race may be to blame.
DELAYS = (0, 30, 300, 1800, 7200, 21600)


def skip(loop: Loop, rows: QuerySet[M], key: str = "pk", model: type[Model] | None = None) -> QuerySet[M]:
    """Without the rows that wait for their next try. If `key` is a foreign key, `model` is its target."""
    resting = _entries(loop, model or rows.model).filter(retry_at__gt=Now())
    return rows.filter(~Exists(resting.filter(key=Cast(OuterRef(key), CharField()))))


def resting(loop: Loop, model: type[Model] | None) -> set[str]:
    """Of the rows that `skip` leaves out."""
    return set(_entries(loop, model).filter(retry_at__gt=Now()).values_list("key", flat=True))


def due(loop: Loop, model: type[Model]) -> list[int]:
    """The ids whose next try has come, for a loop that would not come back to them by itself."""
    keys = _entries(loop, model).filter(retry_at__lte=Now()).values_list("key", flat=True)
    return [int(key) for key in keys if key.isdecimal()]


@contextmanager
def on_error(loop: Loop, model: type[Model] | None, key: Any, unless: Errors = ()) -> Iterator[None]:
    """Sets the row aside if the block raises, and releases it if not. Open transactions inside the block."""
    with catching(loop, model, key, unless):
        yield
        release(loop, model, [key])


@contextmanager
def catching(loop: Loop, model: type[Model] | None, key: Any, unless: Errors = ()) -> Iterator[None]:
    """`on_error` for a part of the row's work, whose success releases nothing."""
    try:
        yield
    except Exception as error:
        if not _is_the_rows(error, unless):
            raise
        add(loop, model, key, error)


def in_batch(
    loop: Loop, model: type[Model], keys: list[K], work: Callable[[list[K]], object], unless: Errors = ()
) -> None:
    """Does the work for all at once, and if that raises, for each alone. So it must be safe to repeat."""
    if len(keys) > 1:
        try:
            work(keys)
        except Exception as error:
            if not _is_the_rows(error, unless):
                raise
            logger.warning("A batch is taken row by row, after %s", faults.cause(error))
        else:
            release(loop, model, keys)
            return
    for key in keys:
        with on_error(loop, model, key, unless):
            work([key])


def add(loop: Loop, model: type[Model] | None, key: Any, error: BaseException) -> None:
    logger.error("Set aside %s", f"{_label(model)} {key} ({loop})".strip(), exc_info=error)
    url = _url(model, key) if model else ""
    with transaction.atomic():
        entry, _ = SetAside.objects.get_or_create(
            loop=loop, model=_label(model), key=str(key), defaults={"retry_at": Now()}
        )
        wait = timedelta(seconds=DELAYS[min(entry.tries, len(DELAYS) - 1)])
        SetAside.objects.filter(pk=entry.pk).update(
            url=url, cause=faults.cause(error), tries=entry.tries + 1, retry_at=Now() + wait
        )


def release(loop: Loop, model: type[Model] | None, keys: Sequence[Any]) -> None:
    # Reading first keeps a healthy loop off the write lock.
    if (entries := _entries(loop, model).filter(key__in=[*map(str, keys)])).exists():
        with transaction.atomic():
            entries.delete()


def _is_the_rows(error: Exception, unless: Errors) -> bool:
    return not (faults.is_outage(error) or isinstance(error, (erasures.Overtaken, *unless)))


def _entries(loop: Loop, model: type[Model] | None) -> QuerySet[SetAside]:
    return SetAside.objects.filter(loop=loop, model=_label(model))


def _label(model: type[Model] | None) -> str:
    return model._meta.label_lower if model else ""


def _url(model: type[Model], key: Any) -> str:
    """Of the row's own page, or else of its run's. A row that cannot even be read has none."""
    with suppress(Exception), transaction.atomic():
        # A row that is not saved yet may have its run's id.
        row: Any = model._base_manager.only("pk").filter(pk=key).first() or model(pk=key)
        return str((row if hasattr(row, "get_absolute_url") else row.run).get_absolute_url())[:300]
    return ""
