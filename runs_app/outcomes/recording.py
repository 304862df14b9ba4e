"""Records and withdraws outcomes, and tells higher apps of each change in the transaction that makes it."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Left
from django.utils import timezone

from runs_app.models import Run
from runs_app.outcomes import readings
from runs_app.outcomes.models import Metric, Outcome
from thrice.core import audit, clock
from thrice.core.errors import Conflict, Invalid
from thrice.core.listeners import Listeners
from thrice.core.roles import Actor, Right
from thrice.core.search import matching

Listener = Callable[[Outcome], None]
# Told of each outcome that is recorded or withdrawn. A listener may write and `wake`, and nothing slower.
on_change = Listeners[Outcome]()
# A sender's clock or time zone may be this far ahead.
_AHEAD = timedelta(days=1)
_EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)


def standing() -> QuerySet[Outcome]:
    return Outcome.objects.filter(stands=True)


def find(agent: str = "", metric: str = "", tag: str = "", q: str = "") -> QuerySet[Outcome]:
    wanted = {"agent": agent, "metric__name": readings.spelled(metric)}
    found = standing().filter(**{name: value for name, value in wanted.items() if value})
    for each in readings.tags_from(tag):
        found = found.filter(tags__has=each)
    found = matching(found, q, "run__task", "run__task_key", "metric__name", "tags")
    return found.select_related("metric").annotate(task=Left("run__task", 200))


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
        audit.record(actor, "outcome.recorded", outcome, value=outcome.value, tags=outcome.tags)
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
    # The search index copies the run's task, so this waits for an erasure. Run first, then metric.
    list(Run.everything.select_for_update(no_key=True).filter(pk=run.pk).values_list("pk"))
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
        if (import_key and other.import_key == import_key) or (
            other.value == value and same_time and not other.withdrawn_by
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
    """All readings of the same thing, which change one at a time."""
    Metric.objects.select_for_update(no_key=True).get(pk=outcome.metric_id)
    return Outcome.objects.filter(run=outcome.run_id, metric=outcome.metric_id, tags=outcome.tags)


def _changed(outcome: Outcome) -> None:
    same = _locked_readings(outcome)
    last = same.filter(withdrawn_by="").order_by("measured_at", "pk").values_list("pk", flat=True).last()
    same.exclude(pk=last or 0).filter(stands=True).update(stands=False)
    same.filter(pk=last or 0, stands=False).update(stands=True)
    outcome.refresh_from_db(fields=["stands", "withdrawn_by"])
    on_change.tell(outcome)
