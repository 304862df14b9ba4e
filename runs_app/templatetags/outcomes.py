from typing import Any

from django import template

from runs_app.models import Metric, Run
from runs_app.outcomes import readings
from runs_app.outcomes.forms import OutcomeForm

register = template.Library()
register.filter("amount", readings.amount)


@register.filter
def confidence(share: float) -> str:
    """Never 100%, which no amount of data shows."""
    return "over 99%" if share > 0.99 else f"{share:.0%}"


@register.inclusion_tag("runs_app/outcomes/of_run.html", takes_context=True)
def run_outcomes(context: template.RequestContext, run: Run) -> dict[str, Any]:
    return {
        "request": context.request,
        "run": run,
        "outcomes": run.outcomes.select_related("metric").order_by("-stands", "-pk")[:50],
        "form": OutcomeForm(auto_id="outcome_%s"),
        "metrics": Metric.objects.all(),
    }
