"""Why a run should not be taken up again, and which pipeline run, decision or slot stopped with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Value, When
from django.urls import reverse

from agents_app.agents import pauses
from agents_app.executor import dependants
from agents_app.models import Firing, PanelDecision, PipelineRun, Resumption, Schedule, StageRun, Turn
from agents_app.panels import reopening
from runs_app.models import OWN_WORK, PASSING, UNFINISHED, Run, Status
from runs_app.runs.records import HASHED_KEY

Kind = Resumption.Kind
# A key that is a hash says only that two tasks have the same words, and not that they are one request.
_KEY_WAS_GIVEN = ~Q(task_key__regex=HASHED_KEY)


@dataclass(frozen=True)
class Work:
    """A run, with the pipeline run or decision that stopped with it."""

    run: int
    status: str
    # The key in `REASONS` of why it is left.
    left: str = ""
    kind: str = Kind.RUN
    stage: int | None = None
    pipeline_run: int | None = None
    decision: int | None = None
    queued_slot: int | None = None

    @property
    def name(self) -> str:
        if self.kind == Kind.PANEL:
            return f"Decision {self.decision}"
        return f"Pipeline run {self.pipeline_run}" if self.pipeline_run else f"Run {self.run}"

    @property
    def url(self) -> str:
        if self.kind == Kind.PANEL:
            return reverse("decision", args=[self.decision])
        return reverse("pipeline-run" if self.pipeline_run else "run", args=[self.pipeline_run or self.run])


@dataclass(frozen=True)
class _Stage:
    pipeline_run: int
    # The try at which the pipeline run has stopped, unless it has moved on or was cancelled.
    open_try: int | None
    slot: int | None
    started_again: bool


@dataclass(frozen=True)
class _Slot:
    pk: int
    kind: str
    left: str
    in_order: bool


def why_not_rerun() -> Case:
    errored = Q(status=Status.ERRORED)
    later, resent = _later_runs(), _sent_again().filter(status__in=PASSING)
    got_through = Exists(later.filter(status__in=PASSING)) | (_KEY_WAS_GIVEN & Exists(resent))
    stale = _superseded().filter(run=OuterRef("pk"), schedule__heartbeat=True)
    return _first_of(
        ("", Q(status=Status.SUCCEEDED)),
        ("succeeded", Exists(later.filter(status=Status.SUCCEEDED)) | (errored & got_through)),
        ("superseded", errored & Exists(stale)),
    )


def of_stopped(run_ids: Sequence[int]) -> Iterator[Work]:
    """Pages ask this at every visit, so it asks about stages, panels and slots only if the runs have some."""
    runs = _facts(run_ids)
    decisions = {run["decision"] for run in runs} - {None}
    stages = _stages([run["intent"] for run in runs if run["has_stage"]], decisions)
    slots = _slots({*(run["firing"] for run in runs), *(stage.slot for stage in stages.values())} - {None})
    turns = _turns(run_ids, decisions) if decisions else {}
    for run in runs:
        stage = stages.get(run["decision"] or run["intent"])
        slot = slots.get(stage.slot if stage else run["firing"])
        reason = turns[run["pk"]] if run["decision"] else _why_not_resumed(run, stage)
        # A pipeline that has stopped at this request takes up the result that it has come to.
        if reason == "succeeded" and stage and stage.open_try:
            reason = ""
        if slot and reason in ("", "paused"):
            reason = slot.left or reason
        work = Work(run["pk"], run["status"], reason, queued_slot=slot.pk if slot and slot.in_order else None)
        if run["decision"] and not (stage and stage.open_try):
            yield Work(work.run, PanelDecision.Status.ESCALATED, reason, Kind.PANEL, decision=run["decision"])
        elif stage:
            before = Status.ERRORED if run["decision"] or work.status in PASSING else work.status
            yield replace(
                work, status=before, kind=Kind.PIPELINE, stage=stage.open_try, pipeline_run=stage.pipeline_run
            )
        else:
            yield replace(work, kind=slot.kind if slot else Kind.RUN)


def is_overtaken(run_id: int) -> bool:
    """Later work has taken the place of what stopped with this run, so that going on could post twice."""
    return any(work.left in ("later_run", "superseded") for work in of_stopped([run_id]))


def _facts(run_ids: Sequence[int]) -> list[dict[str, Any]]:
    renewed = Run.everything.filter(rerun_of=OuterRef("pk")).exclude(intent=OuterRef("intent"))
    rows = Run.objects.filter(pk__in=run_ids).order_by("pk")
    return list(
        rows.values(
            *("pk", "status", "intent", "source", "reviewed_at", "steps_removed_at", "firing"),
            decision=F("panel_turn__round__decision"),
            has_stage=Exists(StageRun.objects.filter(intent=OuterRef("intent"))),
            under_way=Exists(Run.objects.filter(intent=OuterRef("intent"), status__in=UNFINISHED)),
            passed=Exists(_later_runs().filter(status__in=PASSING)),
            later=Exists(_later_runs()),
            asked_again=Exists(renewed) | (_KEY_WAS_GIVEN & Exists(_sent_again())),
            dismissed=Q(reason__startswith=reopening.JUDGEMENT_CANCELLED),
            own_work=OWN_WORK,
            paused=Q(agent__in=pauses.paused_agents().values("slug")),
        )
    )


def _why_not_resumed(run: dict[str, Any], stage: _Stage | None) -> str:
    dealt_with = (run["reviewed_at"] or run["dismissed"]) and run["status"] not in PASSING
    reasons = {
        "under_way": run["under_way"],
        "later_run": run["asked_again"]
        or (stage and stage.started_again)
        or (run["later"] and not run["passed"]),
        "succeeded": run["passed"],
        "settled": dealt_with or (stage and not stage.open_try) or not run["own_work"],
        "runs_elsewhere": run["source"] != Run.Source.EXECUTED,
        "removed": run["steps_removed_at"],
        "paused": run["paused"],
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def _turns(run_ids: Sequence[int], decisions: set[int]) -> dict[int, str]:
    """Why each of the runs that is a panel member's turn is left, if it is."""
    turns = Turn.objects.filter(run__in=run_ids).values_list(
        "run", "round__decision", "round__decision__status", "round__decision__ruled_by"
    )
    unsettled = set(reopening.unsettled().filter(pk__in=decisions).values_list("pk", flat=True))
    stalled, spoiled, paused = set(), set(), set()
    if unsettled:
        stalled = set(reopening.stalled().filter(pk__in=unsettled).values_list("pk", flat=True))
        silent = reopening.stopped_turns().filter(round__decision__in=stalled)
        spoiled = set(silent.values_list("run", flat=True))
        held = silent.filter(member__in=pauses.paused_agents().values("slug"))
        paused = set(held.values_list("round__decision", flat=True))

    def reason(run: int, decision: int, status: str, ruled_by: str) -> str:
        if run in spoiled:
            return "paused" if decision in paused else ""
        if decision in unsettled:
            return "disagreed"
        if status == PanelDecision.Status.RUNNING:
            return "under_way"
        return "succeeded" if status == PanelDecision.Status.DECIDED and not ruled_by else "settled"

    return {turn[0]: reason(*turn) for turn in turns}


def _stages(intents: list[UUID], decisions: set[int]) -> dict[UUID | int, _Stage]:
    """By the intent of an agent's stage, or the decision of a panel's."""
    if not (intents or decisions):
        return {}
    ours = Q(intent__in=intents) | Q(decision__in=decisions)
    rows = StageRun.objects.filter(ours).values_list(
        "pk", "intent", "decision", "pipeline_run", "pipeline_run__firing"
    )
    if not rows:
        return {}
    again = _started_again({row[3] for row in rows})
    stopped = Q(state=StageRun.State.FAILED) | Q(state=StageRun.State.WORKING, decision=None)
    open_ = set(
        dependants.open_tries()
        .filter(ours, stopped)
        .exclude(decision__status=PanelDecision.Status.CANCELLED)
        .values_list("pk", flat=True)
    )
    return {
        decision or intent: _Stage(pipeline_run, pk if pk in open_ else None, slot, pipeline_run in again)
        for pk, intent, decision, pipeline_run, slot in rows
    }


def _slots(ids: set[int | None]) -> dict[int | None, _Slot]:
    if not ids:
        return {}
    superseded = set(_superseded().filter(pk__in=ids).values_list("pk", flat=True))
    slots: dict[int | None, _Slot] = {}
    for firing in Firing.objects.filter(pk__in=ids).prefetch_related("schedule"):
        schedule = firing.schedule
        reasons = {
            "under_way": firing.state == Firing.State.WAITING,
            "superseded": firing.pk in superseded,
            "paused": schedule.paused,
        }
        every_slot = schedule.if_missed == Schedule.IfMissed.ALL and not schedule.heartbeat
        slots[firing.pk] = _Slot(
            firing.pk,
            Kind.HEARTBEAT if schedule.heartbeat else Kind.SCHEDULE,
            left=next((reason for reason, holds in reasons.items() if holds), ""),
            in_order=every_slot and schedule.if_overlapping != Schedule.IfOverlapping.ALLOW,
        )
    return slots


def _first_of(*reasons: tuple[str, Any]) -> Case:
    return Case(*(When(holds, then=Value(reason)) for reason, holds in reasons), default=Value(""))


def _later_runs() -> QuerySet[Run]:
    later = Run.everything.filter(intent=OuterRef("intent"), pk__gt=OuterRef("pk"))
    return later.exclude(source=Run.Source.TRIAL)


def _sent_again() -> QuerySet[Run]:
    """A program that tries again sends the same task under the same key, as a new request."""
    same = {name: OuterRef(name) for name in ("agent", "task_key", "task", "messages")}
    return Run.objects.filter(OWN_WORK, pk__gt=OuterRef("pk"), **same).exclude(intent=OuterRef("intent"))


def _started_again(pipeline_runs: set[int]) -> set[int]:
    """Those after which their pipeline was started on the same task, under the same given key."""
    keys = PipelineRun.objects.filter(_KEY_WAS_GIVEN, pk__in=pipeline_runs).values("task_key")
    alike = PipelineRun.objects.filter(task_key__in=keys).order_by("pk")
    rows = list(alike.values_list("pk", "pipeline", "task_key", "task"))
    return {row[0] for row in rows} - set({row[1:]: row[0] for row in rows}.values())


def _superseded() -> QuerySet[Firing]:
    """Slots after which another has started, unless their schedule asks for every slot to run."""
    later = Firing.objects.filter(schedule=OuterRef("schedule"), pk__gt=OuterRef("pk"))
    only_latest = Q(schedule__heartbeat=True) | ~Q(schedule__if_missed=Schedule.IfMissed.ALL)
    return Firing.objects.filter(only_latest, Exists(later.filter(state=Firing.State.STARTED)))
