"""The parts of other pages that are about panels."""

from typing import Any

from django import template

from agents_app.models import Agent, Panel, TrustChange, Turn
from agents_app.panels import selectors, standings
from agents_app.panels.protocols import learning
from rules_app.models import Pattern
from runs_app.models import Run

register = template.Library()
_OPINIONS_SHOWN = 3


@register.filter
def percent(share: float) -> str:
    return f"{share:.0%}"


@register.filter
def points_moved(change: TrustChange) -> float:
    return 100 * learning.trust_moved(change.trust, change.success)


@register.inclusion_tag("agents_app/panels/of_agent.html", takes_context=True)
def panels_of(context: template.RequestContext, agent: Agent) -> dict[str, Any]:
    """An agent that runs elsewhere has no set-up here, and so no panels."""
    if not (agent and agent.pk):
        return {}
    return {
        "request": context.request,
        "agent": agent,
        "panels": Panel.objects.order_by("slug"),
        "evaluator": selectors.evaluator_of(agent),
        "seats": agent.seats.exclude(position=None).select_related("panel").order_by("panel__slug"),
    }


@register.inclusion_tag("agents_app/panels/opinions.html", takes_context=True)
def opinions_on(context: template.RequestContext, pattern: Pattern) -> dict[str, Any]:
    latest = pattern.opinions.select_related("panel").order_by("-pk")[:_OPINIONS_SHOWN]
    return {
        "request": context.request,
        "pattern": pattern,
        "panels": Panel.objects.order_by("slug") if pattern.undecided and pattern.draft else [],
        "opinions": [(opinion, standings.of(opinion)) for opinion in latest],
        "live": any(opinion.status == opinion.Status.RUNNING for opinion in latest),
    }


@register.inclusion_tag("agents_app/panels/run_notices.html")
def panel_notices(run: Run) -> dict[str, Any]:
    turn = Turn.objects.filter(run=run).select_related("round__decision__panel").first()
    judgements = run.panel_decisions.select_related("panel").defer("question", "background").order_by("pk")
    return {"turn": turn, "judgements": judgements}
