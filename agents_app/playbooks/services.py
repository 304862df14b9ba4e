"""Saving playbooks. A change of the text, the tags or the owner is a new version."""

from collections.abc import Sequence

from django.db import transaction

from agents_app.models import MAX_PLAYBOOK_BYTES, Agent, Playbook
from agents_app.versions import services as versions
from thrice.core import audit
from thrice.core.errors import Invalid, TooLarge
from thrice.core.fields import parse_tags
from thrice.core.roles import Actor
from thrice.core.text import checked_slug


@transaction.atomic
def save_playbook(
    actor: Actor,
    slug: str,
    body: str,
    *,
    base_version: int | None = None,
    tags: Sequence[str] | None = None,
    owner: str | None = None,
) -> Playbook:
    """Creates the playbook if need be. `owner` makes it private to that agent, or shared if it is empty."""
    if len(body.encode(errors="replace")) > MAX_PLAYBOOK_BYTES:
        raise TooLarge("A playbook may be 2 MB at most.", "body")
    playbook = versions.locked_or_new(Playbook, slug)
    versions.refuse_if_stale(playbook, base_version)
    if owner is not None and owner != playbook.owner:
        _hand_over(actor, playbook, owner)
    playbook.body, playbook.tags = body, playbook.tags if tags is None else parse_tags(tags)
    return versions.commit(actor, playbook)


def restore(actor: Actor, playbook: Playbook, number: int, base_version: int | None = None) -> Playbook:
    earlier = playbook.content_to_restore(number)
    return save_playbook(actor, playbook.slug, base_version=base_version, **earlier)


def _hand_over(actor: Actor, playbook: Playbook, owner: str) -> None:
    """No agent loses a playbook as a side effect."""
    if owner:
        others = playbook.agents.exclude(slug=checked_slug(owner, "owner")).order_by("slug")
        if others:
            raise Invalid(f"First take it away from {', '.join(map(str, others))}.", "owner")
        playbook.agents.clear()
    else:
        playbook.agents.add(*Agent.objects.filter(slug=playbook.owner))
    playbook.owner = owner
    audit.record(actor, "playbook.made_private" if owner else "playbook.shared", playbook, owner=owner)
