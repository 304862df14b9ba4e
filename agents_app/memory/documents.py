"""Shared documents. Every write is a new version."""

from django.db import transaction
from django.db.models import QuerySet

from agents_app.models import Document, DocumentVersion
from runs_app.models import Run
from thrice.core import audit, clock
from thrice.core.errors import Conflict, Forbidden, Invalid, Stale, TooLarge
from thrice.core.redaction import mask_secrets
from thrice.core.roles import SYSTEM, Actor, Role
from thrice.core.search import matching
from thrice.core.text import checked_slug

MAX_BYTES = 512 * 1024


def find(q: str = "") -> QuerySet[Document]:
    return matching(Document.objects.order_by("slug"), q, "slug", "body")


@transaction.atomic
def write(
    actor: Actor,
    slug: str,
    body: str,
    *,
    base_version: int | None = None,
    append: bool = False,
    locked: bool | None = None,
    run: Run | None = None,
    as_written: bool = False,
) -> Document:
    """Creates the document if need be. A `base_version` of 0 means that it must not exist yet.

    Secrets in an agent's text are masked, unless it is to be kept `as_written`.
    """
    document, _ = Document.objects.select_for_update().get_or_create(slug=checked_slug(slug, "slug"))
    by_person = actor.role != Role.AGENT and actor != SYSTEM
    if not by_person:
        if document.locked:
            raise Conflict(f"Only people may write {document}.")
        if locked:
            raise Forbidden("Only people may lock a document.")
    if actor.role == Role.AGENT and not as_written:
        body = mask_secrets(body)
    if base_version not in (None, document.version):
        raise Stale.of("document", document.slug, document.updated_by, document.version, base_version)
    if append:
        if not body.strip():
            raise Invalid("There is nothing to add.", "body")
        body = "\n".join(filter(None, [document.body.rstrip("\n"), body.rstrip("\n")])) + "\n"
    if len(body.encode(errors="replace")) > MAX_BYTES:
        raise TooLarge("A document may be 512 KB at most.", "body")
    if locked not in (None, document.locked):
        document.locked = bool(locked)
        audit.record(actor, "document.locked" if locked else "document.unlocked", document)
    if body != document.body or not document.version:
        document.body, document.version = body, document.version + 1
        document.updated_by, document.updated_at = actor.name, clock.now()
        DocumentVersion.objects.create(
            document=document,
            number=document.version,
            body=body,
            author=actor.name,
            by_person=by_person,
            run=run,
        )
        audit.record(actor, "document.saved", document, version=document.version)
    document.save()
    return document


def restore(actor: Actor, document: Document, number: int) -> Document:
    earlier = document.versions.filter(number=number).first()
    if earlier is None:
        raise Invalid(f"This document has no version {number}.", "version")
    return write(actor, document.slug, earlier.body, as_written=True)
