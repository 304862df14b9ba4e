"""Creating and changing agents."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Model, QuerySet

from agents_app.agents.selectors import scripted_agents
from agents_app.models import Agent, Playbook, Tool
from agents_app.playbooks.services import take_from_outside
from thrice.core import audit
from thrice.core.errors import Invalid
from thrice.core.roles import Actor
from thrice.core.text import checked_slug
from thrice.llm import selectors as llm_selectors
from thrice.llm.models import Provider

M = TypeVar("M", bound=Model)


@transaction.atomic
def save_agent(
    actor: Actor,
    agent: Agent,
    *,
    playbooks: Sequence[str] | None = None,
    tools: Sequence[str] | None = None,
    **values: Any,
) -> Agent:
    """The provider, the playbooks and the tools are given by name."""
    if is_new := agent.pk is None:
        checked_slug(values.get("slug", ""), "slug")
    if "provider" in values:
        values["provider"] = llm_selectors.named(values["provider"])
    audit.save(actor, agent, values)
    if playbooks is not None:
        books = _all_named(Playbook.objects.all(), "slug", playbooks, "playbooks")
        if closed := next((book for book in books if not book.open_to(agent.slug)), None):
            raise Invalid(f"{closed} is private to {closed.owner}.", "playbooks")
        # An agent always reads its private playbooks.
        _link(actor, agent, "playbooks", [book for book in books if not book.owner])
    if is_new and (had := take_from_outside(actor, agent.slug)):
        _link(actor, agent, "playbooks", list({*agent.playbooks.all(), *had}))
    if tools is not None:
        _link(actor, agent, "tools", _all_named(Tool.objects.all(), "name", tools, "tools"))
    return agent


@transaction.atomic
def replace_scripted(actor: Actor, provider: Provider) -> list[Agent]:
    return [audit.save(actor, agent, {"provider": provider}) for agent in scripted_agents()]


def _all_named(rows: QuerySet[M], by: str, names: Iterable[str], field: str) -> list[M]:
    found = rows.in_bulk(set(names), field_name=by)
    if missing := sorted(set(names) - found.keys()):
        raise Invalid(f"Not found: {', '.join(missing)}.", field)
    return list(found.values())


def _link(actor: Actor, agent: Agent, relation: str, wanted: Sequence[Model]) -> None:
    linked = getattr(agent, relation)
    if set(linked.all()) != set(wanted):
        linked.set(wanted)
        audit.record(actor, "agent.changed", agent, **{relation: sorted(map(str, wanted))})
