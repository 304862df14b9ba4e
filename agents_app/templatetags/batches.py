from typing import Any

from django import template

from agents_app.batches import plans
from runs_app.models import Run

register = template.Library()
_LOOKED_AT = 1000
# A pause does not put a fault right, and an agent that runs elsewhere still needs looking at.
_STILL_OPEN = ("paused", "runs_elsewhere")


@register.inclusion_tag("agents_app/batches/notice.html", takes_context=True)
def stopped_notice(context: template.RequestContext) -> dict[str, Any]:
    """What faults have lately stopped and nobody has dealt with, and the way to resume it."""
    filters = plans.recent()
    stopped = plans.stopped(filters).exclude(source=Run.Source.IMPORTED).order_by("-pk")
    if not (latest := list(stopped.values_list("pk", flat=True)[:_LOOKED_AT])):
        return {}
    plan = plans.for_stopped(latest)
    if not (open_ := [*plan.taken, *(work for work in plan.left if work.left in _STILL_OPEN)]):
        return {}
    newest = max(open_, key=lambda work: work.run)
    return {
        "request": context.request,
        "work": newest,
        "run": Run.objects.only("agent", "reason").get(pk=newest.run),
        "others": len(open_) - 1,
        "at_least": len(latest) == _LOOKED_AT,
        "resumable": any(work.left != "runs_elsewhere" for work in open_),
        **filters,
    }
