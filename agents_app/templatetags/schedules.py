from typing import Any

from django import template

from agents_app.models import Agent
from agents_app.pipelines import selectors as pipeline_selectors
from agents_app.schedules import selectors as schedule_selectors

register = template.Library()
register.filter("with_state", schedule_selectors.with_state)


@register.inclusion_tag("agents_app/schedules/of_agent.html", takes_context=True)
def unattended_work(context: template.RequestContext, agent: Agent) -> dict[str, Any]:
    return {
        "request": context.request,
        "agent": agent,
        "heartbeat": schedule_selectors.with_state(agent.schedules.filter(heartbeat=True)).first(),
        "schedules": schedule_selectors.with_state(schedule_selectors.find(agent=agent.slug)).order_by(
            "slug"
        ),
        "pipelines": [
            pipeline
            for pipeline in pipeline_selectors.pipelines()
            if any(stage.agent == agent.slug for stage in pipeline.stages)
        ],
    }
