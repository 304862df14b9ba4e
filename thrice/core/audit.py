"""The record of who changed what. Services write it in the transaction that makes the change."""

from collections.abc import Mapping
from typing import Any, TypeVar

from django.db import IntegrityError, transaction
from django.db.models import Model, QuerySet

from thrice.core.derived.full_text import FullText
from thrice.core.errors import validate
from thrice.core.masked_edits import keep_secrets
from thrice.core.models import AuditEntry
from thrice.core.redaction import mask_secrets, original
from thrice.core.roles import Actor
from thrice.core.search import matching
from thrice.core.text import shorten

M = TypeVar("M", bound=Model)
_SEARCHED = FullText(AuditEntry, "actor", "action", "label").fields


def record(actor: Actor, action: str, subject: Model | str, **details: Any) -> None:
    url = getattr(subject, "get_absolute_url", None)
    AuditEntry.objects.create(
        actor=actor.name,
        role=actor.role,
        action=action,
        subject=subject[:100] if isinstance(subject, str) else f"{subject._meta.model_name}:{subject.pk}",
        label=shorten(mask_secrets(str(subject)), 200),
        url=url() if url else "",
        details={name: _brief(value) for name, value in details.items()},
    )


@transaction.atomic
def save(actor: Actor, instance: M, values: Mapping[str, Any]) -> M:
    """Sets, validates and saves the values, and records `<model>.created` or what changed."""
    created = instance._state.adding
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
        record(
            actor, f"{instance._meta.model_name}.{'created' if created else 'changed'}", instance, **details
        )
    return instance


def entries(q: str = "") -> QuerySet[AuditEntry]:
    return matching(AuditEntry.objects.all(), q, *_SEARCHED)


def _brief(value: Any) -> Any:
    if value is None or isinstance(value, bool | int | float):
        return value
    value = mask_secrets(value)
    if isinstance(value, list | tuple):
        value = ", ".join(map(str, value))
    return shorten(str(value), 300)
