from django.db.models import QuerySet

from agents_app.models import Agent, Checklist, Incident
from runs_app.models import Run
from thrice.core.search import matching
from thrice.core.statements import Prepared


def incidents(q: str = "") -> QuerySet[Incident]:
    return matching(Incident.objects.filter(confirmed=True), q, "text")


def checklists(q: str = "") -> QuerySet[Checklist]:
    return matching(Checklist.objects.select_related("agent", "schedule"), q, "agent__slug", "body")


def checklist_of(agent: str) -> Checklist | None:
    return checklists().filter(agent__slug=agent).first()


def may_edit(agent: Agent, run: Run) -> bool:
    always, at_heartbeats = Checklist.AgentEdits.ALWAYS, Checklist.AgentEdits.HEARTBEAT
    return _edited.exists(agent.pk, always, at_heartbeats) and (
        _edited.exists(agent.pk, always) or bool(checklist_behind(run))
    )


@Prepared
def _edited(agent: int, *when: str) -> QuerySet[Checklist]:
    return Checklist.objects.filter(agent=agent, agent_edits__in=when)


def checklist_behind(run: Run) -> Checklist | None:
    """The checklist that this run goes through, if it is a heartbeat."""
    return next(iter(_behind.all(run.pk)), None)


@Prepared
def _behind(run: int) -> QuerySet[Checklist]:
    return Checklist.objects.filter(schedule__firings__run=run)
