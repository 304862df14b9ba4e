from django.db.models import QuerySet

from runs_app.models import Outcome
from runs_app.outcomes import readings
from thrice.core.fields import Head
from thrice.core.search import matching


def standing() -> QuerySet[Outcome]:
    return Outcome.objects.filter(stands=True)


def find(agent: str = "", metric: str = "", tag: str = "", q: str = "") -> QuerySet[Outcome]:
    wanted = {"agent": agent, "metric__name": readings.spelled(metric)}
    found = standing().filter(**{name: value for name, value in wanted.items() if value})
    for each in readings.tags_from(tag):
        found = found.filter(tags__has=each)
    found = matching(found, q, "run__task", "run__task_key", "metric__name", "tags")
    return found.select_related("metric").annotate(task=Head("run__task", 200))
