"""What an erasure takes: the run, the runs that hold a copy of it, and the records drawn from them."""

from dataclasses import dataclass, field
from typing import Any

from django.db.models import Exists, Model, OuterRef, Q, QuerySet

from agents_app.models import (
    UNDER_WAY,
    Action,
    Announcement,
    Effect,
    Experience,
    Hold,
    MemoryEntry,
    MemoryEntryVersion,
    Note,
    PanelDecision,
    PipelineRun,
    PlaybookProposal,
    StageRun,
    Turn,
)
from rules_app.models import (
    CheckResult,
    Correction,
    Evidence,
    Example,
    Pattern,
    Rule,
    SuiteTask,
    TrialTask,
)
from runs_app.models import UNFINISHED, Attachment, Attempt, Feedback, Reflection, Run, Step
from runs_app.sessions import selectors as sessions
from thrice.core.errors import Conflict
from thrice.ops.erasure import writings

# What the preview and the result count, by the name that the API gives it.
_COUNTED: dict[str, type[Model]] = {
    "attempts": Attempt,
    "reflections": Reflection,
    "corrections": Correction,
    "feedback": Feedback,
    "evidence": Evidence,
    "pattern_drafts": Pattern,
    "examples": Example,
    "effects": Effect,
    "holds": Hold,
    "actions": Action,
    "notes": Note,
    "memory_entries": MemoryEntry,
    "playbook_edits": PlaybookProposal,
    "suite_tasks": SuiteTask,
    "trial_tasks": TrialTask,
    "panel_decisions": PanelDecision,
    "pipeline_runs": PipelineRun,
}


@dataclass(frozen=True)
class Erasure:
    """What an erasure takes or took, as it is shown to the admin."""

    runs: list[int]
    records: dict[str, int]
    rules_kept: list[Rule]


@dataclass
class Reach:
    """The ids of the rows that an erasure changes, by model, and the lines that it takes from documents."""

    ids: dict[type[Model], list[int]] = field(default_factory=dict)
    written: list[writings.Writing] = field(default_factory=list)

    def rows(self, model: type[Model]) -> QuerySet[Any]:
        return model._base_manager.filter(pk__in=self.ids[model])

    def add(self, found: QuerySet[Any]) -> list[int]:
        self.ids[found.model] = sorted(set(found.values_list("pk", flat=True)))
        return self.ids[found.model]

    def summary(self) -> Erasure:
        counts = {"steps": Step.objects.filter(run__in=self.ids[Run]).count()}
        counts["images"] = Attachment.objects.filter(run__in=self.ids[Run]).values("image").distinct().count()
        counts |= {name: len(self.ids[model]) for name, model in _COUNTED.items()}
        counts["lines_written"] = sum(len(writing.lines) for writing in self.written)
        return Erasure(self.ids[Run], {name: count for name, count in counts.items() if count}, self.rules())

    def rules(self) -> list[Rule]:
        """The rules that were made or strengthened from the run. They are not erased."""
        corrected, learned = (self.rows(model).values("rule") for model in (Correction, Pattern))
        return list(Rule.objects.filter(Q(pk__in=corrected) | Q(pk__in=learned)).order_by("pk"))

    def refuse_if_at_work(self, chosen: list[int]) -> None:
        for busy in self.rows(Run).filter(status__in=UNFINISHED).order_by("pk")[:1]:
            which = str(busy) if busy.pk in chosen else f"{busy}, which holds a copy,"
            raise Conflict(f"{which} is still {busy.status}. Cancel it or let it end, and then erase.")
        if pipeline := self.rows(PipelineRun).filter(status__in=UNDER_WAY).first():
            raise Conflict(f"Pipeline run {pipeline.pk} is still under way. Cancel it or let it end first.")
        if decision := self.rows(PanelDecision).filter(status=PanelDecision.Status.RUNNING).first():
            raise Conflict(f"A panel is still at work on decision {decision.pk}. Cancel it or let it end.")


def of(chosen: list[int]) -> Reach:
    """Refuses while any of it is still at work."""
    reach, runs = Reach(), {*chosen, *sessions.repeating(chosen)}
    while more := _copies(reach, runs) - runs:
        runs |= more
    reach.ids[Run] = sorted(runs)
    reach.written = writings.of(reach.ids[Run])
    for model in (Attempt, Reflection, Correction, CheckResult, Effect, Action, Announcement, Note):
        reach.add(model._default_manager.filter(run__in=runs))
    in_session = (
        reach.rows(Run).filter(agent=OuterRef("agent"), session=OuterRef("session")).exclude(session="")
    )
    reach.add(Hold.objects.filter(Q(run__in=runs) | Q(reported_in__in=runs) | Exists(in_session)))
    reach.add(Feedback.objects.filter(run__in=runs))
    reach.add(Example.objects.filter(correction__run__in=runs))
    reach.add(SuiteTask.objects.filter(source_run__in=runs))
    entries = reach.add(MemoryEntry.objects.filter(note__run__in=runs))
    reach.add(MemoryEntryVersion.objects.filter(entry__in=entries))
    reach.add(PlaybookProposal.objects.filter(Q(run__in=runs) | Q(pattern__in=reach.ids[Pattern])))
    decisions = set(reach.ids[PanelDecision])
    remembered = Experience.objects.filter(panel__in=reach.rows(PanelDecision).values("panel"))
    histories = remembered.values_list("pk", "history")
    reach.ids[Experience] = [pk for pk, history in histories if any(each[0] in decisions for each in history)]
    reach.refuse_if_at_work(chosen)
    return reach


def _copies(reach: Reach, runs: set[int]) -> set[int]:
    """The runs that were given these runs' content as their task, or that made the same request.

    On the way it adds to `reach` the patterns, pipelines, decisions and trial tasks that link them.
    """
    evidence = reach.add(Evidence.objects.filter(run__in=runs, outcome=None))
    patterns = reach.add(_with_merged(Pattern.objects.filter(evidence__in=evidence)))
    voted_in = Turn.objects.filter(run__in=runs).values("round__decision")
    stages = StageRun.objects.filter(Q(run__in=runs) | Q(decision__in=voted_in))
    pipelines = reach.add(PipelineRun.objects.filter(pk__in=stages.values("pipeline_run")))
    reach.add(StageRun.objects.filter(pipeline_run__in=pipelines))
    asked = Q(pk__in=voted_in) | Q(pk__in=reach.rows(StageRun).values("decision"))
    decisions = reach.add(PanelDecision.objects.filter(asked | Q(run__in=runs) | Q(pattern__in=patterns)))
    reach.add(Turn.objects.filter(round__decision__in=decisions))
    # A replay of a turn gave its model the session's earlier turns too.
    turns = Run.objects.filter(pk__in=runs).exclude(session="").values("session")
    replayed = Q(step__isnull=False, source_run__session__in=turns)
    tasks = reach.add(TrialTask.objects.filter(Q(source_run__in=runs) | replayed))
    ways = [
        Q(intent__in=Run.everything.filter(pk__in=runs).values("intent")),
        Q(rerun_of__in=runs),
        Q(reruns__in=runs),
        Q(follows__in=runs),
        Q(trial_run__task__in=tasks),
        Q(pk__in=reach.rows(Turn).values("run")),
        Q(pk__in=reach.rows(StageRun).values("run")),
    ]
    return {pk for way in ways for pk in Run.everything.filter(way).values_list("pk", flat=True)}


def _with_merged(patterns: QuerySet[Pattern]) -> QuerySet[Pattern]:
    """The evidence may have been in a pattern that was merged into one of these, and quoted there."""
    found = set(patterns.values_list("pk", flat=True))
    merged = Pattern.everything.values_list("pk", flat=True)
    while more := set(merged.filter(merged_into__in=found)) - found:
        found |= more
    return Pattern.everything.filter(pk__in=found)
