from datetime import datetime
from typing import Annotated, Any

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from agents_app.heartbeat import bad_rows, health, selectors, services, wording
from agents_app.models import Agent, Checklist
from agents_app.schedules.api import ScheduleOut
from agents_app.versions.schemas import EditIn, RestoreIn, TextOut, TextVersionOut
from thrice.core import paging, processes
from thrice.core.api import Body, Limit, Listing, Router, listing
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


class BacklogOut(Schema):
    name: str
    label: str
    waiting: int = Field(description="Counted up to 1,000.")
    age_seconds: int = Field(description="How long its oldest work has waited.")
    late: bool


class SetAsideOut(Schema):
    id: int
    loop: str
    name: str
    url: str
    text: str
    cause: str
    tries: int
    created_at: datetime
    retry_at: datetime


class RetryIn(Body):
    ids: list[Annotated[int, Field(ge=1, lt=2**63)]] | None = Field(
        None, max_length=500, description="All of them, if it is left out."
    )


class RetriedOut(Schema):
    retried: int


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


@router.route("GET", "/health/backlogs", Right.READ, Listing[BacklogOut])
def list_backlogs(request: Request, limit: Limit = 50) -> Any:
    return listing(request, health.all_backlogs(health.of_work()), limit, paging.in_order)


@router.route("GET", "/health/set-aside", Right.READ, Listing[SetAsideOut])
def list_rows_set_aside(request: Request, limit: Limit = 50) -> Any:
    found = listing(request, bad_rows.current(), limit)
    bad_rows.named(found["items"])
    return found


@router.route("POST", "/health/set-aside/retry", Right.OPERATE, RetriedOut)
def retry_rows_set_aside(request: Request, body: RetryIn) -> Any:
    entries = bad_rows.current()
    return {
        "retried": bad_rows.retry(
            request.actor, entries if body.ids is None else entries.filter(pk__in=body.ids)
        )
    }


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
