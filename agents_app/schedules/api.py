from datetime import datetime
from typing import Any

from django.conf import settings
from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from agents_app.models import Firing, Schedule
from agents_app.schedules import selectors, services, timing
from thrice.core import clock
from thrice.core.api import Body, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class ScheduleChange(Body):
    agent: str | None = None
    pipeline: str | None = None
    task: str | None = None
    tags: list[str] | None = None
    cron: str | None = None
    time_zone: str | None = None
    if_missed: Schedule.IfMissed | None = None
    if_overlapping: Schedule.IfOverlapping | None = None


class ScheduleIn(ScheduleChange):
    slug: str
    cron: str
    paused: bool | None = None


class TimesOut(Schema):
    cron: str
    time_zone: str
    words: str
    next_times: list[datetime]


class ScheduleOut(TimesOut):
    slug: str
    agent: str | None = Field(None, alias="agent.slug")
    pipeline: str | None = Field(None, alias="pipeline.slug")
    task: str
    tags: list[str]
    words: str = Field(alias="timing.words")
    if_missed: str
    if_overlapping: str
    paused: bool
    overdue: bool


class FiringOut(Schema):
    id: int
    slot: datetime | None
    state: str
    reason: str
    task_key: str
    run_id: int | None
    pipeline_run_id: int | None
    status: str | None = Field(None, alias="work.status")
    started_by: str
    created_at: datetime


@router.route("GET", "/schedules", Right.READ, Listing[ScheduleOut])
def list_schedules(request: Request, q: str = "", agent: str = "", limit: Limit = 50) -> Any:
    return listing(request, selectors.find(q, agent), limit)


@router.route("POST", "/schedules", Right.ADMINISTER, ScheduleOut, status=201)
def create_schedule(request: Request, body: ScheduleIn) -> Schedule:
    return services.save_schedule(request.actor, Schedule(), **body.stated())


@router.route("GET", "/schedule-times", Right.READ, TimesOut)
def explain_cron(request: Request, cron: str, time_zone: str = "") -> Any:
    now = clock.now()
    given = timing.checked(cron, time_zone or settings.TIME_ZONE, now)
    return {
        "cron": given.cron,
        "time_zone": given.zone,
        "words": given.words,
        "next_times": given.preview(now),
    }


@router.route("GET", "/schedules/{slug}", Right.READ, ScheduleOut)
def get_schedule(request: Request, slug: str) -> Schedule:
    return _named(slug)


@router.route("PATCH", "/schedules/{slug}", Right.ADMINISTER, ScheduleOut)
def change_schedule(request: Request, slug: str, body: ScheduleChange) -> Schedule:
    return services.save_schedule(request.actor, _named(slug), **body.changes(Schedule))


@router.route("DELETE", "/schedules/{slug}", Right.ADMINISTER, ScheduleOut)
def delete_schedule(request: Request, slug: str) -> Schedule:
    schedule = _named(slug)
    services.delete_schedule(request.actor, schedule)
    return schedule


@router.route("POST", "/schedules/{slug}/pause", Right.OPERATE, ScheduleOut)
def pause_schedule(request: Request, slug: str) -> Schedule:
    return services.pause(request.actor, get_object_or_404(Schedule, slug=slug), True)


@router.route("POST", "/schedules/{slug}/resume", Right.OPERATE, ScheduleOut)
def resume_schedule(request: Request, slug: str) -> Schedule:
    return services.pause(request.actor, get_object_or_404(Schedule, slug=slug), False)


@router.route("POST", "/schedules/{slug}/run", Right.OPERATE, FiringOut, status=201)
def run_schedule_now(request: Request, slug: str) -> Firing:
    return services.run_now(request.actor, get_object_or_404(Schedule, slug=slug))


@router.route("GET", "/schedules/{slug}/firings", Right.READ, Listing[FiringOut])
def list_firings(request: Request, slug: str, state: str = "", q: str = "", limit: Limit = 50) -> Any:
    return listing(request, selectors.history(get_object_or_404(Schedule, slug=slug), q, state), limit)


def _named(slug: str) -> Schedule:
    return get_object_or_404(selectors.find(), slug=slug)
