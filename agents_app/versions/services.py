"""The steps of every save. In one transaction: lock the text, refuse a stale edit, set fields, commit."""

from typing import Any, TypeVar

from agents_app.models import VersionedText
from thrice.core import audit, clock
from thrice.core.errors import Stale
from thrice.core.masked_edits import keep_secrets
from thrice.core.redaction import masked, original
from thrice.core.roles import Actor
from thrice.core.text import checked_slug

T = TypeVar("T", bound=VersionedText)


def locked(model: type[T], pk: int) -> T:
    return model._default_manager.select_for_update(no_key=True).get(pk=pk)


def locked_or_new(model: type[T], slug: str) -> T:
    rows = model._default_manager.select_for_update(no_key=True)
    return rows.get_or_create(slug=checked_slug(slug, "slug"))[0]


def refuse_if_stale(text: VersionedText, base_version: int | None) -> None:
    """`base_version` is the version that was edited: 0 if the text must not exist yet, None for any."""
    if base_version in (None, text.version):
        return
    if not text.version:
        raise Stale(f"{text.display_name} does not exist, so it has no version {base_version}.")
    if not base_version:
        raise Stale(f"{text.display_name} already exists, at version {text.version}.")
    raise Stale.overtaken(text.updated_by, text.version, base_version)


def commit(actor: Actor, text: T, **origin: Any) -> T:
    """Saves and audits a new version, unless the text and its settings are as in the latest one."""
    latest, name = text.content_at(text.version), text.text_field
    setattr(text, name, masked(keep_secrets(getattr(text, name), latest.get(name))))
    if original(text.content) != original(latest):
        add_version(actor, text, **origin)
        audit.record(actor, f"{text._meta.model_name}.saved", text, version=text.version)
    return text


def add_version(actor: Actor, text: VersionedText, **origin: Any) -> None:
    """`origin` has any further fields of the version, such as the run that wrote it."""
    text.version, text.updated_by, text.updated_at = text.version + 1, actor.name, clock.now()
    text.save()
    text.versions.create(number=text.version, author=actor.name, **text.content, **origin)
