from typing import Any

from django import template

from agents_app.heartbeat import bad_rows

register = template.Library()


@register.inclusion_tag("agents_app/heartbeat/set_aside.html", takes_context=True)
def set_aside_notice(context: template.RequestContext) -> dict[str, Any]:
    """For the records that this page shows."""
    page: dict[Any, Any] = context.flatten()
    return {**page, "entries": bad_rows.shown_on(context.request.path)}
