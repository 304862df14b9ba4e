"""Shared documents. A change of the text or the lock is a new version."""

from django.db import transaction
from django.db.models import QuerySet

from agents_app.models import Document
from agents_app.versions import services as versions
from runs_app.models import Run
from thrice.core import audit
from thrice.core.errors import Conflict, Forbidden, Invalid, TooLarge
from thrice.core.redaction import mask_secrets
from thrice.core.roles import SYSTEM, Actor, Role
from thrice.core.search import matching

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
    """Creates the document if need be. Secrets in an agent's text are masked, unless `as_written`."""
    document = versions.locked_or_new(Document, slug)
    by_person = actor.role != Role.AGENT and actor != SYSTEM
    if not by_person:
        if document.locked:
            raise Conflict(f"Only people may write {document}.")
        if locked:
            raise Forbidden("Only people may lock a document.")
    if actor.role == Role.AGENT and not as_written:
        body = mask_secrets(body)
    versions.refuse_if_stale(document, base_version)
    if append:
        if not body.strip():
            raise Invalid("There is nothing to add.", "body")
        body = "\n".join(filter(None, [document.body.rstrip("\n"), body.rstrip("\n")])) + "\n"
    if len(body.encode(errors="replace")) > MAX_BYTES:
        raise TooLarge("A document may be 512 KB at most.", "body")
    if locked not in (None, document.locked):
        document.locked = bool(locked)
        audit.record(actor, "document.locked" if locked else "document.unlocked", document)
    if document.version and body == document.body:
        # Locking a text that a model wrote does not make it a person's.
        by_person = document.versions.get(number=document.version).by_person
    document.body = body
    return versions.commit(actor, document, by_person=by_person, run=run)


def restore(actor: Actor, document: Document, number: int, base_version: int | None = None) -> Document:
    earlier = document.content_to_restore(number)
    return write(actor, document.slug, base_version=base_version, as_written=True, **earlier)
