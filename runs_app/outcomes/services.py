"""Records, imports and withdraws outcomes. Each change sends `outcome_changed` inside its transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.db.models import Case, QuerySet, When
from django.utils import timezone

from runs_app import signals
from runs_app.models import Metric, Outcome, Run, Status
from runs_app.outcomes import files, readings
from thrice.core import audit, clock
from thrice.core.errors import Conflict, Invalid, Refusal
from thrice.core.roles import Actor, Right
from thrice.core.sqlite.pauses import Pauses
from thrice.core.text import fingerprint, shorten

# A sender's clock or time zone may be this far ahead.
_AHEAD = timedelta(days=1)
_EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)


@transaction.atomic
def record(
    actor: Actor,
    run: Run,
    metric: str,
    value: float,
    tags: readings.GivenTags = None,
    *,
    measured_at: datetime | None = None,
) -> Outcome:
    outcome, added = store(actor, run, metric, value, tags, measured_at=measured_at)
    if added:
        audit.record(actor, "outcome.recorded", outcome, value=outcome.value)
    return outcome


@transaction.atomic
def store(
    actor: Actor,
    run: Run,
    metric: str,
    value: float,
    tags: readings.GivenTags,
    *,
    measured_at: datetime | None = None,
    import_key: str = "",
) -> tuple[Outcome, bool]:
    """The outcome, and whether it is new. The caller audits it."""
    actor.require(Right.MEASURE)
    actor.require_agent(run.agent)
    if run.in_trial:
        raise Conflict("A trial's run sent nothing, so it has no outcomes.")
    if measured_at and timezone.is_naive(measured_at):
        measured_at = timezone.make_aware(measured_at)
    if measured_at and not _EARLIEST <= measured_at <= clock.now() + _AHEAD:
        raise Invalid("The time of measuring is in the future, or before the year 2000.", "measured_at")
    name, value, tags = readings.metric_name(metric), readings.checked_value(value), readings.tags_from(tags)
    # The search index copies the run's task, so this must wait while that text is being erased.
    # The run is always locked before the metric, which rules out a deadlock.
    locked = Run.everything.select_for_update(no_key=True).filter(pk=run.pk)
    if locked.values_list("erased_at", flat=True).first():
        raise Conflict(f"Run {run.pk} was erased, so it takes no outcomes.")
    outcome = Outcome(
        run=run,
        agent=run.agent,
        metric=Metric.objects.get_or_create(name=name)[0],
        value=value,
        tags=tags,
        import_key=import_key,
        measured_at=measured_at or clock.now(),
        recorded_by=actor.name,
    )
    for other in _locked_readings(outcome):
        same_time = other.measured_at == measured_at if measured_at else other.stands
        # Whoever may not read outcomes is not shown someone else's for guessing its value.
        readable = actor.may(Right.READ) or other.recorded_by == actor.name
        if (import_key and other.import_key == import_key) or (
            other.value == value and same_time and readable and not other.withdrawn_by
        ):
            if import_key and not other.import_key:
                other.import_key = import_key
                other.save(update_fields=["import_key"])
            return other, False
    outcome.save()
    _changed(outcome)
    return outcome, True


@transaction.atomic
def withdraw(actor: Actor, outcome: Outcome) -> Outcome:
    """Takes a wrong reading out of every figure. The one before it, if any, stands again."""
    actor.require(Right.TRIAGE)
    if _locked_readings(outcome).filter(pk=outcome.pk, withdrawn_by="").update(withdrawn_by=actor.name):
        audit.record(actor, "outcome.withdrawn", outcome, value=outcome.value)
        _changed(outcome)
    outcome.refresh_from_db()
    return outcome


@transaction.atomic
def set_direction(actor: Actor, name: str, *, lower_is_better: bool) -> Metric:
    actor.require(Right.CURATE)
    metric = Metric.objects.get_or_create(name=readings.metric_name(name))[0]
    return audit.save(actor, metric, {"lower_is_better": lower_is_better})


def _locked_readings(outcome: Outcome) -> QuerySet[Outcome]:
    """All readings with the same run, metric and tags. Locking the metric makes their writers take turns."""
    Metric.objects.select_for_update(no_key=True).get(pk=outcome.metric_id)
    return Outcome.objects.filter(run=outcome.run_id, metric=outcome.metric_id, tags=outcome.tags)


def _changed(outcome: Outcome) -> None:
    """Lets only the latest reading that is not withdrawn stand, and tells the apps above."""
    same = _locked_readings(outcome)
    last = same.filter(withdrawn_by="").order_by("measured_at", "pk").values_list("pk", flat=True).last()
    same.exclude(pk=last or 0).filter(stands=True).update(stands=False)
    same.filter(pk=last or 0, stands=False).update(stands=True)
    outcome.refresh_from_db(fields=["stands", "withdrawn_by"])
    signals.outcome_changed.send(Outcome, outcome=outcome)


@dataclass
class Imported:
    added: int = 0
    known: int = 0
    problems: list[files.Problem] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)


def import_file(actor: Actor, data: bytes, *, agent: str = "", metrics: Sequence[str] = ()) -> Imported:
    """Stores each row in its own transaction. Importing the file again adds only what is missing.

    `agent` says whose task keys they are, where a row does not.
    """
    actor.require(Right.MEASURE)
    agent, sheet = actor.agent_filter(agent), files.read(data, metrics)
    imported = Imported(problems=sheet.problems, ignored_columns=sheet.ignored_columns)
    pauses = Pauses()
    try:
        for row in sheet.rows:
            pauses.give_way()
            try:
                added = _store(actor, row, row.agent or agent)
            except Refusal as refusal:
                imported.problems.append(files.Problem(row.line, refusal.message))
            else:
                imported.added += added
                imported.known += not added
    finally:
        if imported.added:
            audit.record(actor, "outcomes.imported", "outcomes", added=imported.added, known=imported.known)
    imported.problems = sorted(set(imported.problems))
    return imported


@transaction.atomic
def _store(actor: Actor, row: files.Row, agent: str) -> bool:
    run = _run_of(row, actor.agent_filter(agent))
    key = fingerprint(row.metric, row.value, row.tags, row.measured_at and row.measured_at.isoformat())
    # Since an earlier import, the task key may have come to stand for another of its runs.
    of_the_task = Outcome.objects.filter(run__agent=run.agent, run__task_key=run.task_key, import_key=key)
    if not row.run and of_the_task.exists():
        return False
    return store(actor, run, row.metric, row.value, row.tags, measured_at=row.measured_at, import_key=key)[1]


def _run_of(row: files.Row, agent: str) -> Run:
    """A task key stands for the first of its runs to succeed, or else for the first."""
    runs = Run.objects.filter(**({"agent": agent} if agent else {})).only("agent", "task_key", "source")
    if row.run:
        number = row.run.removeprefix("#")
        runs = runs.filter(pk=int(number) if number.isdecimal() and len(number) < 18 else 0)
    else:
        runs = runs.filter(task_key=row.task_key)
        if len(agents := sorted(runs.values_list("agent", flat=True).distinct())) > 1:
            raise Invalid(f"Several agents have this task key: {', '.join(agents)}. Name one.")
    run = runs.order_by(Case(When(status=Status.SUCCEEDED, then=0), default=1), "pk").first()
    if run is None:
        what = f"“{shorten(row.run, 40)}”" if row.run else f"with the task key “{shorten(row.task_key, 60)}”"
        raise Invalid(f"There is no run {what}{f' of {shorten(agent, 100)}' if agent else ''}.")
    return run
