"""What people do with schedules."""

from typing import Any

from django.conf import settings
from django.db import transaction

from agents_app.agents import selectors as agent_selectors
from agents_app.models import Firing, Schedule
from agents_app.pipelines import selectors as pipeline_selectors
from agents_app.schedules import firings, timing
from thrice.core import audit, clock
from thrice.core.errors import Conflict, Invalid
from thrice.core.fields import parse_tags
from thrice.core.roles import Actor
from thrice.core.text import checked_slug


@transaction.atomic
def save_schedule(actor: Actor, schedule: Schedule, **values: Any) -> Schedule:
    """The agent or the pipeline is given by name. Naming one clears the other."""
    created = schedule.pk is None
    if not created:
        schedule = _locked(schedule)
    elif not schedule.heartbeat:
        checked_slug(values.get("slug", ""), "slug")
    if created or values.keys() & {"agent", "pipeline"}:
        values |= _target(values)
    pipeline = values.get("pipeline", schedule.pipeline)
    if not (schedule.heartbeat or values.get("task", schedule.task).strip() or (pipeline and pipeline.task)):
        raise Invalid("Say what should be done each time.", "task")
    if "tags" in values:
        values["tags"] = parse_tags(values["tags"])
    zone = values.get("time_zone", schedule.time_zone) or settings.TIME_ZONE
    wanted = timing.checked(values.get("cron", schedule.cron), zone, clock.now())
    retimed = wanted != schedule.timing
    if retimed and not created:
        _close_past_slots(schedule)
    audit.save(actor, schedule, values | {"cron": wanted.cron, "time_zone": wanted.zone})
    if retimed:
        _start_afresh(schedule)
    return schedule


@transaction.atomic
def delete_schedule(actor: Actor, schedule: Schedule) -> None:
    """Its runs stay."""
    audit.record(actor, "schedule.deleted", f"schedule:{schedule.slug}")
    _locked(schedule).delete()


@transaction.atomic
def pause(actor: Actor, schedule: Schedule, paused: bool) -> Schedule:
    """Runs under way carry on. Slots that pass meanwhile are recorded on resuming, and never run."""
    schedule = _locked(schedule)
    if schedule.paused != paused:
        if paused:
            schedule.firings.filter(state=Firing.State.WAITING).update(
                state=Firing.State.SKIPPED, reason=f"{actor.name} paused the schedule while this slot waited."
            )
        else:
            _close_past_slots(schedule)
            _start_afresh(schedule)
        schedule.paused = paused
        schedule.save(update_fields=["paused"])
        audit.record(actor, "schedule.paused" if paused else "schedule.resumed", schedule)
    return schedule


@transaction.atomic
def run_now(actor: Actor, schedule: Schedule) -> Firing:
    """One more run, even while paused. It takes no slot's place."""
    schedule = _locked(schedule)
    if busy := firings.blocked_by(schedule):
        raise Conflict(f"{busy} is still under way, and {schedule} does not allow two at once.")
    fired = Firing.objects.create(schedule=schedule, state=Firing.State.WAITING)
    task = firings.task_of(schedule, fired)
    if schedule.heartbeat and not task:
        raise Conflict("The checklist is empty, so there is nothing to check.")
    firings.start(actor, schedule, fired, task)
    schedule.save(update_fields=["overdue_at"])
    audit.record(actor, "schedule.run_now", schedule, started=str(fired.work))
    return fired


def _target(values: dict[str, Any]) -> dict[str, Any]:
    agent, pipeline = values.get("agent"), values.get("pipeline")
    if bool(agent) == bool(pipeline):
        raise Invalid("Name either an agent or a pipeline.", "agent")
    return {
        "agent": agent_selectors.named(agent) if agent else None,
        "pipeline": pipeline_selectors.named(pipeline) if pipeline else None,
    }


def _locked(schedule: Schedule) -> Schedule:
    locked = Schedule.objects.select_for_update().filter(pk=schedule.pk).first()
    if locked is None:
        raise Conflict(f"{schedule} has been deleted.")
    return locked


def _close_past_slots(schedule: Schedule) -> None:
    """Deals with the slots so far, before the schedule starts afresh."""
    if schedule.paused:
        firings.skip_due(schedule, "The schedule was paused.")
    else:
        firings.advance(schedule)


def _start_afresh(schedule: Schedule) -> None:
    schedule.since = schedule.advanced_at = now = clock.now()
    schedule.next_at, schedule.overdue_at = schedule.timing.next(now), schedule.timing.overdue_at(now)
    schedule.save(update_fields=["since", "next_at", "advanced_at", "overdue_at"])
