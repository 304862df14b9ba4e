"""Removes the steps, spans, images and users' comments of old runs, unless something still needs them."""

from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from agents_app.approvals import outside as outside_holds
from agents_app.models import PanelDecision, PipelineRun, StageRun, Turn
from rules_app.checks import services as checks
from rules_app.models import (
    Correction,
    Evidence,
    Examination,
    Example,
    Pattern,
    ReflectionAsked,
    SuiteTask,
    TrialRun,
    TrialTask,
)
from rules_app.patterns import intake
from runs_app.images import services as images
from runs_app.models import UNFINISHED, Feedback, Run, Step, Toolset, Trace
from thrice.core import audit, clock, set_aside, workspace
from thrice.core.errors import Invalid
from thrice.core.models import Loop
from thrice.core.roles import SYSTEM, Actor, Right

MAX_DAYS = 36_500
_SETTING = "retention_days"
_RUNS_AT_ONCE = 20
# What is left waits for the next sweep, so that a backlog does not occupy a worker for long.
_RUNS_A_SWEEP = 5000
_STANDING = [Pattern.Status.GATHERING, Pattern.Status.READY, Pattern.Status.APPROVED]
# The evidence that still needs its source.
_NEEDED = Q(waiting=True) | Q(pattern__status__in=_STANDING) | Q(pattern__rule__isnull=False)


def days() -> int | None:
    kept: int | None = workspace.get(_SETTING)
    return kept


@transaction.atomic
def set_days(actor: Actor, new: int | None) -> None:
    """`None` keeps everything."""
    actor.require(Right.ADMINISTER)
    if new is not None and not 1 <= new <= MAX_DAYS:
        raise Invalid(f"Give a number of days from 1 to {MAX_DAYS:,}, or none to keep everything.", "days")
    if new != (old := days()):
        workspace.put(_SETTING, new)
        audit.record(actor, "retention.changed", "Retention", days=f"{old or 'off'} → {new or 'off'}")


def due() -> QuerySet[Run]:
    if (kept := days()) is None:
        return Run.everything.none()
    before = clock.now() - timedelta(days=kept)
    # An import of old logs is kept as long as a run of today.
    old = Run.everything.filter(finished_at__lt=before, arrived_at__lt=before, steps_removed_at=None)
    return old.exclude(status__in=UNFINISHED).filter(*(~need for need in _needs()))


def sweep() -> int:
    """Returns how many runs lost their trajectories."""
    old = set_aside.skip(Loop.RETENTION, due())
    found = list(old.order_by("pk").values_list("pk", flat=True)[:_RUNS_A_SWEEP])
    removed = 0

    def remove(some: list[int]) -> None:
        nonlocal removed
        with transaction.atomic():
            lock(some)
            # Asked again, since a run may have been resumed or cited meanwhile.
            still = list(due().filter(pk__in=some).values_list("pk", flat=True))
            remove_steps(still)
        removed += len(still)

    for start in range(0, len(found), _RUNS_AT_ONCE):
        set_aside.in_batch(Loop.RETENTION, Run, found[start : start + _RUNS_AT_ONCE], remove)
    comments = _remove_comments()
    outside_holds.tidy(days())
    if removed or comments:
        also = {"comments": comments} if comments else {}
        audit.record(SYSTEM, "retention.applied", "Retention", runs=removed, **also)
    return removed


@transaction.atomic
def _remove_comments() -> int:
    """A comment goes once its run's steps have, and it is as old as is kept. Its thumb stays."""
    if (kept := days()) is None:
        return 0
    old = Feedback.objects.filter(repeated_at__lt=clock.now() - timedelta(days=kept)).exclude(comment="")
    old = old.filter(Q(run=None) | Q(run__steps_removed_at__isnull=False))
    unneeded = old.filter(~Exists(Evidence.objects.filter(_NEEDED, feedback=OuterRef("pk"))))
    ids = list(unneeded.values_list("pk", flat=True)[:500])
    Feedback.objects.filter(pk__in=ids).update(comment="")
    intake.drop_comments(ids)
    return len(ids)


def lock(runs: Collection[int]) -> None:
    """Locks traces before runs, as the ingest of spans does, so that the two cannot deadlock."""
    list(Trace.objects.filter(run__in=runs).select_for_update().order_by("trace_id").values_list("pk"))
    list(Run.everything.filter(pk__in=runs).select_for_update(no_key=True).order_by("pk").values_list("pk"))


def remove_steps(runs: Collection[int]) -> None:
    Run.everything.filter(pk__in=runs, steps_removed_at=None).update(steps_removed_at=clock.now())
    Step.objects.filter(run__in=runs).delete()
    images.remove(runs)
    _remove_tools(runs)
    # The row stays, so that a late span is known to belong to this run.
    Trace.objects.filter(run__in=runs).update(spans=b"")
    checks.give_up(runs)
    # There is nothing left to draw a lesson from.
    Examination.objects.bulk_create([Examination(run_id=pk) for pk in runs], ignore_conflicts=True)
    ReflectionAsked.objects.bulk_create([ReflectionAsked(run_id=pk) for pk in runs], ignore_conflicts=True)


def _remove_tools(runs: Collection[int]) -> None:
    """A tool's definition can be written for one customer, so it goes with the last run that names it."""
    naming = Run.everything.filter(toolset__gt="")
    if digests := set(naming.filter(pk__in=runs).values_list("toolset", flat=True)):
        naming.filter(pk__in=runs).update(toolset="")
        Toolset.objects.filter(~Exists(naming.filter(toolset=OuterRef("pk"))), pk__in=digests).delete()


def _needs() -> list[Exists]:
    """Each reason for which a run must keep its steps."""
    run = OuterRef("pk")
    not_grouped_yet = Q(evidence=None, withdrawn=False)
    return [
        Exists(Correction.objects.filter(Q(rule__isnull=False) | not_grouped_yet, run=run)),
        Exists(Example.objects.filter(correction__run=run, rule__isnull=False)),
        Exists(Evidence.objects.filter(_NEEDED, run=run)),
        Exists(SuiteTask.objects.filter(source_run=run)),
        Exists(TrialRun.objects.filter(run=run, task__trial__ended_at=None)),
        Exists(TrialTask.objects.filter(source_run=run, trial__ended_at=None)),
        Exists(StageRun.objects.filter(run=run).exclude(pipeline_run__status=PipelineRun.Status.SUCCEEDED)),
        Exists(Turn.objects.filter(run=run, round__decision__status=PanelDecision.Status.RUNNING)),
        Exists(checks.still_checkable().filter(run=run)),
    ]
