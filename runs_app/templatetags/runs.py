from datetime import timedelta
from typing import Any

from django import template

from runs_app.models import Run, Status
from thrice.core import clock

register = template.Library()
_LOOKED_AT = 50


@register.inclusion_tag("runs_app/runs/errored_notice.html")
def errored_notice() -> dict[str, Any]:
    """The latest run that stopped on a fault in the last day, and that nobody has dealt with."""
    latest = Run.objects.filter(status=Status.ERRORED).order_by("-pk").values("pk")[:_LOOKED_AT]
    open_ = Run.everything.filter(
        pk__in=latest,
        finished_at__gte=clock.now() - timedelta(days=1),
        reruns=None,
        reviewed_at=None,
        erased_at=None,
    )
    return {"run": open_.only("agent", "reason").order_by("-pk").first()}
