from django.db.models import QuerySet

from agents_app.models import Agent, Checklist, Incident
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
    return Checklist.objects.filter(schedule__firings__run__intent=run.intent).first()


def waiting_lines(checklist: Checklist) -> list[str]:
    """What the agent added and no person has seen. No other run reads it, unless the agent shares."""
    if checklist.seen_version == checklist.version or checklist.agent.shares:
        return []
    seen = checklist.versions.filter(number=checklist.seen_version).values_list("body", flat=True).first()
    known = set((seen or "").splitlines())
    return [line for line in checklist.body.splitlines() if line not in known]


def readable_body(checklist: Checklist) -> str:
    if not (waiting := waiting_lines(checklist)):
        return checklist.body
    return "".join(f"{line}\n" for line in checklist.body.splitlines() if line not in waiting)


def may_edit(agent: Agent, run: Run) -> bool:
    when = Checklist.AgentEdits
    allowed = list(Checklist.objects.filter(agent=agent).values_list("agent_edits", flat=True))
    return when.ALWAYS in allowed or (when.HEARTBEAT in allowed and checklist_behind(run) is not None)
