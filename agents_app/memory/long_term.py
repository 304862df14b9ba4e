"""Long-term memory. Each entry is a versioned text of its own."""

import re
from itertools import islice, zip_longest

from django.db import transaction
from django.db.models import QuerySet

from agents_app.memory.notes import one_line
from agents_app.models import MemoryEntry, Note
from agents_app.versions import services as versions
from thrice.core import audit, diffs
from thrice.core.errors import Conflict, Invalid, Stale
from thrice.core.masked_edits import keep_secrets
from thrice.core.redaction import original
from thrice.core.roles import SYSTEM, Actor, Right
from thrice.core.search import matching

Status = MemoryEntry.Status
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])(?:\s+|$)")
_NOT_AN_ENTRY = re.compile(r"\s*(?:#{1,6}(?:\s.*)?|<!--.*-->|-{3,})?\s*")


def find(slug: str, status: str = Status.ACTIVE, q: str = "") -> QuerySet[MemoryEntry]:
    if status not in Status.values:
        raise Invalid(f"Choose from {', '.join(Status.values)}.", "status")
    return matching(MemoryEntry.objects.filter(agent=slug, status=status), q, "text").order_by("pk")


@transaction.atomic
def add(actor: Actor, slug: str, text: str) -> MemoryEntry:
    """An entry that is already there is returned, and not added again."""
    actor.require(Right.CURATE)
    text = one_line(text)
    return find(slug).filter(text=text).first() or _commit(actor, MemoryEntry(agent=slug, text=text), "added")


@transaction.atomic
def propose(note: Note, why: str) -> MemoryEntry:
    entry = MemoryEntry(agent=note.agent, text=note.text, status=Status.PROPOSED, note=note, why=why)
    return _commit(SYSTEM, entry, "proposed")


@transaction.atomic
def change(
    actor: Actor,
    entry: MemoryEntry,
    *,
    text: str | None = None,
    status: str | None = None,
    base_version: int | None = None,
) -> MemoryEntry:
    actor.require(Right.CURATE)
    entry = versions.locked(MemoryEntry, entry.pk)
    versions.refuse_if_stale(entry, base_version)
    before, action = entry.content, "edited"
    if status and status != entry.status:
        entry.status, action = status, "activated" if status == Status.ACTIVE else status
    if text is not None:
        entry.text = keep_secrets(one_line(text), entry.text)
    return entry if original(entry.content) == original(before) else _commit(actor, entry, action)


@transaction.atomic
def decide(actor: Actor, entry: MemoryEntry, *, keep: bool, text: str | None = None) -> MemoryEntry:
    entry = versions.locked(MemoryEntry, entry.pk)
    if entry.status != Status.PROPOSED:
        raise Conflict(f"{entry.updated_by} has already decided on this.")
    return change(actor, entry, text=text, status=Status.ACTIVE if keep else Status.REJECTED)


def as_markdown(slug: str) -> str:
    return "".join(f"{entry.line}\n" for entry in find(slug))


@transaction.atomic
def save_markdown(actor: Actor, slug: str, text: str, *, base: str | None = None) -> int:
    """Makes the entries those of the text, touching only the ones that differ, and says how many did."""
    actor.require(Right.CURATE)
    entries = list(find(slug).select_for_update(no_key=True))
    if base is not None and _entries_in(base) != _entries_in(as_markdown(slug)):
        raise Stale(f"The long-term memory of {slug} has changed since the text that was edited.")
    wanted, known = _entries_in(text), [entry.text for entry in entries]
    # An entry that has only moved is left as it is.
    changed, kept, ahead = 0, set(wanted) & set(known), iter(entries)
    for stretch in diffs.Aligner().align(known, wanted):
        gone = [entry for entry in islice(ahead, len(stretch.old)) if entry.text not in kept]
        for entry, new in zip_longest(gone, [new for new in stretch.new if new not in kept]):
            if entry is None:
                add(actor, slug, new)
            else:
                change(actor, entry, text=new, status=None if new else Status.REMOVED)
            changed += 1
    return changed


def _entries_in(text: str) -> list[str]:
    """Each item of a list, and each paragraph."""
    found = [""]
    for line in text.splitlines():
        if _NOT_AN_ENTRY.fullmatch(line):
            found.append("")
        elif bullet := _BULLET.match(line):
            found.append(line[bullet.end() :])
        else:
            found[-1] += f" {line}"
    return list(dict.fromkeys(" ".join(entry.split()) for entry in found if entry.strip()))


def _commit(actor: Actor, entry: MemoryEntry, action: str) -> MemoryEntry:
    versions.add_version(actor, entry)
    audit.record(actor, f"memory.{action}", entry, agent=entry.agent, version=entry.version)
    return entry
