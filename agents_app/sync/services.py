"""Synced folders: adding one, its schedule, and the sync itself."""

import os
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet

from agents_app.models import Folder, SyncedFile
from agents_app.schedules import timing
from agents_app.sync import git, layout
from agents_app.sync.disk import Disk
from agents_app.sync.mirrors import SYNC, Event
from agents_app.sync.reconciliation import reconcile
from thrice.core import audit, clock, faults, locks, set_aside
from thrice.core.errors import Conflict, Invalid, Refusal
from thrice.core.models import Loop
from thrice.core.queue import wake
from thrice.core.roles import Actor, Right
from thrice.core.search import matching
from thrice.core.text import fingerprint, storable

_KEPT_EVENTS = 100
_WORST_FIRST = ("problem", "conflict", "remark", "read", "committed", "written")


def find(q: str = "") -> QuerySet[Folder]:
    return matching(Folder.objects.order_by("path"), q, "path")


def add(actor: Actor, path: Path) -> Folder:
    """Only the command calls this: a path on the server is not for the web to choose."""
    root = os.path.realpath(path.expanduser())
    if storable(root) != root:
        raise Invalid("The folder's path must be valid Unicode.")
    try:
        os.makedirs(root, exist_ok=True)
    except OSError as error:
        raise Invalid(f"{path} cannot be used as a folder: {error.strerror}.") from error
    return Folder.objects.filter(path=root).first() or audit.save(actor, Folder(), {"path": root})


def checked_cron(cron: str) -> str:
    return cron.strip() and timing.checked(cron, settings.TIME_ZONE, clock.now()).cron


@transaction.atomic
def configure(
    actor: Actor,
    folder: Folder,
    cron: str | None = None,
    commits: bool | None = None,
    quotes_runs: bool | None = None,
) -> Folder:
    """An empty `cron` ends the schedule. None leaves a setting as it is."""
    actor.require(Right.ADMINISTER)
    if cron is not None and (cron := checked_cron(cron)) != folder.cron:
        audit.save(actor, folder, {"cron": cron, "due_at": _next(cron)})
    switches = {"commits": commits, "quotes_runs": quotes_runs}
    return audit.save(actor, folder, {name: on for name, on in switches.items() if on is not None})


@transaction.atomic
def request_sync(actor: Actor, folder: Folder) -> Folder:
    """A worker does it, since the web server's machine may not have the folder."""
    actor.require(Right.OPERATE)
    folder.due_at = clock.now()
    folder.save(update_fields=["due_at"])
    audit.record(actor, "folder.sync_requested", folder)
    wake("sync.tick")
    return folder


@transaction.atomic
def forget(actor: Actor, folder: Folder) -> None:
    """Its files stay."""
    actor.require(Right.ADMINISTER)
    audit.record(actor, "folder.forgotten", folder)
    folder.delete()


def sync_due() -> None:
    """Syncs each folder that is due, once, however many of its times were missed."""
    again = Q(pk__in=set_aside.due(Loop.SYNC, Folder))
    for folder in set_aside.skip(Loop.SYNC, Folder.objects.filter(Q(due_at__lte=clock.now()) | again)):
        with set_aside.on_error(Loop.SYNC, Folder, folder.pk):
            _sync_slot(folder)


def _sync_slot(folder: Folder) -> None:
    with transaction.atomic():
        this_slot = Folder.objects.filter(pk=folder.pk, due_at=folder.due_at)
        claimed = this_slot.update(due_at=_next(folder.cron))
    try:
        if claimed:
            sync(folder)
    except Conflict:
        # The sync under way may have passed the file that this one was asked for.
        with transaction.atomic():
            Folder.objects.filter(pk=folder.pk).update(due_at=folder.due_at)
    except Exception:
        _conclude(folder, [Event("problem", "", "The sync failed. The worker's log has the details.")])
        raise


def sync(folder: Folder, keep: Mapping[str, str] | None = None) -> list[Event]:
    """`keep` names, by path, the side that settles a conflict."""
    with locks.kept_alive(f"sync-{folder.pk}") as held:
        if held is None:
            raise Conflict(f"{folder} is being synced already.")
        if not os.path.isdir(folder.path):
            return _conclude(folder, [Event("problem", "", f"This machine has no folder {folder}.")])
        disk, states = Disk(Path(folder.path)), {state.path_key: state for state in folder.files.all()}
        paths = set()
        events: list[Event] = []
        for mirror in layout.mirrors(disk, quoting=folder.quotes_runs):
            key = fingerprint(mirror.path)
            state = states.setdefault(key, SyncedFile(folder=folder, path=mirror.path, path_key=key))
            happened = [
                Event("problem", mirror.path, "Thrice hit an internal error; the log has the details.")
            ]
            with faults.contained(f"Syncing a file of folder {folder.pk}"):
                happened = [*reconcile(disk, mirror, state, (keep or {}).get(mirror.path, ""))]
            events += happened
            if state.digest:
                paths.add(mirror.path)
        if folder.commits:
            unsettled = {event.path for event in events if event.kind in ("conflict", "problem")}
            events += _commit(disk, paths - unsettled, events)
        return _conclude(folder, events)


def _commit(disk: Disk, paths: set[str], events: list[Event]) -> list[Event]:
    read = [str(event) for event in events if event.kind == "read"]
    try:
        commit = git.commit(disk.root, paths, "\n".join(read[:_KEPT_EVENTS]))
    except Refusal as refusal:
        return [Event("problem", "", f"Nothing was committed. {refusal}")]
    return [Event("committed", "", f"Committed as {commit}.")] if commit else []


@transaction.atomic
def _conclude(folder: Folder, events: list[Event]) -> list[Event]:
    ranked = sorted(events, key=lambda event: _WORST_FIRST.index(event.kind))
    folder.synced_at, folder.events = clock.now(), [event._asdict() for event in ranked[:_KEPT_EVENTS]]
    Folder.objects.filter(pk=folder.pk).update(synced_at=folder.synced_at, events=folder.events)
    counts = {kind: sum(event.kind == kind for event in events) for kind in ("written", "read")}
    if any(counts.values()):
        audit.record(SYNC, "folder.synced", folder, **counts)
    return events


def _next(cron: str) -> datetime | None:
    return timing.Timing(cron, settings.TIME_ZONE).next(clock.now()) if cron else None
