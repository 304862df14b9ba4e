"""What the analysis has found, and what it has yet to reach."""

from django.db.models import Exists, F, OuterRef, QuerySet

from rules_app.models import Analysis, Pattern, TagResult
from runs_app.models import Metric
from runs_app.outcomes import readings
from thrice.core.search import matching


def find(agent: str = "", metric: str = "", q: str = "") -> QuerySet[TagResult]:
    wanted = {"agent": agent, "metric__name": readings.spelled(metric)}
    found = TagResult.objects.filter(**{name: value for name, value in wanted.items() if value})
    found = matching(found, q, "tag", "metric__name").select_related("metric")
    return found.order_by("-stands_out", "-confidence", "agent", "metric", "tag")


def reversed_metrics() -> list[str]:
    return sorted(Metric.objects.filter(lower_is_better=True).values_list("name", flat=True))


def waiting(agent: str = "") -> list[str]:
    """Agents whose outcomes have changed, or whose patterns someone has touched, as by reopening one."""
    touched = Pattern.objects.filter(
        measured=True, agent=OuterRef("agent"), tallied_at__gt=OuterRef("done_at")
    )
    analyses = _analyses(agent).annotate(touched=Exists(touched)).order_by(F("done_at").asc(nulls_first=True))
    lower = reversed_metrics()
    return [
        analysis.agent
        for analysis in analyses
        if analysis.changes != analysis.changes_seen or analysis.touched or analysis.reversed_metrics != lower
    ]


def unanalysed(agent: str = "") -> int:
    """How many changes to outcomes the analysis has not reached."""
    return sum(changes - seen for changes, seen in _analyses(agent).values_list("changes", "changes_seen"))


def _analyses(agent: str) -> QuerySet[Analysis]:
    return Analysis.objects.filter(agent=agent) if agent else Analysis.objects.all()
