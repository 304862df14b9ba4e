"""Saving playbooks. Every save is a new version."""

from collections.abc import Sequence

from django.db import transaction

from agents_app.models import MAX_PLAYBOOK_BYTES, Agent, Playbook, PlaybookVersion
from thrice.core import audit, clock
from thrice.core.errors import Invalid, Stale, TooLarge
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
    """Creates the playbook if need be. A `base_version` of 0 means that it must not exist yet.

    `owner` makes it private to that agent, or shared if it is empty.
    """
    if len(body.encode(errors="replace")) > MAX_PLAYBOOK_BYTES:
        raise TooLarge("A playbook may be 2 MB at most.", "body")
    playbook, _ = Playbook.objects.select_for_update().get_or_create(slug=checked_slug(slug, "slug"))
    if base_version not in (None, playbook.version):
        author = playbook.versions.get(number=playbook.version).author if playbook.version else ""
        raise Stale.of("playbook", playbook.slug, author, playbook.version, base_version)
    if owner is not None and owner != playbook.owner:
        _hand_over(actor, playbook, owner)
    tags = playbook.tags if tags is None else parse_tags(tags)
    if playbook.version and (body, tags) == (playbook.body, playbook.tags):
        return playbook
    playbook.body, playbook.tags, playbook.updated_at = body, tags, clock.now()
    playbook.version += 1
    playbook.save()
    PlaybookVersion.objects.create(
        playbook=playbook, number=playbook.version, body=body, tags=tags, author=actor.name
    )
    audit.record(actor, "playbook.saved", playbook, version=playbook.version)
    return playbook


def restore_playbook(actor: Actor, playbook: Playbook, number: int) -> Playbook:
    earlier = playbook.versions.filter(number=number).first()
    if earlier is None:
        raise Invalid(f"This playbook has no version {number}.", "version")
    return save_playbook(actor, playbook.slug, earlier.body, tags=earlier.tags)


def locked(pk: int) -> Playbook:
    return Playbook.objects.select_for_update(no_key=True).get(pk=pk)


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
    playbook.save(update_fields=["owner"])
    audit.record(actor, "playbook.made_private" if owner else "playbook.shared", playbook, owner=owner)
