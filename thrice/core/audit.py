"""The record of who changed what. Services write it in the transaction that makes the change.

It quotes only the set-up, which admins write. Any other record is stored as its kind and id, and its wording
is looked up when the log is read. So the log holds no copy that an erasure would have to find.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from django.apps import apps
from django.db import IntegrityError, transaction
from django.db.models import CharField, Model, Q, QuerySet, Value
from django.db.models.functions import Cast, Concat
from django.utils.text import capfirst

from thrice.core import limits
from thrice.core.derived.full_text import FullText
from thrice.core.errors import validate
from thrice.core.masked_edits import keep_secrets
from thrice.core.models import AuditEntry
from thrice.core.paging import MANY
from thrice.core.redaction import mask_secrets, original
from thrice.core.roles import Actor
from thrice.core.search import matching
from thrice.core.text import shorten

M = TypeVar("M", bound=Model)
_SEARCHED = FullText(AuditEntry, "actor", "action", "label").fields
# The models whose names and settings are stored in words.
_SET_UP = frozenset(
    [
        "agent",
        "channel",
        "checklist",
        "folder",
        "mcpserver",
        "metric",
        "night",
        "panel",
        "person",
        "pipeline",
        "playbook",
        "provider",
        "schedule",
        "suite",
        "token",
        "tool",
    ]
)
# The subjects that are no record.
_TOPICS = frozenset(
    {"all agents", "outcomes", "processes", "pruning", "review model", "rules", "runs", "workspace"}
    | {"workspace language", "Daily spending cap", "Forget", "Retention"}
)
_INBOX_ITEM = re.compile(r"[a-z]+-\d+")
# The details that hold names from the set-up, or Thrice's own words. Of any other text, the log keeps only
# whether there was one.
_WORDED = frozenset(
    [
        "agent",
        "agents",
        "backup",
        "before",
        "daily_cap",
        "days",
        "evaluator_panel",
        "folder",
        "keep",
        "language",
        "members",
        "method",
        "model",
        "names",
        "now",
        "outside_agents",
        "owner",
        "panel",
        "pipeline",
        "playbooks",
        "source",
        "stage",
        "started",
        "status",
        "tools",
        "verdict",
    ]
)
# By model, the field in which a search looks for a subject's present wording.
_WORDING = {
    "correction": "note",
    "document": "slug",
    "memoryentry": "text",
    "note": "text",
    "pattern": "text",
    "rule": "text",
}


def record(actor: Actor, action: str, subject: Model | str, **details: Any) -> None:
    """Besides a record, the subject can be a topic, an inbox item's key, or the set-up's `model:name`."""
    _store(actor, action, subject, {name: _unquoted(name, value) for name, value in details.items()})


def name_of(subject: Model) -> str:
    """Names a record without quoting it."""
    if subject._meta.model_name in _SET_UP:
        return str(subject)
    return f"{capfirst(subject._meta.verbose_name)} {subject.pk}"


@transaction.atomic
def save(actor: Actor, instance: M, values: Mapping[str, Any]) -> M:
    """Sets, validates and saves the values, and records `<model>.created` or what changed."""
    created = instance._state.adding
    for name, new in values.items():
        limits.check(name, new, limits.SETTING, vars(instance).get(name))
    edits = {name: keep_secrets(new, vars(instance).get(name)) for name, new in values.items()}
    changed = {
        name: new
        for name, new in edits.items()
        if created or original(getattr(instance, name)) != original(new)
    }
    details = {
        name: new if created else f"{_brief(getattr(instance, name))} → {_brief(new)}"
        for name, new in changed.items()
        if not (created and new in (None, "", [], {}))
    }
    for name, new in changed.items():
        setattr(instance, name, new)
    validate(instance)
    if created or changed:
        try:
            with transaction.atomic():
                instance.save(update_fields=None if created else list(changed))
        except IntegrityError:
            # Someone took the name meanwhile, and validating again says so.
            validate(instance)
            raise
        # A schedule's or a pipeline's task is the task of its runs, which keep it.
        quoted = details.keys() - {"task"} if instance._meta.model_name in _SET_UP else set()
        action = f"{instance._meta.model_name}.{'created' if created else 'changed'}"
        _store(actor, action, instance, {name: details[name] if name in quoted else True for name in details})
    return instance


def entries(q: str = "") -> QuerySet[AuditEntry]:
    """Those that have the words themselves, or whose subject has them at present."""
    found = matching(AuditEntry.objects.all(), q, *_SEARCHED)
    if q.strip() and (subjects := _subjects_saying(q)):
        return AuditEntry.objects.filter(Q(pk__in=found.values("pk")) | Q(subject__in=subjects))
    return found


def look_up(page: Sequence[AuditEntry]) -> None:
    """Gives entries their subjects' present wording and address, unsaved, in one query for each model."""
    wanted: dict[str, list[tuple[int, AuditEntry]]] = defaultdict(list)
    for entry in page:
        kind, _, number = entry.subject.partition(":")
        if not entry.url and kind not in _SET_UP and number.isdecimal():
            wanted[kind].append((int(number), entry))
    models = _models()
    for kind in wanted.keys() & models.keys():
        subjects = models[kind]._base_manager.select_related().in_bulk([pk for pk, _ in wanted[kind]])
        for pk, entry in wanted[kind]:
            if subject := subjects.get(pk):
                entry.label, entry.url = _brief(str(subject), 200), _url(subject)


def _store(actor: Actor, action: str, subject: Model | str, details: Mapping[str, Any]) -> None:
    if isinstance(subject, str):
        named = subject in _TOPICS or subject.partition(":")[0] in _SET_UP or _INBOX_ITEM.fullmatch(subject)
        key = label = subject if named else action.partition(".")[0]
        url = ""
    else:
        key, label = f"{subject._meta.model_name}:{subject.pk}", name_of(subject)
        # A record that has words of its own may have them in its address too.
        url = _url(subject) if label == str(subject) else ""
    AuditEntry.objects.create(
        actor=actor.name,
        role=actor.role,
        action=action,
        subject=key[:100],
        label=_brief(label, 200),
        url=url,
        details={name: _brief(value) for name, value in details.items()},
    )


def _unquoted(name: str, value: Any) -> Any:
    if isinstance(value, Model):
        return name_of(value)
    items = value if isinstance(value, list | tuple) else [value]
    if name in _WORDED or all(item is None or isinstance(item, int | float) for item in items):
        return value
    return bool(value)


def _url(subject: Model) -> str:
    return subject.get_absolute_url() if hasattr(subject, "get_absolute_url") else ""


def _models() -> dict[str, type[Model]]:
    return {str(model._meta.model_name): model for model in apps.get_models()}


def _subjects_saying(q: str) -> list[str]:
    models = _models()
    first, *others = (
        matching(models[kind]._base_manager.order_by(), q, field)
        .annotate(key=Concat(Value(f"{kind}:"), Cast("pk", CharField())))
        .values_list("key", flat=True)
        for kind, field in _WORDING.items()
    )
    return list(first.union(*others, all=True)[:MANY])


def _brief(value: Any, length: int = 300) -> Any:
    if value is None or isinstance(value, bool | int | float):
        return value
    value = mask_secrets(value)
    if isinstance(value, list | tuple):
        value = ", ".join(map(str, value))
    return shorten(str(value), length)
