"""The rows that background loops have set aside: listing them, trying them again and letting them go."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.apps import apps
from django.db import transaction
from django.db.models import CharField, Model, Q, QuerySet
from django.db.models.functions import Now
from django.utils.text import capfirst

from agents_app.models import Announcement, Hold, Notification
from agents_app.panels import selectors as panel_selectors
from runs_app.models import UNFINISHED, Status
from thrice.core import audit
from thrice.core.models import Loop, SetAside
from thrice.core.queue import wake
from thrice.core.roles import Actor, Right

# So many of the latest are looked up at once.
_MOST = 2000
# Every loop comes round within an hour, so an entry that none has taken up for longer has no work left.
_UNCLAIMED = timedelta(hours=2)


def current() -> QuerySet[SetAside]:
    """Without those whose row is gone or no longer needs the work."""
    keys = defaultdict(list)
    for loop, label, key in SetAside.objects.order_by("-pk").values_list("loop", "model", "key")[:_MOST]:
        keys[loop, label].append(key)
    if not keys:
        return SetAside.objects.none()
    gone = Q()
    for (loop, label), own in keys.items():
        if model := _model(label):
            # Forget may have put a stand-in for a number.
            valid = [key for key in own if key.isdecimal() or isinstance(model._meta.pk, CharField)]
            rows = model._base_manager.filter(_wanted(loop), pk__in=valid)
            missing = set(own) - set(map(str, rows.values_list("pk", flat=True)))
            gone |= Q(loop=loop, model=label, key__in=missing)
    return SetAside.objects.exclude(gone)


def named(entries: Sequence[Any]) -> Sequence[Any]:
    """Gives each entry a `name`, which quotes no run, and a `text`."""
    for entry in entries:
        model = _model(entry.model)
        row: Any = model and model._base_manager.only("pk").filter(pk=entry.key).first()
        if row and not hasattr(row, "get_absolute_url") and hasattr(model, "run"):
            entry.name = f"Run {row.run_id}"
        else:
            unnamed = f"The task {entry.key}" if entry.loop == Loop.TASKS else entry.key
            entry.name = _name(row) if row else unnamed
        entry.text = f"Thrice could not {entry.get_loop_display()}: {entry.cause}."
    return entries


def shown_on(path: str) -> Sequence[SetAside]:
    here = Q(url=path) | Q(url__startswith=f"{path}#") | Q(url__startswith=f"{path}?")
    return named(list(current().filter(here).order_by("pk")[:5]))


@transaction.atomic
def retry(actor: Actor, entries: QuerySet[SetAside]) -> int:
    """Each is tried when its loop next comes round, and stays listed until it succeeds."""
    actor.require(Right.OPERATE)
    for task in entries.filter(loop=Loop.TASKS).values_list("key", flat=True):
        wake(task)
    for messages in (Announcement, Notification):
        keys = entries.filter(loop=Loop.DELIVERIES, model=messages._meta.label_lower).values_list(
            "key", flat=True
        )
        messages.objects.filter(pk__in=[*filter(str.isdecimal, keys)]).exclude(due_at=None).update(
            due_at=Now()
        )
    if count := entries.update(retry_at=Now()):
        audit.record(actor, "set_aside.retried", "workspace", rows=count)
    return count


def tidy() -> None:
    needed = current().filter(retry_at__gt=Now() - _UNCLAIMED)
    if (over := SetAside.objects.exclude(pk__in=needed.values("pk"))).exists():
        with transaction.atomic():
            over.delete()


def _wanted(loop: str) -> Q:
    """For a loop whose work a person can call off, the rows that still need it."""
    wanted: dict[str, Q] = {
        Loop.RECOVERY: Q(status=Status.RUNNING),
        Loop.EXPIRY: Q(state=Hold.State.WAITING),
        Loop.PANELS: Q(pk__in=panel_selectors.ready_to_advance()),
        Loop.TIME_OUTS: Q(run__status__in=UNFINISHED),
        Loop.RULINGS: Q(ruling_due__isnull=False),
        Loop.PIPELINES: Q(finished_at=None),
        Loop.SCHEDULES: Q(paused=False),
        Loop.TRIALS: Q(ended_at=None),
        Loop.DELIVERIES: Q(due_at__isnull=False),
    }
    return wanted.get(loop, Q())


def _name(row: Model) -> str:
    name, kind = audit.name_of(row), capfirst(row._meta.verbose_name)
    return name if name.startswith(f"{kind} ") else f"{kind} {name}"


def _model(label: str) -> type[Model] | None:
    return next((model for model in apps.get_models() if model._meta.label_lower == label), None)
