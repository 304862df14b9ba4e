"""Brings along what a stopped run had stopped, when it is resumed or rerun: its slot, stage or vote.

Call these in the transaction that queues the runs. Each takes a few statements, however many runs there are.
"""

from collections.abc import Collection, Mapping
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from agents_app.models import Firing, PanelDecision, PipelineRun, StageRun, Turn
from agents_app.panels import reopening
from runs_app.models import PASSING, UNFINISHED, Run
from thrice.core import audit
from thrice.core.roles import Actor

State = StageRun.State
_STOPPED = (State.FAILED, State.UNCONFIRMED, State.REFUSED)


def lock(run_ids: Collection[int]) -> None:
    """To avoid deadlocks, call it before the runs themselves are locked."""
    decisions = Turn.objects.filter(run__in=run_ids).values("round__decision")
    pipeline_runs = [
        *StageRun.objects.filter(intent__in=_intents(run_ids)).values_list("pipeline_run", flat=True),
        *StageRun.objects.filter(decision__in=decisions).values_list("pipeline_run", flat=True),
    ]
    for rows in (
        PipelineRun.objects.filter(pk__in=pipeline_runs),
        PanelDecision.objects.filter(pk__in=decisions),
    ):
        list(rows.select_for_update(no_key=True).order_by("pk").values_list("pk"))


def open_tries() -> QuerySet[StageRun]:
    """The tries at which pipeline runs have stopped, or are about to. No person has cancelled those."""
    tries = StageRun.objects.filter(pipeline_run=OuterRef("pipeline_run"))
    return StageRun.objects.filter(
        ~Exists(tries.filter(pk__gt=OuterRef("pk"))),
        ~Exists(tries.filter(run__erased_at__isnull=False)),
        state__in=[State.WORKING, *_STOPPED],
    )


def follow_rerun(old: Run, new: Run) -> None:
    """Its slot and its vote."""
    follow_slots({old.pk: new.pk})
    if turn_ids := reopening.turns_to_reopen([old.pk]):
        Turn.objects.filter(pk__in=turn_ids).update(run=new)
        reopening.reopen(turn_ids)


def follow_slots(successors: Mapping[int, int]) -> None:
    """Has each slot show its request's new run, by the id of the old one, unless it already has a result.

    A heartbeat's slot always does, since that is how a run is known as a heartbeat and its news is reported.
    """
    intents = Run.everything.filter(pk__in=successors).values_list("intent", "pk")
    by_intent = {intent: successors[pk] for intent, pk in intents}
    wanting = Q(schedule__heartbeat=True) | ~Q(run__status__in=[*PASSING, *UNFINISHED])
    found = Firing.objects.filter(wanting, run__intent__in=by_intent).exclude(run__in=successors.values())
    moved = [Firing(pk=pk, run_id=by_intent[intent]) for pk, intent in found.values_list("pk", "run__intent")]
    Firing.objects.bulk_update(moved, ["run"], batch_size=200)


def follow_stages(actor: Actor, run_ids: Collection[int]) -> None:
    """Has each pipeline run that stopped at one of these runs' requests go on with that run."""
    found = open_tries().filter(intent__in=_intents(run_ids))
    found = found.exclude(state=State.WORKING, run__status__in=UNFINISHED)
    if try_ids := list(found.values_list("pk", flat=True)):
        successor = Run.objects.filter(pk__in=run_ids, intent=OuterRef("intent")).values("pk")[:1]
        StageRun.objects.filter(pk__in=try_ids).update(run=Subquery(successor))
        reopen_tries(actor, try_ids)


def reopen_tries(actor: Actor, try_ids: Collection[int]) -> None:
    """The sweeper finds them, once their work has ended."""
    tries = StageRun.objects.filter(pk__in=try_ids)
    tries.update(state=State.WORKING, due_at=None, calls=0, verified=None, verification="")
    stopped = PipelineRun.objects.filter(
        pk__in=tries.values("pipeline_run"), status=PipelineRun.Status.FAILED
    )
    for pipeline_run in stopped.only("version"):
        audit.record(actor, "pipelinerun.resumed", pipeline_run, version=pipeline_run.version)
    stopped.update(status=PipelineRun.Status.RUNNING, reason="", finished_at=None)


def _intents(run_ids: Collection[int]) -> QuerySet[Run, Any]:
    return Run.everything.filter(pk__in=run_ids).values("intent")
