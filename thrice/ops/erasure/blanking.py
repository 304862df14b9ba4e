"""Empties the records that an erasure reaches. Keys, states and counts stay."""

from django.db.models import CharField, Model, Q, Value
from django.db.models.functions import Cast, Concat

from agents_app.models import (
    Action,
    Announcement,
    DecisionOutcome,
    Effect,
    Experience,
    Hold,
    MemoryEntry,
    MemoryEntryVersion,
    Note,
    PanelDecision,
    PipelineRun,
    PlaybookProposal,
    Report,
    Round,
    StageRun,
    Turn,
)
from agents_app.versions import services as versions
from rules_app.inbox import kinds
from rules_app.judges import services as judges
from rules_app.models import (
    Assignment,
    CheckResult,
    Comment,
    Correction,
    Evidence,
    Example,
    JudgedRun,
    Pattern,
    ReflectionAsked,
    SuiteTask,
    TrialTask,
    Unchecked,
)
from rules_app.patterns import counts, drafts
from runs_app.models import OWN_WORK, PANEL_TAG, Attempt, Feedback, Outcome, Reflection, Run
from thrice.core import clock
from thrice.core.roles import Actor
from thrice.ops import retention
from thrice.ops.erasure import columns, writings
from thrice.ops.erasure.reach import Reach
from thrice.ops.erasure.terms import ERASED

# How many of the notes that stay in a pattern are read for its new title.
_WORDINGS = 50
# Every other text column of a run is emptied, so a new one is erased unless it is listed here.
_KEPT = {
    "agent",
    "import_key",
    "model",
    "phase",
    # It goes with the steps.
    "toolset",
    "evaluated_status",
    "started_by",
    "verdict_by",
    "reviewed_by",
}


def blank(actor: Actor, reach: Reach) -> None:
    _comments(reach)
    _runs(reach)
    _calls(reach)
    _memory(actor, reach)
    _lessons(reach)
    _trials(reach)
    _panels(reach)
    reach.rows(PipelineRun).update(task=ERASED, task_key=_key("pipeline-"), tags=[], reason="", output="")
    reach.rows(StageRun).update(output="", verification="", note="")


def _key(kind: str = "", column: str = "pk") -> Concat:
    """A task key can be personal. Its stand-in is unique, so that erased tasks do not count as one task."""
    return Concat(Value(f"erased-{kind}"), Cast(column, CharField()))


def _runs(reach: Reach) -> None:
    runs = reach.ids[Run]
    # A judge's reason may quote the earlier turns of its run's session.
    sessions = reach.rows(Run).exclude(session="").values("session")
    JudgedRun.objects.filter(Q(run__in=runs) | Q(run__session__in=sessions)).delete()
    votes = list(reach.rows(Run).exclude(OWN_WORK).values_list("pk", flat=True))
    empty = {column.name: column.get_default() for column in columns.of(Run) if column.name not in _KEPT}
    reach.rows(Run).update(**empty | {"task": ERASED, "task_key": _key(), "output": ERASED})
    # This tag is Thrice's own, and keeps a panel member's turn out of its agent's work.
    Run.everything.filter(pk__in=votes).update(tags=[PANEL_TAG])
    Outcome.objects.filter(run__in=runs).update(tags=[])
    # It holds a hash of the task key, by which the key could be guessed.
    Assignment.objects.filter(run__in=runs).delete()
    reach.rows(Run).filter(erased_at=None).update(erased_at=clock.now())
    retention.remove_steps(runs)
    for attempt in reach.rows(Attempt):
        attempt.output = ERASED
        attempt.findings = [finding | {"message": ERASED, "advice": []} for finding in attempt.findings]
        attempt.save(update_fields=["output", "findings"])
    reach.rows(CheckResult).exclude(message="").update(message=ERASED)
    reach.rows(CheckResult).update(places=[])
    reach.rows(Announcement).delete()
    Unchecked.objects.filter(run__in=runs).delete()
    judges.forget_reasons(set(reach.rows(Run).values_list("agent", flat=True)))
    ReflectionAsked.objects.filter(run__in=runs).update(problem="")


def _calls(reach: Reach) -> None:
    reach.rows(Effect).update(arguments={}, result=ERASED)
    holds = reach.rows(Hold)
    holds.filter(state=Hold.State.WAITING).update(state=Hold.State.CANCELLED)
    holds.update(arguments={}, edited_arguments=None, note="", objections=[])
    holds.update(key="", session="", request="", conversation=None)
    reach.rows(Action).update(arguments={}, target="", topic="", said="")


def _memory(actor: Actor, reach: Reach) -> None:
    reach.rows(Note).update(text=ERASED, struck_by=actor.name, lasting=False)
    unerased = list(reach.rows(MemoryEntry).exclude(text=ERASED).values_list("pk", flat=True))
    reach.rows(MemoryEntry).update(text=ERASED, why="", status=MemoryEntry.Status.REMOVED)
    reach.rows(MemoryEntryVersion).update(text=ERASED)
    # A new version, so that an editor that was opened earlier cannot put the text back.
    for entry in reach.rows(MemoryEntry).filter(pk__in=unerased):
        versions.add_version(actor, entry)
    writings.blank(actor, reach.written)
    proposals = reach.rows(PlaybookProposal)
    proposals.update(find="", section="", replace=ERASED, reason=ERASED)
    proposals.filter(decided_by="").update(status=PlaybookProposal.Status.REJECTED, decided_by=actor.name)


def _lessons(reach: Reach) -> None:
    patterns = list(Pattern.objects.filter(pk__in=reach.ids[Pattern]).select_for_update().order_by("pk"))
    reach.rows(Evidence).delete()
    Evidence.objects.filter(run__in=reach.ids[Run]).update(task_key=_key(column="run"))
    reach.rows(Reflection).delete()
    reach.rows(Feedback).update(comment="", session="", trace_id="")
    reach.rows(Example).update(task=ERASED, output=ERASED, task_key="", task_hash="", dropped=True)
    reach.rows(Correction).update(note=ERASED, original_output="", corrected_output="", matched=True)
    reach.rows(Correction).filter(rule=None).update(withdrawn=True)
    for pattern in patterns:
        left = list(pattern.evidence.filter(opposes=False).defer("vector").order_by("pk")[:_WORDINGS])
        pattern.text = (left and drafts.from_evidence(left)) or ERASED
        counts.regrouped(pattern)


def _trials(reach: Reach) -> None:
    reach.rows(SuiteTask).delete()
    reach.rows(TrialTask).update(task=ERASED, task_key=_key("task-"), tags=[], messages=[], expected=None)


def _panels(reach: Reach) -> None:
    decisions = reach.rows(PanelDecision)
    reach.rows(Experience).delete()
    decisions.filter(status=PanelDecision.Status.ESCALATED, ruled_by="").update(
        status=PanelDecision.Status.CANCELLED
    )
    # Advisory, so that no later verdict makes an experience of it.
    decisions.update(advisory=True, experiences=[], tags=[], task_key=_key("decision-"))
    decisions.update(question=ERASED, background="", reason="", ruling_note="")
    reach.rows(Turn).update(reason="")
    # With no options to choose from, an answer is a member's own words.
    free = [pk for pk, options in decisions.values_list("pk", "options") if not options]
    for rows, column in [
        (decisions.filter(pk__in=free), "choice"),
        (decisions.filter(pk__in=free), "ruling"),
        (Turn.objects.filter(round__decision__in=free), "choice"),
        (Round.objects.filter(decision__in=free), "explores"),
        (DecisionOutcome.objects.filter(decision__in=free), "choice"),
    ]:
        rows.exclude(**{column: ""}).update(**{column: ERASED})
    Round.objects.filter(decision__in=decisions).exclude(ending="").update(ending=ERASED)


def _comments(reach: Reach) -> None:
    """What people wrote under the records' items in the inbox."""
    reports = list(Report.objects.filter(run__in=reach.ids[Run]).values_list("pk", flat=True))
    ids: dict[type[Model], list[int]] = {**reach.ids, Report: reports}
    for kind in kinds.all_kinds():
        items = ids.get(kind.waiting().model, [])
        Comment.objects.filter(kind=kind.name, item_id__in=items).update(text=ERASED)
