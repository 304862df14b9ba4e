"""Makes a rule or a pattern of a row of the breakdown."""

from typing import Any

from django.db import transaction
from django.db.models import Q

from rules_app.causes import selectors
from rules_app.causes.selectors import Cause
from rules_app.models import MAX_RULE_LENGTH, Evidence, Pattern, Remedy, Rule
from rules_app.patterns import counts, findings
from rules_app.patterns import services as patterns
from rules_app.rules import services as rules
from runs_app.failures import tool_errors
from runs_app.failures.signs import SIGNS
from runs_app.models import Run, Sign, Status, Step
from thrice.core import audit, limits, set_aside
from thrice.core.errors import Conflict, Invalid
from thrice.core.fields import Head
from thrice.core.models import Loop
from thrice.core.roles import Actor, Right
from thrice.core.text import fingerprint

CATEGORY = "Tool use"
# A pattern quotes one run for each of this many tasks, found among so many of the row's latest runs.
_MOST_TASKS, _RUNS_READ = 25, 1000


@transaction.atomic
def make_rule(actor: Actor, agent: str, /, kind: str, subject: str, text: str = "", **more: Any) -> Rule:
    """An active rule in the row's draft unless `text` is given. `more` may set its category and scope."""
    cause, remedy = _locked(actor, agent, kind, subject)
    text = text.strip() or cause.draft
    if cause.pattern and (remedy is None or cause.pattern.status == Pattern.Status.READY):
        rule = patterns.approve(actor, cause.pattern, text=text, **more)
    else:
        rule = rules.create_rule(actor, text, **({"agent": agent, "category": CATEGORY} | more))
    if remedy:
        remedy.rule = rule
        remedy.save()
    return rule


@transaction.atomic
def make_pattern(actor: Actor, agent: str, kind: str, subject: str, text: str = "") -> Pattern:
    """A pattern with the row's runs for evidence. It gains those that come later, until it is decided."""
    cause, remedy = _locked(actor, agent, kind, subject)
    if cause.pattern or remedy is None:
        raise Conflict(f"This is already pattern {cause.pattern.pk if cause.pattern else subject}.")
    limits.check("text", text, MAX_RULE_LENGTH)
    lesson = text.strip() or cause.draft
    remedy.pattern = Pattern.objects.create(agent=agent, text=lesson, category=CATEGORY, arranged=True)
    if not _gather(remedy, remedy.pattern, lesson, actor.name):
        raise Invalid("A pattern needs evidence, and these runs succeeded or met an outside fault.")
    remedy.save()
    audit.record(actor, "pattern.created", remedy.pattern)
    return remedy.pattern


def gather_later_runs() -> None:
    growing = Remedy.objects.filter(
        pattern__status__in=Pattern.UNDECIDED, pattern__data_points__lt=_MOST_TASKS
    )
    for remedy in set_aside.skip(Loop.INTAKE, growing):
        # Before any lock is taken, since a reviewer's request catches up first and locks second.
        SIGNS.catch_up()
        with set_aside.on_error(Loop.INTAKE, Remedy, remedy.pk), transaction.atomic():
            for pattern in counts.lock_all([remedy.pattern_id or 0]).values():
                first = pattern.evidence.filter(kind=Evidence.Kind.FINDING).order_by("pk").first()
                if first and pattern.undecided:
                    _gather(remedy, pattern, first.lesson, first.placed_by)


def _locked(actor: Actor, agent: str, kind: str, subject: str) -> tuple[Cause, Remedy | None]:
    """The row as it stands once nobody else can be acting on it, and its record if it is about a tool."""
    actor.require(Right.CURATE)
    cause, remedy = selectors.cause(agent, kind, subject), None
    if cause.tool is not None:
        remedy, _ = Remedy.objects.select_for_update().get_or_create(agent=agent, kind=kind, tool=subject)
        selectors.fill(agent, [cause])
    if cause.answered:
        raise Conflict(f"This is already rule {cause.rule.pk if cause.rule else subject}.")
    return cause, remedy


def _gather(remedy: Remedy, pattern: Pattern, lesson: str, by: str) -> bool:
    """Adds a run for each task that the pattern has had none for. Returns whether there was any."""
    signature = fingerprint(remedy.kind, remedy.tool)
    signs = Sign.objects.filter(agent=remedy.agent, kind=remedy.kind, subject=remedy.tool)
    # Using a tool is no fault, so only a failure tells against it.
    statuses = [Status.FAILED] if remedy.kind == Sign.Kind.CALLED else [Status.FAILED, Status.UNSCORED]
    steps = dict(
        signs.filter(status__in=statuses).order_by("-run_id").values_list("run", "step")[:_RUNS_READ]
    )
    # What a reviewer has taken out of the pattern must not come back.
    known = Evidence.objects.filter(Q(signature=signature, agent=remedy.agent) | Q(pattern=pattern))
    tasks = set(known.values_list("task_key", flat=True))
    pieces: list[Evidence] = []
    runs = list(Run.objects.filter(pk__in=steps).only("agent", "task_key", "attempt_count").order_by("-pk"))
    faults = findings.outside_faults([run.pk for run in runs if run.task_key not in tasks])
    for run in runs:
        if (
            len(tasks) < _MOST_TASKS
            and run.task_key not in tasks
            and (run.pk, run.attempt_count) not in faults
        ):
            if remedy.kind == Sign.Kind.TOOL_ERROR and _was_down(run, steps[run.pk]):
                continue
            tasks.add(run.task_key)
            place = {"step": steps[run.pk], "attempt": run.attempt_count, "signature": signature}
            piece = findings.about(run, Evidence.Kind.FINDING, f"{remedy.label}.", lesson, **place)
            piece.pattern, piece.placed_by = pattern, by
            pieces.append(piece)
    if pieces:
        Evidence.objects.bulk_create(pieces)
        counts.tally(pattern)
    return bool(pieces)


def _was_down(run: Run, position: int | None) -> bool:
    results = Step.objects.filter(run=run, position=position or 0).values_list(Head("text", 500), flat=True)
    return any(map(tool_errors.is_outside_fault, results))
