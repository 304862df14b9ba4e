from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db.models import Model
from django.http import Http404
from django.shortcuts import get_object_or_404

from agents_app.models import (
    Agent,
    Checklist,
    Document,
    MemoryEntry,
    PanelDecision,
    Pipeline,
    PipelineRun,
    Playbook,
    Schedule,
    Tool,
)
from rules_app.models import Rule
from runs_app.models import Run
from thrice.core import audit, redaction
from thrice.core.fields import Masking
from thrice.core.roles import Actor, Right

# How many characters are shown before a secret, so that one can be told from another.
_CONTEXT = 60


class Kind(NamedTuple):
    model: type[Model]
    # The field that an address names it by.
    key: str = "pk"
    # Its parts: the name of each relation, with what one of its rows is called.
    parts: tuple[tuple[str, str], ...] = ()


_VERSIONS = (("versions", "version {0.number}"),)
_OF_A_RUN = (
    ("steps", "step {0.position}"),
    ("holds", "held call of {0.tool}"),
    ("effects", "call of {0.tool}"),
    ("corrections", "correction {0.pk}"),
)
KINDS = {
    "runs": Kind(Run, parts=_OF_A_RUN),
    "rules": Kind(Rule, parts=_VERSIONS),
    "playbooks": Kind(Playbook, "slug", _VERSIONS),
    "documents": Kind(Document, "slug", _VERSIONS),
    "memory": Kind(MemoryEntry, parts=_VERSIONS),
    "checklists": Kind(Checklist, "agent__slug", _VERSIONS),
    "agents": Kind(Agent, "slug"),
    "tools": Kind(Tool, "name"),
    "schedules": Kind(Schedule, "slug"),
    "pipelines": Kind(Pipeline, "slug"),
    "pipeline-runs": Kind(PipelineRun, parts=(("tries", "stage {0.name}"),)),
    "decisions": Kind(PanelDecision),
}


@dataclass
class Secret:
    value: str
    # The masked text that leads up to its first appearance.
    after: str
    places: list[str] = field(default_factory=list)


def find(kind: str, key: str) -> Any:
    if kind not in KINDS:
        raise Http404(f"Choose from {', '.join(KINDS)}.")
    model, name, _ = KINDS[kind]
    if name == "pk" and not (key.isdecimal() and len(key) < 19):
        raise Http404
    return get_object_or_404(model._base_manager, **{name: key})


def reveal(actor: Actor, kind: str, subject: Model) -> list[Secret]:
    """Each different secret once. The audit log records who asked, and never what they saw."""
    actor.require(Right.ADMINISTER)
    found: dict[str, Secret] = {}
    for place, value in _values(subject, KINDS[kind]):
        for before, hidden in redaction.hidden_in(value):
            line = before[-_CONTEXT:].rpartition("\n")[2].lstrip(" ,;.")
            secret = found.setdefault(hidden, Secret(hidden, line))
            if place not in secret.places[-1:]:
                secret.places.append(place)
    audit.record(actor, "secrets.revealed", subject, secrets=len(found))
    return list(found.values())


def _values(subject: Model, kind: Kind) -> Iterator[tuple[str, Any]]:
    yield from _columns(subject).items()
    for relation, label in kind.parts:
        for row in getattr(subject, relation).order_by("pk").iterator(100):
            yield label.format(row), list(_columns(row).values())


def _columns(row: Model) -> dict[str, Any]:
    columns = [column for column in row._meta.fields if isinstance(column, Masking)]
    return {str(column.verbose_name): getattr(row, column.attname) for column in columns}
