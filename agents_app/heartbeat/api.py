from datetime import datetime
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from agents_app.heartbeat import health, selectors, services, wording
from agents_app.models import Agent, Checklist
from agents_app.schedules.api import ScheduleOut
from agents_app.versions.schemas import EditIn, RestoreIn, TextOut, TextVersionOut
from thrice.core import processes
from thrice.core.api import Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class ChecklistIn(EditIn):
    body: str
    cron: str | None = None
    time_zone: str | None = None
    agent_edits: Checklist.AgentEdits | None = None


class ChecklistOut(TextOut):
    agent: str = Field(alias="agent.slug")
    body: str
    agent_edits: str
    schedule: ScheduleOut
    waiting: list[str] = Field(description="Items that the agent added. Saving the checklist confirms them.")

    @staticmethod
    def resolve_waiting(checklist: Checklist) -> list[str]:
        return wording.items("\n".join(selectors.waiting_lines(checklist)))


class ChecklistVersionOut(TextVersionOut):
    body: str
    cron: str | None
    time_zone: str | None
    agent_edits: str | None


class HealthProblemOut(Schema):
    key: str
    text: str
    url: str


class HealthOut(Schema):
    ok: bool
    workers: int
    beats: int
    problems: list[HealthProblemOut]


class IncidentOut(HealthProblemOut):
    id: int
    opened_at: datetime
    cleared_at: datetime | None
    closed: bool


@router.route("GET", "/agents/{slug}/checklist", Right.READ, ChecklistOut)
def get_checklist(request: Request, slug: str) -> Checklist:
    return get_object_or_404(Checklist, agent__slug=slug)


@router.route("PUT", "/agents/{slug}/checklist", Right.ADMINISTER, ChecklistOut)
def save_checklist(request: Request, slug: str, body: ChecklistIn) -> Checklist:
    return services.save(request.actor, get_object_or_404(Agent, slug=slug), **body.stated())


@router.route("GET", "/agents/{slug}/checklist/versions", Right.READ, Listing[ChecklistVersionOut])
def list_checklist_versions(request: Request, slug: str, limit: Limit = 20) -> Any:
    return listing(request, get_object_or_404(Checklist, agent__slug=slug).versions.all(), limit)


@router.route("POST", "/agents/{slug}/checklist/restore", Right.ADMINISTER, ChecklistOut)
def restore_checklist(request: Request, slug: str, body: RestoreIn) -> Checklist:
    checklist = get_object_or_404(Checklist, agent__slug=slug)
    return services.restore(request.actor, checklist, body.version, body.base_version)


@router.route("GET", "/health", Right.READ, HealthOut)
def get_health(request: Request) -> Any:
    return _health()


@router.route("POST", "/health/forget-dead", Right.OPERATE, HealthOut)
def forget_dead_processes(request: Request) -> Any:
    services.forget_dead(request.actor)
    return _health()


@router.route("GET", "/incidents", Right.READ, Listing[IncidentOut])
def list_incidents(request: Request, q: str = "", limit: Limit = 50) -> Any:
    return listing(request, selectors.incidents(q), limit)


def _health() -> dict[str, Any]:
    problems, alive = health.problems(), processes.alive()
    return {
        "ok": not problems,
        "workers": alive.get("worker", 0),
        "beats": alive.get("beat", 0),
        "problems": problems,
    }
