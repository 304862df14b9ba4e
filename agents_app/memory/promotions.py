"""Notes that may belong in long-term memory. The nightly job proposes them, and a reviewer decides."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

from django.db.models import F, QuerySet, Value
from django.db.models.functions import Coalesce

from agents_app.memory import copies, long_term, notes
from agents_app.models import MemoryEntry, Note
from agents_app.versions import services as versions
from rules_app.delivery import selectors as delivery_selectors
from rules_app.inbox.decisions import Trail
from rules_app.inbox.kinds import APPROVE, Kind
from rules_app.language.conflicts import conflict
from rules_app.language.ngrams import similarity
from thrice.core import clock
from thrice.core.errors import Conflict
from thrice.core.roles import Actor

DECIDED = "memory"
_DAYS = 30
_CONSIDERED = 500
_MOST_WAITING = 10
_SAME = 0.7


def says_the_same(a: str, b: str) -> bool:
    """Two texts that differ in a number or a negation look alike, and are not."""
    return a == b or (similarity(a, b) >= _SAME and not conflict(a, b))


def candidates(slug: str) -> Iterator[tuple[Note, str]]:
    """Notes that were marked as lasting or taken on more than one day, each with that reason."""
    since = clock.today() - timedelta(days=_DAYS)
    taken = list(
        notes.standing(slug).filter(kind=Note.Kind.NOTE, day__gte=since).order_by("-pk")[:_CONSIDERED]
    )
    # Every wording that an entry has had, so that what was rejected, removed or edited is not proposed again.
    entries = MemoryEntry.objects.filter(agent=slug)
    known = list(entries.values_list("versions__text", flat=True).distinct())
    rules = [copies.Original(f"rule {rule.id}", rule.text) for rule in delivery_selectors.active_for(slug)]
    rules += copies.turned_down(slug)
    room = _MOST_WAITING - entries.filter(status=MemoryEntry.Status.PROPOSED).count()
    for note in taken:
        if room <= 0:
            return
        days = {
            other.day for other in taken if other.day != note.day and says_the_same(note.text, other.text)
        }
        if not (note.lasting or days) or any(says_the_same(note.text, text) for text in known):
            continue
        if not copies.copied(note.text, rules):
            known.append(note.text)
            room -= 1
            yield note, f"It was noted on {len(days) + 1} days." if days else "It was noted as lasting."


class PromotionItems(Kind):
    name, label, plural = "memory", "Memory", "Memory"
    template = "agents_app/memory/promotion.html"
    searched = ("text",)
    order = 4

    def waiting(self) -> QuerySet[Any]:
        return MemoryEntry.objects.filter(status=MemoryEntry.Status.PROPOSED).annotate(
            explains=Value(0),
            of_agent=F("agent"),
            title=F("text"),
            scripted=Coalesce("note__run__scripted", False),
        )

    def find(self, pk: int) -> Any:
        return MemoryEntry.objects.select_related("note").filter(pk=pk).first()

    def decide(self, actor: Actor, record: Any, action: str, values: Mapping[str, Any], trail: Trail) -> str:
        keep = action == APPROVE
        entry = long_term.decide(actor, record, keep=keep, text=values.get("text") if keep else None)
        trail.on_undo(DECIDED, entry=entry.pk, version=entry.version)
        return f"{entry.agent} will remember entry {entry.pk}." if keep else f"Rejected entry {entry.pk}."

    def context(self, record: Any) -> dict[str, Any]:
        others = long_term.find(record.agent).exclude(pk=record.pk)
        clashes = [other for other in others if conflict(record.text, other.text)]
        return {"entry": record, "clashes": clashes, "initial": {"text": record.text}}


def take_back_decision(actor: Actor, entry: int, version: int) -> None:
    current = versions.locked(MemoryEntry, entry)
    if current.version != version:
        raise Conflict("This cannot be undone, because it has been changed again since.")
    long_term.change(actor, current, **current.content_at(version - 1))
