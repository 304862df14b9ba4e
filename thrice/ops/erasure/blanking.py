"""Empties the records that an erasure reaches. Keys, states and counts stay."""

import re

from django.db.models import CharField, Model, Value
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
    Notification,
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
from rules_app.models import (
    CheckResult,
    Comment,
    Correction,
    Decision,
    Evidence,
    Example,
    Pattern,
    Receipt,
    ReflectionAsked,
    SuiteTask,
    TrialTask,
    Unchecked,
)
from rules_app.patterns import counts
from runs_app.models import Attempt, Reflection, Run
from thrice.core import clock
from thrice.core.models import AuditEntry
from thrice.core.roles import Actor
from thrice.ops import retention
from thrice.ops.erasure import writings
from thrice.ops.erasure.quotes import ERASED
from thrice.ops.erasure.reach import Reach

# Records that the audit log labels with their own words, and the details that hold free text.
_LABELLED = (Correction, Pattern, Note, MemoryEntry)
_FREE_TEXT = {"note", "text", "reason", "choice"}


def blank(actor: Actor, reach: Reach) -> None:
    _mentions(reach)
    _runs(reach)
    _calls(reach)
    _memory(actor, reach)
    _lessons(reach)
    _trials(reach)
    _panels(reach)
    reach.rows(PipelineRun).update(task=ERASED, task_key=_key("pipeline-"), reason="", output="")
    reach.rows(StageRun).update(output="", verification="", note="")


def _key(kind: str = "", column: str = "pk") -> Concat:
    """A task key can be personal. Its stand-in is unique, so that erased tasks do not count as one task."""
    return Concat(Value(f"erased-{kind}"), Cast(column, CharField()))


def _runs(reach: Reach) -> None:
    runs = reach.ids[Run]
    reach.rows(Run).update(task=ERASED, task_key=_key(), session="", output=ERASED, reason="")
    reach.rows(Run).update(messages=[], expected=None, extra={})
    reach.rows(Run).filter(erased_at=None).update(erased_at=clock.now())
    retention.remove_steps(runs)
    for attempt in reach.rows(Attempt):
        attempt.output = ERASED
        attempt.findings = [finding | {"message": ERASED, "advice": []} for finding in attempt.findings]
        attempt.save(update_fields=["output", "findings"])
    reach.rows(CheckResult).exclude(message="").update(message=ERASED)
    reach.rows(Announcement).delete()
    Unchecked.objects.filter(run__in=runs).delete()
    ReflectionAsked.objects.filter(run__in=runs).update(problem="")
    Receipt.objects.filter(run__in=runs).update(memory={})


def _calls(reach: Reach) -> None:
    reach.rows(Effect).update(arguments={}, result=ERASED)
    reach.rows(Hold).update(arguments={}, edited_arguments=None, note="")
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
    proposals.update(find="", replace=ERASED, reason=ERASED)
    proposals.filter(decided_by="").update(status=PlaybookProposal.Status.REJECTED, decided_by=actor.name)


def _lessons(reach: Reach) -> None:
    drafts = list(Pattern.objects.filter(pk__in=reach.ids[Pattern]).select_for_update().order_by("pk"))
    reach.rows(Evidence).delete()
    Evidence.objects.filter(run__in=reach.ids[Run]).update(task_key=_key(column="run"))
    reach.rows(Reflection).delete()
    reach.rows(Example).update(task=ERASED, output=ERASED, task_key="", task_hash="", dropped=True)
    reach.rows(Correction).update(note=ERASED, original_output="", corrected_output="", matched=True)
    reach.rows(Correction).filter(rule=None).update(withdrawn=True)
    for pattern in drafts:
        left = pattern.evidence.filter(opposes=False).order_by("pk").first()
        pattern.text = left.lesson if left else ERASED
        counts.regrouped(pattern)


def _trials(reach: Reach) -> None:
    reach.rows(SuiteTask).delete()
    reach.rows(TrialTask).update(task=ERASED, task_key=_key("task-"), messages=[], expected=None)


def _panels(reach: Reach) -> None:
    decisions = reach.rows(PanelDecision)
    reach.rows(Experience).delete()
    decisions.filter(status=PanelDecision.Status.ESCALATED, ruled_by="").update(
        status=PanelDecision.Status.CANCELLED
    )
    # Advisory, so that no later verdict makes an experience of it.
    decisions.update(advisory=True, experiences=[], task_key=_key("decision-"))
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


def _mentions(reach: Reach) -> None:
    """What the inbox, the notifications and the audit log say about the records."""
    reports = list(Report.objects.filter(run__in=reach.ids[Run]).values_list("pk", flat=True))
    ids: dict[type[Model], list[int]] = {**reach.ids, Report: reports}
    items = []
    for kind in kinds.all_kinds():
        model = kind.waiting().model
        items += [f"{kind.name}-{pk}" for pk in ids.get(model, [])]
        Comment.objects.filter(kind=kind.name, item_id__in=ids.get(model, [])).update(text=ERASED)
    Decision.objects.filter(item__in=items).update(summary=ERASED)
    for item in items:
        link = re.compile(rf"\?item={item}(?!\d)")
        for notification in Notification.objects.filter(body__contains=f"?item={item}"):
            if link.search(notification.body):
                parts = notification.body.split("\n\n")
                notification.body = "\n\n".join(ERASED if link.search(part) else part for part in parts)
                notification.subject = ERASED
                notification.save(update_fields=["subject", "body"])
    subjects = {f"{model._meta.model_name}:{pk}": model for model, pks in ids.items() for pk in pks}
    for entry in AuditEntry.objects.filter(subject__in=[*subjects, *items]):
        entry.label = ERASED if subjects.get(entry.subject) in _LABELLED else entry.label
        entry.details |= {name: ERASED for name in _FREE_TEXT if entry.details.get(name)}
        entry.save(update_fields=["label", "details"])
