from typing import Any

from django import template

from agents_app.models import Agent
from agents_app.pipelines import finding
from agents_app.schedules import schedules

register = template.Library()
register.filter("with_state", schedules.with_state)


@register.inclusion_tag("schedules/of_agent.html", takes_context=True)
def unattended_work(context: template.RequestContext, agent: Agent) -> dict[str, Any]:
    return {
        "request": context.request,
        "agent": agent,
        "heartbeat": schedules.with_state(agent.schedules.filter(heartbeat=True)).first(),
        "schedules": schedules.with_state(schedules.find(agent=agent.slug)).order_by("slug"),
        "pipelines": [
            pipeline
            for pipeline in finding.pipelines()
            if any(stage.agent == agent.slug for stage in pipeline.stages)
        ],
    }
