from typing import Any

from django import template

from runs_app.feedback import selectors
from runs_app.models import Run

register = template.Library()


@register.inclusion_tag("runs_app/feedback/of_run.html")
def run_feedback(run: Run) -> dict[str, Any]:
    return {"opinion": selectors.opinions([run.pk]).get(run.pk), "id": "feedback"}


@register.inclusion_tag("runs_app/feedback/of_agent.html")
def agent_feedback(agent: str) -> dict[str, Any]:
    totals = selectors.totals(agent)
    rated = sum(totals.values())
    latest = selectors.find(agent).filter(run__isnull=False).exclude(comment="").order_by("-pk")
    return {"agent": agent, **totals, "rated": rated, "comments": latest[:3] if rated else []}
