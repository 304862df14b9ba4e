from django.db.models import Q, QuerySet

from agents_app.models import Agent, Checklist, Firing, Incident
from runs_app.models import Run
from thrice.core.search import matching


def incidents(q: str = "") -> QuerySet[Incident]:
    return matching(Incident.objects.filter(confirmed=True), q, "text")


def checklists(q: str = "") -> QuerySet[Checklist]:
    return matching(Checklist.objects.select_related("agent", "schedule"), q, "agent__slug", "body")


def checklist_of(agent: str) -> Checklist | None:
    return checklists().filter(agent__slug=agent).first()


def checklist_behind(run: Run) -> Checklist | None:
    """The checklist that this run goes through, if it is a heartbeat."""
    return Checklist.objects.filter(schedule__firings__run=run).first()


def may_edit(agent: Agent, run: Run) -> bool:
    in_heartbeat = Q(schedule__in=Firing.objects.filter(run=run).values("schedule"))
    when = Checklist.AgentEdits
    allowed = Q(agent_edits=when.ALWAYS) | (Q(agent_edits=when.HEARTBEAT) & in_heartbeat)
    return Checklist.objects.filter(allowed, agent=agent).exists()
