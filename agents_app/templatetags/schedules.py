from typing import Any

from django import template

from agents_app.models import Agent
from agents_app.pipelines import selectors as pipeline_selectors
from agents_app.schedules import selectors

register = template.Library()
register.filter("with_state", selectors.with_state)


@register.inclusion_tag("agents_app/schedules/of_agent.html", takes_context=True)
def unattended_work(context: template.RequestContext, agent: Agent) -> dict[str, Any]:
    return {
        "request": context.request,
        "agent": agent,
        "heartbeat": selectors.with_state(agent.schedules.filter(heartbeat=True)).first(),
        "schedules": selectors.with_state(selectors.find(agent=agent.slug)).order_by("slug"),
        "pipelines": pipeline_selectors.having_stage(lambda stage: stage.agent == agent.slug),
    }
