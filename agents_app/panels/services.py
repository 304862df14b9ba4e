"""Setting panels up."""

import math
from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import ProtectedError

from agents_app.agents import selectors as agent_selectors
from agents_app.models import Agent, Panel, PanelEvaluator, Seat
from agents_app.panels.selectors import evaluator_of, find, lock_panel, named
from agents_app.pipelines import selectors as pipeline_selectors
from runs_app.outcomes import readings
from thrice.core import audit
from thrice.core.errors import Conflict, Invalid
from thrice.core.roles import Actor, Right
from thrice.core.text import checked_slug

MOST_MEMBERS = 25


@transaction.atomic
def save_panel(actor: Actor, panel: Panel, *, members: Sequence[str] | None = None, **values: Any) -> Panel:
    """Decisions that are under way keep the members and settings that they began with."""
    actor.require(Right.ADMINISTER)
    if panel.pk is None:
        checked_slug(values.get("slug", ""), "slug")
    if not math.isfinite(values.get("metric_target", 0)):
        raise Invalid("Give a finite number.", "metric_target")
    if "metric" in values:
        values["metric"] = values["metric"].strip() and readings.metric_name(values["metric"])
    audit.save(actor, panel, values)
    if members is not None:
        _seat(actor, lock_panel(panel.pk), members)
    return find().get(pk=panel.pk)


@transaction.atomic
def delete_panel(actor: Actor, panel: Panel) -> None:
    actor.require(Right.ADMINISTER)
    if pipeline_selectors.having_stage(lambda stage: stage.panel == panel.slug):
        raise Conflict(f"{panel} stays, because a pipeline has it as a stage.")
    audit.record(actor, "panel.deleted", panel)
    try:
        panel.delete()
    except ProtectedError:
        raise Conflict(f"{panel} stays, because it has decisions on record or judges an agent.") from None


@transaction.atomic
def set_evaluator(actor: Actor, agent: Agent, slug: str) -> Panel | None:
    """An empty slug takes the panel away."""
    actor.require(Right.ADMINISTER)
    panel = named(slug) if slug else None
    if panel != evaluator_of(agent):
        if panel:
            PanelEvaluator.objects.update_or_create(agent=agent, defaults={"panel": panel})
        else:
            PanelEvaluator.objects.filter(agent=agent).delete()
        audit.record(actor, "agent.changed", agent, evaluator_panel=slug or "none")
    return panel


def _seat(actor: Actor, panel: Panel, slugs: Sequence[str]) -> None:
    if not 2 <= len(slugs) <= MOST_MEMBERS:
        raise Invalid(f"A panel has from 2 to {MOST_MEMBERS} members.", "members")
    if twice := next((slug for slug in slugs if slugs.count(slug) > 1), None):
        raise Invalid(f"{twice} is listed twice, and a member has one vote.", "members")
    try:
        members = [agent_selectors.named(slug) for slug in slugs]
    except Invalid as problem:
        raise Invalid(problem.message, "members") from problem
    if [seat.agent_id for seat in panel.members] != [agent.pk for agent in members]:
        panel.seats.update(position=None)
        for position, agent in enumerate(members):
            Seat.objects.update_or_create(panel=panel, agent=agent, defaults={"position": position})
        audit.record(actor, "panel.seated", panel, members=list(slugs))
