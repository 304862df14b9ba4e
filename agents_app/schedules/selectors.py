from django.db.models import Case, OuterRef, Q, QuerySet, Subquery, When

from agents_app.agents import pauses
from agents_app.models import Agent, Firing, PanelDecision, PipelineRun, Schedule, Seat
from runs_app.models import UNFINISHED, Run, Status
from thrice.core.search import check_status, matching

_ENDED = (
    Q(state=Firing.State.REFUSED)
    | (Q(run__isnull=False) & ~Q(run__status__in=UNFINISHED))
    | Q(pipeline_run__finished_at__isnull=False)
)
# A run that was judged a failure is for the inbox, and no fault of the system's.
_FAULTY = (
    Q(state=Firing.State.REFUSED)
    | Q(run__status=Status.ERRORED)
    | Q(pipeline_run__status=PipelineRun.Status.FAILED)
)


def find(q: str = "", agent: str = "") -> QuerySet[Schedule]:
    """Without the agents' heartbeats."""
    found = Schedule.objects.filter(heartbeat=False).select_related("agent", "pipeline")
    found = found.filter(agent__slug=agent) if agent else found
    return matching(found, q, "slug", "task", "agent__slug", "pipeline__slug")


def history(schedule: Schedule, q: str = "", state: str = "") -> QuerySet[Firing]:
    check_status(state, Firing.State.values)
    found = schedule.firings.select_related("run", "pipeline_run").defer("run__messages", "run__task")
    return matching(found.filter(state=state) if state else found, q, "reason", "started_by", "run__output")


def latest_firings(schedules: QuerySet[Schedule], *wanted: Q) -> QuerySet[Firing]:
    """Each schedule's newest firing, among those that are `wanted`."""
    newest = Firing.objects.filter(*wanted, schedule=OuterRef("pk")).order_by("-pk").values("pk")[:1]
    ids = schedules.annotate(newest=Subquery(newest)).values("newest")
    found = Firing.objects.filter(pk__in=ids).select_related("schedule", "run", "pipeline_run")
    return found.defer("run__messages", "run__task", "run__output")


def current_faults(schedules: QuerySet[Schedule]) -> QuerySet[Firing]:
    """Each schedule's latest firing to have ended, if a fault stopped it."""
    return latest_firings(schedules, _ENDED).filter(_FAULTY)


def with_state(schedules: QuerySet[Schedule]) -> QuerySet[Schedule]:
    """Adds `failing`: whether the latest slot to end was stopped by a fault."""
    latest = Firing.objects.filter(_ENDED, schedule=OuterRef("pk")).order_by("-pk")
    faulty = latest.annotate(faulty=Case(When(_FAULTY, then=True), default=False))
    return schedules.annotate(failing=Subquery(faulty.values("faulty")[:1]))


def pause_on(schedule: Schedule) -> str:
    """Names the pause that would hold up the schedule's work at any of its stages, if there is one."""
    if pauses.all_paused_by():
        return "All agents were paused."
    stages = schedule.pipeline.stages if schedule.pipeline else []
    needed = Q(pk=schedule.agent_id) | Q(slug__in=[stage.agent for stage in stages])
    if agent := Agent.objects.filter(needed, paused=True).order_by("slug").first():
        return f"{agent} was paused."
    for panel in [stage.panel for stage in stages if stage.panel]:
        if not Seat.objects.filter(panel__slug=panel, agent__paused=False).exclude(position=None).exists():
            return f"Every member of {panel} was paused."
    return ""


def waits_for_a_person(work: Run | PipelineRun) -> bool:
    """For an approval, a ruling, a word on an unknown outcome or the end of a pause. That is no fault."""
    if work.status == Status.WAITING:
        return True
    if isinstance(work, Run):
        return pauses.stops_work_for(work.agent)
    current = work.tries.latest("pk")
    if current.decision:
        return current.decision.status == PanelDecision.Status.ESCALATED
    return bool(current.run and waits_for_a_person(current.run))
