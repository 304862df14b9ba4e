"""Documents, and who reads and writes them. A change of the text, the lock or the grants is a new version."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q, QuerySet

from agents_app.models import Document
from agents_app.versions import grants
from agents_app.versions import services as versions
from agents_app.versions.grants import EVERY_AGENT
from runs_app.models import Run
from thrice.core import audit
from thrice.core.errors import Conflict, Forbidden, Invalid, TooLarge
from thrice.core.redaction import mask_secrets
from thrice.core.roles import SYSTEM, Actor, Role
from thrice.core.search import matching

MAX_BYTES = 512 * 1024


def of_agent(slug: str) -> QuerySet[Document]:
    return Document.objects.filter(_granted_to(slug))


def documents_for(actor: Actor) -> QuerySet[Document]:
    """An agent's token that is not limited to one speaks for any, so it reads what any of them may."""
    if actor.role != Role.AGENT:
        return Document.objects.all()
    if actor.agent:
        return of_agent(actor.agent)
    return Document.objects.filter(~Q(agents=[]) | Q(own_token=actor.name))


def find(actor: Actor, q: str = "") -> QuerySet[Document]:
    return matching(documents_for(actor).order_by("slug"), q, "slug", "body")


@transaction.atomic
def write(
    actor: Actor,
    slug: str,
    body: str,
    *,
    base_version: int | None = None,
    append: bool = False,
    locked: bool | None = None,
    agents: Sequence[str] | None = None,
    run: Run | None = None,
    as_written: bool = False,
    unreviewed: bool = False,
) -> Document:
    """Creates the document if need be. Secrets in an agent's text are masked, unless `as_written`.

    A person's new document is locked, and an agent's is granted to that agent alone. `unreviewed` says that
    a model may have written the text, whoever saves it.
    """
    is_person = actor.role != Role.AGENT and actor != SYSTEM
    document = versions.locked_or_new(Document, slug)
    # Every refusal up to the last is then the one that a missing document gets.
    if hidden := bool(document.version) and not documents_for(actor).filter(pk=document.pk).exists():
        document = Document(slug=document.slug)
    if not is_person:
        _refuse_what_only_people_may(actor, document, locked, agents)
    if actor.role == Role.AGENT and not as_written:
        body = mask_secrets(body)
    versions.refuse_if_stale(document, base_version)
    if append:
        if not body.strip():
            raise Invalid("There is nothing to add.", "body")
        body = "\n".join(filter(None, [document.body.rstrip("\n"), body.rstrip("\n")])) + "\n"
    if len(body.encode(errors="replace")) > MAX_BYTES:
        raise TooLarge("A document may be 512 KB at most.", "body")
    if hidden:
        raise Forbidden("This agent cannot write under that name. Choose another, or ask a person for it.")
    if not document.version:
        _start(actor, document, is_person)
    if is_person:
        _set_access(actor, document, locked, agents)
    by_person = is_person and not unreviewed
    if document.version and body == document.body:
        # Locking a text that a model wrote does not make it a person's.
        by_person = document.versions.get(number=document.version).by_person
    document.body = body
    return versions.commit(actor, document, by_person=by_person, run=run)


def restore(actor: Actor, document: Document, number: int, base_version: int | None = None) -> Document:
    """The answer shows the old text, so an agent gets no version from before the document was granted."""
    earlier = document.content_to_restore(number)
    if actor.role == Role.AGENT and (actor.agent or document.own_token != actor.name):
        readable = _granted_to(actor.agent) if actor.agent else Q(agents__isnull=False) & ~Q(agents=[])
        if not document.versions.filter(readable, number=number).exists():
            raise Forbidden(f"Version {number} was not granted to this agent. A person can restore it.")
    return write(actor, document.slug, base_version=base_version, as_written=True, **earlier)


def _granted_to(slug: str) -> Q:
    return Q(agents__has=slug) | Q(agents__has=EVERY_AGENT)


def _refuse_what_only_people_may(
    actor: Actor, document: Document, locked: bool | None, agents: Sequence[str] | None
) -> None:
    if document.locked:
        raise Conflict(f"Only people may write {document}.")
    if locked:
        raise Forbidden("Only people may lock a document.")
    if agents is not None and list(agents) != grants.shown_to(actor, document.agents):
        raise Forbidden("Only people may grant a document to an agent.")


def _start(actor: Actor, document: Document, is_person: bool) -> None:
    if is_person:
        document.locked = True
    elif actor.agent:
        document.agents = [actor.agent]
    else:
        document.own_token = actor.name


def _set_access(actor: Actor, document: Document, locked: bool | None, agents: Sequence[str] | None) -> None:
    if locked not in (None, document.locked):
        document.locked = bool(locked)
        audit.record(actor, "document.locked" if locked else "document.unlocked", document)
    if agents is not None:
        granted = [EVERY_AGENT] if EVERY_AGENT in agents else grants.checked_slugs(agents, "agents")
        if granted != document.agents:
            document.agents = granted
            audit.record(actor, "document.granted", document, agents=grants.wording(granted))
