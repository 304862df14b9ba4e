"""Saving playbooks. A change of the text, the tags or who reads it is a new version."""

from collections.abc import Sequence

from django.db import transaction

from agents_app.models import MAX_PLAYBOOK_BYTES, Agent, Playbook
from agents_app.versions import grants
from agents_app.versions import services as versions
from rules_app.condition_drafts import services as condition_drafts
from thrice.core import audit
from thrice.core.agent_names import known_agents
from thrice.core.errors import Invalid, TooLarge
from thrice.core.fields import parse_tags
from thrice.core.roles import Actor
from thrice.core.text import checked_slug, shorten


@transaction.atomic
def save_playbook(
    actor: Actor,
    slug: str,
    body: str,
    *,
    base_version: int | None = None,
    tags: Sequence[str] | None = None,
    owner: str | None = None,
    outside_agents: Sequence[str] | None = None,
) -> Playbook:
    """Creates the playbook if need be. `owner` makes it private to that agent, or shared if it is empty."""
    if len(body.encode(errors="replace")) > MAX_PLAYBOOK_BYTES:
        raise TooLarge("A playbook may be 2 MB at most.", "body")
    playbook = versions.locked_or_new(Playbook, slug)
    versions.refuse_if_stale(playbook, base_version)
    if outside_agents is not None:
        _give(actor, playbook, grants.checked_slugs(outside_agents, "outside_agents"))
    if owner is not None and owner != playbook.owner:
        _hand_over(actor, playbook, owner)
    if playbook.owner:
        if others := [each for each in playbook.outside_agents if each != playbook.owner]:
            raise Invalid(
                f"A private playbook cannot also be given to {', '.join(others)}.", "outside_agents"
            )
        playbook.outside_agents = []
    playbook.body, playbook.tags = body, playbook.tags if tags is None else parse_tags(tags)
    return versions.commit(actor, playbook)


def restore(actor: Actor, playbook: Playbook, number: int, base_version: int | None = None) -> Playbook:
    earlier = playbook.content_to_restore(number)
    return save_playbook(actor, playbook.slug, base_version=base_version, **earlier)


def _give(actor: Actor, playbook: Playbook, slugs: list[str]) -> None:
    if here := Agent.objects.filter(slug__in=slugs).order_by("slug").first():
        raise Invalid(f"{here} runs here, so give it the playbook in its set-up.", "outside_agents")
    if slugs != playbook.outside_agents:
        playbook.outside_agents = slugs
        audit.record(actor, "playbook.given", playbook, outside_agents=slugs)


@transaction.atomic
def take_from_outside(actor: Actor, agent: str) -> list[Playbook]:
    """Returns the playbooks that an agent had while it ran elsewhere, and takes it off their lists."""
    given = list(Playbook.objects.select_for_update(no_key=True).filter(outside_agents__has=agent))
    for playbook in given:
        playbook.outside_agents.remove(agent)
        versions.commit(actor, playbook)
    return given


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


def reader_of(playbook: Playbook, agent: str) -> str:
    """A private playbook must not reach another agent's rules, or its review model."""
    if not playbook.open_to(agent):
        raise Invalid(f"{playbook} is private to {playbook.owner}.", "agent")
    if agent not in (*playbook.readers, playbook.owner, *known_agents()) or not agent:
        raise Invalid(f"There is no agent {shorten(agent, 100)!r}.", "agent")
    return agent


def draft_conditions(actor: Actor, playbook: Playbook, agent: str) -> int:
    reader = reader_of(playbook, agent)
    return condition_drafts.ask_for_playbook(actor, playbook.slug, playbook.body, playbook.tags, reader)
