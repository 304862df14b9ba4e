from typing import Any

from django import template

from agents_app.models import StageRun
from runs_app.models import Run

register = template.Library()


@register.inclusion_tag("agents_app/pipelines/of_run.html")
def pipeline_of(run: Run) -> dict[str, Any]:
    """Found by the intent, which a rerun shares, so that a rerun links to the pipeline too."""
    return {"one": StageRun.objects.filter(intent=run.intent).select_related("pipeline_run__pipeline").last()}
