"""How much each background loop has waiting, for how long, and whether it moves.

Work that rightly waits is in no backlog: for a pause, a person, the cap, a next try or a worker that has it.
Many rows do not say when they began to wait, so `watch` notes when each backlog was last empty, and moved.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Count, DateTimeField, Exists, Min, OuterRef, QuerySet, Value
from django.db.models.functions import Cast, Now

from agents_app.agents import pauses
from agents_app.approvals.selectors import waiting_holds
from agents_app.models import (
    Announcement,
    Execution,
    Folder,
    Notification,
    PanelDecision,
    PipelineRun,
    Schedule,
)
from agents_app.notifications import outbox
from agents_app.panels import selectors as panel_selectors
from agents_app.pipelines import selectors as pipeline_selectors
from rules_app.back_tests import services as back_tests
from rules_app.checks import backfill
from rules_app.checks import services as checks
from rules_app.condition_drafts import selectors as condition_drafts
from rules_app.models import Analysis, Trial, TrialRun, Unchecked
from rules_app.patterns import intake
from rules_app.patterns.analysis import selectors as analysis_selectors
from rules_app.review_model import lessons, reflections
from rules_app.review_model.selectors import review_models, workspace_language
from rules_app.rules import uncompared
from runs_app.failures.signs import SIGNS
from runs_app.models import UNFINISHED, Feedback, Run, Upload
from thrice.core import clock, set_aside, workspace
from thrice.core.derived import full_text
from thrice.core.models import Lock, Loop
from thrice.llm import spending

# Counting stops here, so that a long backlog costs no more to watch than a short one.
MOST = 1000
_MARKS = "backlog_marks"
_MARKED_EVERY = timedelta(minutes=1)
# One that moves is a problem too, once it is this far behind.
_FAR_BEHIND = timedelta(hours=6)
# By name: a label, and the minutes for which it may stand still. Grouping may first have to fetch its model.
KINDS = {
    "runs": ("Queued runs", 5),
    "slots": ("Due slots", 5),
    "stages": ("Pipeline stages", 5),
    "decisions": ("Panel decisions", 5),
    "deadlines": ("Expired holds and leases", 5),
    "deliveries": ("Deliveries", 5),
    "checks": ("Unchecked runs", 5),
    "backfill": ("Imported runs to score", 15),
    "back_tests": ("Back-tests", 15),
    "grouping": ("Ungrouped evidence", 15),
    "comparisons": ("Rule comparisons", 15),
    "analysis": ("Outcome analyses", 15),
    "review": ("Review jobs", 30),
    "trials": ("Trials to conclude", 15),
    "imports": ("Imports", 15),
    "sync": ("Folders to sync", 15),
    "words": ("Texts to index", 15),
    "signs": ("Runs to break down", 15),
}


@dataclass(frozen=True)
class Backlog:
    name: str
    waiting: int
    # How long its oldest work has waited, and how long ago it last moved.
    age: timedelta
    still: timedelta

    @property
    def label(self) -> str:
        return KINDS[self.name][0]

    @property
    def size(self) -> str:
        return f"{self.waiting:,}{'+' * (self.waiting >= MOST)}"

    @property
    def stands_still(self) -> bool:
        return self.still > timedelta(minutes=KINDS[self.name][1])

    @property
    def late(self) -> bool:
        return self.stands_still or self.age > _FAR_BEHIND


class _Mark(NamedTuple):
    waiting: int
    # It changes when the first row of any of the backlog's parts does.
    front: int
    # As timestamps. The backlog was empty, and moved, no earlier than this.
    empty_at: float
    moved_at: float


def measure() -> list[Backlog]:
    now = clock.now().timestamp()
    marks = _marks(workspace.get(_MARKS), now)
    return [_backlog(name, marks.get(name) or _Mark(0, 0, now, now), now) for name in KINDS]


def late() -> list[Backlog]:
    """While recent marks show that none can be, it reads only those."""
    stored, now = workspace.get(_MARKS), clock.now().timestamp()
    if stored and 0 <= now - stored["at"] < 2 * _MARKED_EVERY.total_seconds():
        marks = {name: _Mark(*mark) for name, mark in stored["marks"].items() if name in KINDS}
        if not any(_backlog(name, mark, now).late for name, mark in marks.items()):
            return []
    return [found for name, mark in _marks(stored, now).items() if (found := _backlog(name, mark, now)).late]


def watch() -> None:
    """Call it every few seconds. Any number of processes may."""
    stored, now = workspace.get(_MARKS), clock.now().timestamp()
    marks = {name: list(mark) for name, mark in _marks(stored, now).items()}
    if not stored or marks != stored["marks"] or abs(now - stored["at"]) >= _MARKED_EVERY.total_seconds():
        workspace.put(_MARKS, {"at": now, "marks": marks})


def _backlog(name: str, mark: _Mark, now: float) -> Backlog:
    age, still = (timedelta(seconds=max(0, now - moment)) for moment in (mark.empty_at, mark.moved_at))
    return Backlog(name, mark.waiting, age, still)


def _marks(stored: dict[str, Any] | None, now: float) -> dict[str, _Mark]:
    """Of each backlog that is not empty."""
    parts: dict[str, list[tuple[int, int, datetime | None]]] = {}
    for name, count, front, since in _read():
        if count:
            parts.setdefault(name, []).append((count, front, since))
    # What is new since the last look came after it, however old its row is.
    looked = stored["at"] if stored else 0
    marks = {}
    for name in (name for name in KINDS if name in parts):
        counts, fronts, dates = zip(*parts[name], strict=True)
        waiting, front = min(sum(counts), MOST), sum(fronts)
        before = _Mark(*stored["marks"][name]) if stored and name in stored["marks"] else None
        empty_at = before.empty_at if before else looked if all(dates) else now
        if all(dates):
            empty_at = max(empty_at, min(dates).timestamp())
        elif before and before.front != front and waiting < MOST:
            # Under steady traffic it is never seen empty, though nothing waits for long.
            empty_at = looked
        if name == "comparisons" and "grouping" in parts:
            # The same worker does both, and groups first.
            moved_at = now
        elif before and before.front == front and before.waiting <= waiting:
            moved_at = before.moved_at
        else:
            moved_at = now if before else empty_at
        marks[name] = _Mark(waiting, front, empty_at, max(empty_at, moved_at))
    return marks


def _read() -> Iterator[tuple[str, int, int, datetime | None]]:
    """For each part of a backlog: its name, its size, its first row's id, and since when that has waited."""
    first, *others = (_summary(*part) for part in _parts())
    yield from first.union(*others, all=True)
    yield "words", *full_text.backlog(MOST), None
    yield "signs", *SIGNS.backlog(MOST), None
    agents = set(analysis_selectors.waiting()) - set_aside.resting(Loop.ANALYSIS, Analysis)
    done = Analysis.objects.filter(agent__in=agents).aggregate(first=Min("done_at"))["first"]
    yield "analysis", len(agents), int(done.timestamp()) if done else 0, None


def _summary(name: str, rows: QuerySet[Any], since: str) -> QuerySet[Any]:
    # Asked for the order of ids, a database may read the whole table instead of the backlog's own index.
    first = rows.order_by(*[since] * (since == "due_at")).values("pk")[:MOST]
    some = rows.model._base_manager.filter(pk__in=first)
    oldest = Min(since) if since else Cast(Value(None), DateTimeField())
    totals = some.order_by().values(backlog=Value(name)).annotate(size=Count("pk"), front=Min("pk"))
    summary: QuerySet[Any] = totals.annotate(oldest=oldest).values_list("backlog", "size", "front", "oldest")
    return summary


def _parts() -> Iterator[tuple[str, QuerySet[Any], str]]:
    """A backlog's name, some of its rows, and the column before which they did not wait, if they have one."""
    skip, now = set_aside.skip, clock.now()
    yield "runs", pauses.due(), "due_at"
    yield "slots", skip(Loop.SCHEDULES, Schedule.objects.filter(paused=False, next_at__lte=now)), ""
    yield "stages", skip(Loop.PIPELINES, pipeline_selectors.due(), "pipeline_run", PipelineRun), ""
    yield "decisions", skip(Loop.PANELS, panel_selectors.ready_to_advance()), ""
    ruled = PanelDecision.objects.filter(status=PanelDecision.Status.ESCALATED, ruling_due__lte=now)
    yield "decisions", skip(Loop.RULINGS, ruled), ""
    yield "deadlines", skip(Loop.EXPIRY, waiting_holds().filter(expires_at__lte=now)), "expires_at"
    lapsed = Execution.objects.filter(lease_until__lte=Now())
    yield "deadlines", skip(Loop.RECOVERY, lapsed, "pk", Run), "lease_until"
    for messages in (Announcement, Notification):
        yield "deliveries", outbox.due(messages), "due_at"
    yield "checks", checks.due(), "run__arrived_at"
    scoring = Lock.objects.filter(name=backfill.LOCK, until__gt=Now())
    yield "backfill", backfill.due().filter(~Exists(scoring)), ""
    yield "back_tests", back_tests.due().filter(~_in_hand("back_test")), "started_at"
    for rows in intake.backlogs():
        # A comment may be much older than its wait here, as when it was imported.
        yield "grouping", rows, {Run: "arrived_at", Feedback: ""}.get(rows.model, "created_at")
    yield "comparisons", uncompared.rules(), ""
    yield "comparisons", uncompared.corrections(), ""
    yield "sync", skip(Loop.SYNC, Folder.objects.filter(due_at__lte=now)), "due_at"
    unfinished = Upload.objects.filter(state__in=[Upload.State.QUEUED, Upload.State.RUNNING])
    yield "imports", skip(Loop.IMPORTS, unfinished.filter(~_in_hand("upload"))), "created_at"
    if not (spending.today().reached or pauses.all_paused_by()):
        yield from _needing_a_model()


def _needing_a_model() -> Iterator[tuple[str, QuerySet[Any], str]]:
    paused = pauses.paused_agents().values("slug")
    running = TrialRun.objects.filter(task__trial=OuterRef("pk"), run__status__in=UNFINISHED)
    over = Trial.objects.filter(~Exists(running), ~_in_hand("trial"), ended_at=None).exclude(agent__in=paused)
    yield "trials", set_aside.skip(Loop.TRIALS, over.exclude(due_at__gt=Now())), ""
    if models := review_models():
        unjudged = Unchecked.objects.filter(models.readable_runs("run__"), needs_judge=True)
        yield "review", set_aside.skip(Loop.REVIEW, unjudged.exclude(run__agent__in=paused)), ""
        yield "review", lessons.due(models, workspace_language()).exclude(agent__in=paused), ""
        drafts = condition_drafts.waiting(models).exclude(agent__in=paused)
        yield "review", set_aside.skip(Loop.REVIEW, drafts), ""
        # Imported runs may wait for somebody to ask.
        unreflected = reflections.unreflected().filter(models.readable_runs()).exclude(agent__in=paused)
        yield "review", set_aside.skip(Loop.REVIEW, unreflected.exclude(source=Run.Source.IMPORTED)), ""


def _in_hand(kind: str) -> Exists:
    """Whether a worker is busy with one of the kind, which may rightly take long while the others wait."""
    return Exists(Lock.objects.filter(name__startswith=f"{kind}:", until__gt=Now()))
