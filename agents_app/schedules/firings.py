"""Starts the runs of schedules. A slot is a time that a schedule names, and a `Firing` what became of it.

A firing and its run commit together, under the schedule's lock, so a slot fires once.
"""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q

from agents_app.executor import services as executor
from agents_app.heartbeat import reports
from agents_app.models import UNDER_WAY, Firing, PipelineRun, Schedule
from agents_app.pipelines import services as pipelines
from agents_app.schedules import selectors
from agents_app.schedules.timing import GRACE, fill_in
from runs_app.models import UNFINISHED, Run
from thrice.core import clock, processes, set_aside
from thrice.core.errors import Refusal
from thrice.core.models import Loop
from thrice.core.redaction import stored
from thrice.core.roles import SYSTEM, Actor

# When many slots pass at once, the latest so many get a record each, and the earlier ones share one.
MOST_RECORDED = 1000
MOST_WAITING = 25

# How many of the latest slots fire, however late they are.
_CAUGHT_UP = {"all": MOST_WAITING, "latest": 1, "skip": 0}
# By whether a worker and beat were running.
_WHY_LATE = {
    (False, False): "Thrice was not running",
    (False, True): "no worker was running",
    (True, False): "beat was not running",
    (True, True): "Thrice was running but could not fire it, as when the database or the broker is down, "
    "the machine sleeps or the clock jumps ahead",
}

State = Firing.State


def tick() -> None:
    """Fires whatever is due. Any number of workers may do this at once."""
    now = clock.now()
    waited_for = Firing.objects.filter(state=State.WAITING).values("schedule")
    wanted = Q(next_at__lte=now) | Q(advanced_at__gt=now) | Q(pk__in=waited_for)
    active = Schedule.objects.filter(wanted, paused=False)
    for pk in list(set_aside.skip(Loop.SCHEDULES, active).order_by("next_at").values_list("pk", flat=True)):
        with set_aside.on_error(Loop.SCHEDULES, Schedule, pk), transaction.atomic():
            if schedule := active.select_for_update(skip_locked=True).filter(pk=pk).first():
                advance(schedule)


def advance(schedule: Schedule) -> None:
    """Deals with every slot up to now. Call it with the schedule locked."""
    now = clock.now()
    if now < schedule.advanced_at:
        # The clock was set back. Slots come round again, and their records say which have fired.
        start_from = max(now - GRACE, schedule.since)
        schedule.next_at = min(schedule.next_at, schedule.timing.next(start_from))
        schedule.overdue_at = min(schedule.overdue_at, schedule.timing.overdue_at(max(now, schedule.since)))
        schedule.advanced_at = now
    _start_waiting(schedule)
    due = _take_due(schedule, State.MISSED, lambda slot: f"It was reached too late: {_why_late(slot)}.")
    on_time = sum(now - slot <= GRACE for slot in due)
    cut = max(0, len(due) - max(on_time, _CAUGHT_UP[schedule.if_missed]))
    if missed := due[:cut]:
        why = _why_late(missed[-1])
        reasons = {slot: f"It was reached {_span(now - slot)} late: {why}." for slot in missed}
        _record(schedule, reasons, State.MISSED)
    for slot in due[cut:]:
        _fire(schedule, slot, catching_up=len(due) - cut > 1)
    if (busy := blocked_by(schedule)) and selectors.waits_for_a_person(busy):
        schedule.overdue_at = schedule.timing.overdue_at(now)
    schedule.save(update_fields=["next_at", "advanced_at", "overdue_at"])


def skip_due(schedule: Schedule, reason: str) -> None:
    """Records the slots up to now as skipped. The caller saves the schedule."""
    due = _take_due(schedule, State.SKIPPED, lambda _: reason)
    _record(schedule, dict.fromkeys(due, reason), State.SKIPPED)


def blocked_by(schedule: Schedule) -> Run | PipelineRun | None:
    """The schedule's earlier work that is still under way, unless it allows two at once."""
    if schedule.if_overlapping == Schedule.IfOverlapping.ALLOW:
        return None
    going = Q(pipeline_run__status__in=UNDER_WAY) if schedule.pipeline_id else Q(run__status__in=UNFINISHED)
    # A rerun of an earlier slot is an operator's experiment, for which no slot is skipped.
    latest = schedule.firings.filter(state=State.STARTED).order_by("-pk").values("pk")[:1]
    firing = schedule.firings.filter(going, Q(run__rerun_of=None) | Q(pk=latest)).first()
    return firing.work if firing else None


def task_of(schedule: Schedule, firing: Firing) -> str:
    if schedule.heartbeat:
        return reports.task_for(schedule)
    task = stored(schedule.task).strip() or (stored(schedule.pipeline.task) if schedule.pipeline else "")
    return fill_in(task, firing.local_time)


def start(actor: Actor, schedule: Schedule, firing: Firing, task: str) -> None:
    """Starts the firing's run or pipeline. The caller saves the schedule."""
    key, tags = firing.task_key, schedule.tags
    with transaction.atomic():
        if schedule.pipeline:
            firing.pipeline_run = pipelines.start(actor, schedule.pipeline, task, task_key=key, tags=tags)
        else:
            firing.run = executor.start_run(actor, str(schedule.agent), task, task_key=key, tags=tags)
    firing.state, firing.started_by = State.STARTED, actor.name
    firing.save()
    schedule.overdue_at = schedule.timing.overdue_at(clock.now())


def _take_due(schedule: Schedule, state: str, reason: Callable[[datetime], str]) -> list[datetime]:
    """Moves the schedule past the slots up to now, and returns the latest of them."""
    now, first, timing = clock.now(), schedule.next_at, schedule.timing
    if now < first:
        return []
    due = timing.latest(first, now, MOST_RECORDED)
    if len(due) == MOST_RECORDED and first < due[0]:
        until = f"{timing.local(due[0]):%Y-%m-%d %H:%M}"
        _record(schedule, {first: f"{reason(first)} This stands for every slot before {until}."}, state)
    schedule.next_at, schedule.advanced_at = timing.next(now), now
    return due


def _record(schedule: Schedule, reasons: Mapping[datetime, str], state: str) -> None:
    Firing.objects.bulk_create(
        [Firing(schedule=schedule, slot=slot, state=state, reason=why) for slot, why in reasons.items()],
        ignore_conflicts=True,
    )


def _fire(schedule: Schedule, slot: datetime, *, catching_up: bool) -> None:
    now = clock.now()
    # A slot that was recorded as missed while the clock was wrongly ahead must still fire.
    schedule.firings.filter(slot=slot, state=State.MISSED, created_at__gt=now + GRACE).delete()
    if schedule.firings.filter(slot=slot).exists():
        schedule.overdue_at = max(schedule.overdue_at, schedule.timing.overdue_at(slot))
        return
    late = f"It came {_span(now - slot)} late." if now - slot > GRACE else ""
    firing = Firing.objects.create(schedule=schedule, slot=slot, state=State.WAITING, reason=late)
    # A slot that passes during a pause is skipped at once, or it would wait and run afterwards.
    if selectors.pause_on(schedule) or not (busy := blocked_by(schedule)):
        _try_to_start(schedule, firing)
    elif schedule.if_overlapping == Schedule.IfOverlapping.SKIP and not catching_up:
        _close(firing, State.SKIPPED, f"{busy} was still under way.")
    elif schedule.firings.filter(state=State.WAITING).count() > MOST_WAITING:
        _close(firing, State.SKIPPED, f"{MOST_WAITING} earlier slots were already waiting for {busy}.")


def _start_waiting(schedule: Schedule) -> None:
    for firing in schedule.firings.filter(state=State.WAITING).order_by("slot"):
        if blocked_by(schedule):
            return
        _try_to_start(schedule, firing)


def _try_to_start(schedule: Schedule, firing: Firing) -> None:
    task = task_of(schedule, firing)
    empty = schedule.heartbeat and not task
    if why := "The checklist was empty." if empty else selectors.pause_on(schedule):
        _close(firing, State.SKIPPED, why)
        # A person chose this, so the schedule must not be reported as overdue.
        schedule.overdue_at = schedule.timing.overdue_at(clock.now())
        return
    try:
        if firing.work:
            _resume(firing)
        else:
            start(SYSTEM, schedule, firing, task)
    except Refusal as refusal:
        _close(firing, State.REFUSED, refusal.message)


def _resume(firing: Firing) -> None:
    """A batch had this slot's stopped work wait for its turn. A person may have seen to it meanwhile."""
    if firing.run and firing.run.resumable:
        executor.resume(SYSTEM, firing.run)
    elif firing.pipeline_run and firing.pipeline_run.status == PipelineRun.Status.FAILED:
        pipelines.resume(SYSTEM, firing.pipeline_run)
    _close(firing, State.STARTED, firing.reason)


def _close(firing: Firing, state: str, reason: str) -> None:
    firing.state, firing.reason = state, reason
    firing.save(update_fields=["state", "reason"])


def _why_late(slot: datetime) -> str:
    return _WHY_LATE[processes.was_running("worker", slot), processes.was_running("beat", slot)]


def _span(length: timedelta) -> str:
    minutes = int(length.total_seconds() // 60)
    if minutes < 120:
        return f"{minutes} min"
    return f"{minutes // 60} h" if minutes < 48 * 60 else f"{minutes // 1440} days"
