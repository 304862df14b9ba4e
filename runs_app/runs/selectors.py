"""The filters behind the lists of runs and reflections."""

from django.db.models import OuterRef, QuerySet, Sum

from runs_app.models import OWN_WORK, REVIEWABLE, Reflection, Run, Status
from runs_app.runs.rollups import RUN_TAGS, run_counts
from thrice.core.search import check_status, matching


def runs(
    agent: str = "",
    status: str = "",
    tag: str = "",
    q: str = "",
    unreviewed: bool = False,
    task_key: str = "",
    session: str = "",
    user: str = "",
) -> QuerySet[Run]:
    check_status(status, Status.values)
    wanted = {"agent": agent, "status": status, "task_key": task_key, "session": session, "user": user}
    found = Run.objects.filter(**{name: value for name, value in wanted.items() if value})
    if unreviewed:
        found = found.filter(OWN_WORK, reviewed_at=None, status__in=REVIEWABLE)
    return matching(RUN_TAGS.having(found, tag), q, "task", "output", "task_key")


def next_unreviewed(run: Run) -> Run | None:
    """The next one down the list, starting again from the top at its end."""
    waiting = runs(unreviewed=True).exclude(pk=run.pk).only("pk").order_by("-pk")
    return waiting.filter(pk__lt=run.pk).first() or waiting.first()


def latest_of_agent(agent: OuterRef | None = None) -> QuerySet[Run]:
    """For a subquery. It uses a range, since with `=` PostgreSQL walks back through every agent's runs."""
    agent = agent or OuterRef("agent")
    return Run.objects.filter(agent__gte=agent, agent__lte=agent).order_by("-agent", "-pk")


def reflections(agent: str = "", q: str = "", status: str = "") -> QuerySet[Reflection]:
    wanted = {"agent": agent, "run__status": status}
    found = Reflection.objects.filter(**{name: value for name, value in wanted.items() if value})
    return matching(found, q, "text", "run__task_key")


def agent_slugs() -> list[str]:
    counted = run_counts().values("agent").annotate(all=Sum("runs")).filter(all__gt=0)
    return list(counted.order_by("agent").values_list("agent", flat=True))
