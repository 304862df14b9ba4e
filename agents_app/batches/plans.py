"""What a batch would take up among the runs that match its filters, and why it would leave the rest."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db.models import Case, Exists, F, Max, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.functions import Coalesce
from django.urls import reverse

from agents_app.agents import pauses
from agents_app.executor import dependants
from agents_app.models import Agent, Firing, PanelDecision, PipelineRun, Resumption, Schedule, StageRun
from agents_app.panels import reopening
from runs_app.models import OWN_WORK, PASSING, UNFINISHED, Run, Status
from runs_app.runs import selectors as run_selectors
from thrice.core import clock
from thrice.core.derived import hits
from thrice.core.errors import Invalid

MOST_RERUNS = 1000
REASONS = {
    "under_way": "The request is still under way",
    "runs_elsewhere": "The agent runs elsewhere",
    "succeeded": "The request has since got through",
    "later_run": "A later run of the same request takes its place",
    "superseded": "A later slot of its schedule or heartbeat takes its place",
    "settled": "A person has since dealt with it",
    "disagreed": "The panel’s members voted again, and really disagreed",
    "paused": "Its agent or schedule is paused",
    "removed": "Its steps are no longer kept",
}
Kind = Resumption.Kind
# A key that is a hash says only that two tasks have the same words, and not that they are one request.
_KEY_WAS_GIVEN = ~Q(task_key__regex="^[0-9a-f]{16}$")
_DECISION = "panel_turn__round__decision"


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
class Plan:
    taken: list[Work]
    skipped: dict[str, int]
    # The newest run that matched. Given back as `up_to`, it gets an operator the batch that they confirmed.
    newest: int
    left: list[Work] = field(default_factory=list)

    @property
    def kinds(self) -> dict[str, int]:
        counts = Counter(work.kind for work in self.taken)
        return {kind: counts[kind] for kind in Kind.values if counts[kind]}


def recent() -> dict[str, Any]:
    """The filter with which pages offer to resume: long enough for an outage over a holiday."""
    return {"since": str(clock.today() - timedelta(days=7))}


def to_rerun(filters: dict[str, Any], up_to: int | None = None) -> Plan:
    """The latest matching run of each request."""
    matching, ended, ours = _narrowing(filters, up_to)
    latest = ours.values("intent").annotate(latest=Max("pk")).values("latest")
    rows = Run.objects.filter(pk__in=latest).annotate(left=_why_not_rerun()).order_by("pk")
    found = [Work(*row) for row in rows.values_list("pk", "status", "left")]
    all_count, ended_count, our_count = matching.count(), ended.count(), ours.count()
    skipped = Counter(
        under_way=all_count - ended_count,
        runs_elsewhere=ended_count - our_count,
        later_run=our_count - len(found),
    )
    return _plan(found, matching.aggregate(newest=Max("pk", default=0))["newest"], skipped)


def plainly_too_many_to_rerun(filters: dict[str, Any]) -> bool:
    """Tells from the latest matches alone, which spares a page from planning for every run there is."""
    *_, ours = _narrowing(filters, None)
    wanted = ours.alias(left=_why_not_rerun()).filter(left="")
    return len(set(hits.newest(wanted.values_list("intent", flat=True), MOST_RERUNS * 3 // 2))) > MOST_RERUNS


def to_resume(filters: dict[str, Any], up_to: int | None = None) -> Plan:
    """What faults stopped, or else the runs of the status that the filters name."""
    return triage(stopped(filters, up_to))


def stopped(filters: dict[str, Any], up_to: int | None = None) -> QuerySet[Run]:
    status = filters.get("status") or Status.ERRORED
    if status not in (Status.ERRORED, Status.CANCELLED, Status.FAILED):
        raise Invalid(
            "Only runs that errored, were cancelled or failed on a budget can be resumed.", "status"
        )
    matching = _matching(filters | {"status": ""}, up_to)
    if status != Status.ERRORED:
        return matching.filter(OWN_WORK, status=status, over_budget=status == Status.FAILED)
    # A time-out on a panel and a verifying call with no answer stop work too, though no run errors.
    unanswered = StageRun.objects.filter(state=StageRun.State.FAILED, calls__gt=0, verified=None).order_by()
    timed_out = reopening.stopped_turns().filter(round__decision__status=PanelDecision.Status.ESCALATED)
    faults = Run.objects.filter(status=status).values("pk")
    return matching.filter(
        pk__in=faults.union(
            timed_out.order_by().values("run"),
            unanswered.values("run"),
            unanswered.values("decision__rounds__turns__run"),
        )
    )


def triage(runs: QuerySet[Run]) -> Plan:
    """Sorts stopped runs into pieces of work, with one for each decision or pipeline run."""
    rows = sorted([*_own_runs(runs.filter(OWN_WORK)), *_turns(runs.exclude(OWN_WORK))], key=lambda w: w.run)
    by_name: dict[str, Work] = {}
    for work in rows:
        known = by_name.setdefault(work.name, work)
        if known.left and (not work.left or work.left == "paused"):
            by_name[work.name] = work
    return _plan(list(by_name.values()), rows[-1].run if rows else 0, Counter())


def _plan(found: list[Work], newest: int, skipped: Counter[str]) -> Plan:
    left = [work for work in found if work.left]
    skipped.update(work.left for work in left)
    counts = {reason: skipped[reason] for reason in REASONS if skipped[reason]}
    return Plan([work for work in found if not work.left], counts, newest, left)


def _matching(filters: dict[str, Any], up_to: int | None) -> QuerySet[Run]:
    return run_selectors.runs(**filters).filter(erased_at=None, **({"pk__lte": up_to} if up_to else {}))


def _narrowing(filters: dict[str, Any], up_to: int | None) -> tuple[QuerySet[Run], ...]:
    matching = _matching(filters, up_to).filter(OWN_WORK)
    # A second run of a request that is under way would only ask for the same approvals again.
    ended = matching.exclude(intent__in=Run.objects.filter(status__in=UNFINISHED).values("intent"))
    return matching, ended, ended.filter(Exists(Agent.objects.filter(slug=OuterRef("agent"))))


def _why_not_rerun() -> Case:
    errored = Q(status=Status.ERRORED)
    later, resent = _later_runs(), _sent_again().filter(status__in=PASSING)
    got_through = Exists(later.filter(status__in=PASSING)) | (_KEY_WAS_GIVEN & Exists(resent))
    stale = _superseded().filter(run=OuterRef("pk"), schedule__heartbeat=True)
    return _first_of(
        ("", Q(status=Status.SUCCEEDED)),
        ("succeeded", Exists(later.filter(status=Status.SUCCEEDED)) | (errored & got_through)),
        ("superseded", errored & Exists(stale)),
    )


def _own_runs(runs: QuerySet[Run]) -> Iterator[Work]:
    tries = StageRun.objects.filter(intent=OuterRef("intent"))
    at_stage = _at_stage().filter(intent=OuterRef("intent"))
    passed = Exists(_later_runs().filter(status__in=PASSING))
    asked_again = (
        Exists(Run.everything.filter(rerun_of=OuterRef("pk")).exclude(intent=OuterRef("intent")))
        | (_KEY_WAS_GIVEN & Exists(_sent_again()))
        | (_KEY_WAS_GIVEN & Exists(tries.filter(_started_again())))
    )
    by_a_person = Q(reviewed_at__isnull=False) | Q(reason__startswith=reopening.JUDGEMENT_CANCELLED)
    why = [
        ("under_way", Exists(Run.objects.filter(intent=OuterRef("intent"), status__in=UNFINISHED))),
        # A pipeline that has stopped takes such a result up.
        ("succeeded", passed & ~Exists(at_stage)),
        ("later_run", (Exists(_later_runs()) & ~passed) | asked_again),
        ("settled", (by_a_person & ~Q(status__in=PASSING)) | (Exists(tries) & ~Exists(at_stage))),
        ("runs_elsewhere", ~Q(source=Run.Source.EXECUTED)),
        ("removed", Q(steps_removed_at__isnull=False)),
    ]
    paused = Q(agent__in=pauses.paused_agents().values("slug"))
    return _described(runs, tries, at_stage, why, paused)


def _turns(runs: QuerySet[Run]) -> Iterator[Work]:
    tries = StageRun.objects.filter(decision=OuterRef(_DECISION))
    at_stage = _at_stage().filter(decision=OuterRef(_DECISION), state=StageRun.State.FAILED, calls__gt=0)
    status, stalled = f"{_DECISION}__status", Q(**{f"{_DECISION}__in": reopening.stalled()})
    agreed = Q(**{status: PanelDecision.Status.DECIDED, f"{_DECISION}__ruled_by": ""})
    spoiled = Exists(reopening.stopped_turns().filter(run=OuterRef("pk")))
    why = [
        ("under_way", Q(**{status: PanelDecision.Status.RUNNING})),
        ("succeeded", agreed & ~Exists(at_stage)),
        ("disagreed", Q(**{f"{_DECISION}__in": reopening.unsettled()}) & ~(stalled & spoiled)),
        ("settled", ~stalled & ~Exists(at_stage)),
    ]
    silent = reopening.stopped_turns().filter(round__decision=OuterRef(_DECISION))
    paused = Exists(silent.filter(member__in=pauses.paused_agents().values("slug")))
    return _described(runs.filter(panel_turn__isnull=False), tries, at_stage, why, paused)


def _described(
    runs: QuerySet[Run],
    tries: QuerySet[StageRun],
    at_stage: QuerySet[StageRun],
    why: list[tuple[str, Any]],
    paused: Any,
) -> Iterator[Work]:
    """Adds what holds for runs and turns alike: the state of the schedule that started them."""
    slot = Firing.objects.filter(pk=OuterRef("slot"))
    in_order = slot.filter(schedule__if_missed=Schedule.IfMissed.ALL, schedule__heartbeat=False).exclude(
        schedule__if_overlapping=Schedule.IfOverlapping.ALLOW
    )
    rows = runs.alias(slot=Coalesce(F("firing__pk"), Subquery(tries.values("pipeline_run__firing")[:1])))
    for run, status, left, beats, stage, pipeline_run, decision, queued_slot in rows.values_list(
        "pk",
        "status",
        _first_of(
            *why,
            ("under_way", Exists(slot.filter(state=Firing.State.WAITING))),
            ("superseded", Exists(_superseded().filter(pk=OuterRef("slot")))),
            ("paused", paused | Exists(slot.filter(schedule__paused=True))),
        ),
        "firing__schedule__heartbeat",
        Subquery(at_stage.values("pk")[:1]),
        Subquery(tries.values("pipeline_run")[:1]),
        _DECISION,
        Subquery(in_order.values("pk")),
    ):
        if decision and not stage:
            yield Work(run, PanelDecision.Status.ESCALATED, left, Kind.PANEL, decision=decision)
        elif pipeline_run:
            before = Status.ERRORED if decision or status in PASSING else status
            yield Work(run, before, left, Kind.PIPELINE, stage, pipeline_run, queued_slot=queued_slot)
        else:
            kind = {None: Kind.RUN, False: Kind.SCHEDULE, True: Kind.HEARTBEAT}[beats]
            yield Work(run, status, left, kind, queued_slot=queued_slot)


def _first_of(*reasons: tuple[str, Any]) -> Case:
    return Case(*(When(holds, then=Value(reason)) for reason, holds in reasons), default=Value(""))


def _at_stage() -> QuerySet[StageRun]:
    return dependants.open_tries().filter(state__in=[StageRun.State.WORKING, StageRun.State.FAILED])


def _later_runs() -> QuerySet[Run]:
    later = Run.everything.filter(intent=OuterRef("intent"), pk__gt=OuterRef("pk"))
    return later.exclude(source=Run.Source.TRIAL)


def _sent_again() -> QuerySet[Run]:
    """A program that tries again sends the same task under the same key, as a new request."""
    same = {name: OuterRef(name) for name in ("agent", "task_key", "task")}
    return Run.objects.filter(OWN_WORK, pk__gt=OuterRef("pk"), **same).exclude(intent=OuterRef("intent"))


def _started_again() -> Exists:
    same = {name: OuterRef(f"pipeline_run__{name}") for name in ("pipeline", "task_key", "task")}
    return Exists(PipelineRun.objects.filter(pk__gt=OuterRef("pipeline_run"), **same))


def _superseded() -> QuerySet[Firing]:
    """Slots after which another has started, unless their schedule asks for every slot to run."""
    later = Firing.objects.filter(schedule=OuterRef("schedule"), pk__gt=OuterRef("pk"))
    only_latest = Q(schedule__heartbeat=True) | ~Q(schedule__if_missed=Schedule.IfMissed.ALL)
    return Firing.objects.filter(only_latest, Exists(later.filter(state=Firing.State.STARTED)))
