"""Turns reflections and corrections into evidence, and decides which of it is a data point."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Left

from rules_app import receipts
from rules_app.language.echoes import echoes
from rules_app.models import Correction, Evidence, Examination, Pattern, Receipt
from rules_app.patterns import backlogs, findings
from runs_app.advice import is_empty_advice, lesson_of
from runs_app.models import Attempt, Reflection, Run, Status
from thrice.core import diffs
from thrice.core.derived.backlogs import Backlog
from thrice.core.statements import Prepared, which_exist
from thrice.core.text import shorten

_WEIGHED = (
    *(field.name for field in Evidence._meta.fields if field.name != "vector"),
    *(
        f"run__{name}"
        for name in ("attempt_count", "status", "verdict", "verdict_by", "scripted", "created_at")
    ),
    *("correction__withdrawn", "correction__rule", "outcome__withdrawn_by"),
)

# Whatever `_doubt` could have a reason against. A verdict sets `reviewed_at`, which has an index.
_DOUBTFUL = (
    ~Q(kind=Evidence.Kind.REFLECTION, outside_fault=False, echo_of="")
    | Q(run__in=Run.everything.filter(reviewed_at__isnull=False, verdict=True).values("pk"))
    | Q(run__in=Run.everything.filter(status=Status.ERRORED).values("pk"))
    | Q(reflection__written_later=True)
)


@dataclass(frozen=True)
class Weighed:
    evidence: Evidence
    # Empty if it counts.
    why_not: str


@dataclass
class Batch:
    # Unsaved.
    evidence: list[Evidence] = field(default_factory=list)
    examined: list[Run] = field(default_factory=list)
    entries: dict[Backlog, dict[int, int]] = field(default_factory=dict)
    # How many corrections and entries it was made from.
    size: int = 0

    def take(self, backlog: Backlog, most: int) -> list[int]:
        """The ids that fill the batch up to this size."""
        if entries := backlog.first(most - self.size):
            self.entries[backlog] = entries
            self.size += len(entries)
        return list(entries.values())

    def mark_reached(self) -> None:
        """Call it in the transaction that saves the evidence."""
        Examination.objects.bulk_create(Examination(run=run) for run in self.examined)
        for backlog, entries in self.entries.items():
            backlog.clear(entries)


def _unreached_reflections() -> QuerySet[Reflection]:
    return Reflection.objects.filter(evidence=None)


def _unreached_corrections() -> QuerySet[Correction]:
    return Correction.objects.filter(evidence=None, rule=None, withdrawn=False)


_UNREACHED = (
    Prepared(lambda: backlogs.REFLECTIONS.current(_unreached_reflections())),
    Prepared(_unreached_corrections),
    Prepared(lambda: backlogs.RUNS.current(findings.unexamined())),
)
_findings = Prepared(
    lambda run, number: Attempt.objects.filter(run=run, number=number).values_list("findings")
)


def ungrouped(agent: str = "") -> int:
    scope = {"run__agent": agent} if agent else {}
    return (
        backlogs.REFLECTIONS.count(_unreached_reflections().filter(**scope))
        + _unreached_corrections().filter(**scope).count()
        + backlogs.RUNS.count(findings.unexamined().filter(**({"agent": agent} if agent else {})))
    )


def any_ungrouped() -> bool:
    return any(which_exist(_UNREACHED))


def next_batch(size: int) -> list[Evidence]:
    """Unsaved evidence for the corrections and reflections that are next."""
    return [piece for piece in next_work(size).evidence if piece.kind != Evidence.Kind.FINDING]


def next_work(size: int) -> Batch:
    """What grouping has not reached: people's corrections first, then reflections, then runs with neither."""
    batch = Batch()
    if ids := list(_unreached_corrections().order_by("pk").values_list("pk", flat=True)[:size]):
        corrections = Correction.objects.filter(pk__in=ids).select_related("run")
        batch.evidence += map(_from_correction, corrections.order_by("pk"))
        batch.size = len(ids)
    if ids := batch.take(backlogs.REFLECTIONS, size):
        reflections = _unreached_reflections().filter(pk__in=ids).select_related("run")
        batch.evidence += map(_from_reflection, reflections.order_by("pk"))
    if ids := batch.take(backlogs.RUNS, size):
        batch.examined = list(findings.unexamined().filter(pk__in=ids).order_by("pk"))
        batch.evidence += findings.findings_in_all(batch.examined)
    return batch


def text_of(correction: Correction) -> str:
    return correction.note or describe_edit(correction.original_output, correction.corrected_output)


def holds_a_lesson(evidence: Evidence) -> bool:
    return not (evidence.reflection.empty_advice if evidence.reflection else is_empty_advice(evidence.lesson))


def weigh(pattern: Pattern) -> list[Weighed]:
    """The pattern's evidence, oldest first, and for each piece that adds no point, the reason."""
    return weigh_all([pattern])[pattern.pk]


def weigh_all(patterns: list[Pattern], only: Q | None = None) -> dict[int, list[Weighed]]:
    """`only` must take in all of a task's evidence or none of it, since a task counts once."""
    rows = list(
        Evidence.objects.filter(only or Q(), pattern__in=patterns)
        .select_related("run", "correction", "outcome")
        .only(*_WEIGHED)
        .annotate(task=Left("run__task", 200), written_later=F("reflection__written_later"))
        .order_by("pk")
    )
    vouched = _vouched(patterns, only) if any(evidence.echo_of for evidence in rows) else set()
    weighed: dict[int, list[Weighed]] = {pattern.pk: [] for pattern in patterns}
    lapsed = {pattern.pk for pattern in patterns if pattern.measured and not pattern.confident}
    counted: set[tuple[int | None, str, bool]] = set()
    for evidence in rows:
        point = (evidence.pattern_id, evidence.task_key, evidence.opposes)
        why_not = _doubt(evidence, evidence.pk in vouched, evidence.written_later) or (
            "This task is already counted." if point in counted else ""
        )
        if not why_not and evidence.pattern_id in lapsed:
            why_not = "The difference is no longer clear."
        if not why_not:
            counted.add(point)
        weighed[evidence.pattern_id or 0].append(Weighed(evidence, why_not))
    return weighed


def _vouched(patterns: list[Pattern], only: Q | None) -> set[int]:
    """The echoes whose task a person or a check has failed."""
    failed = Run.objects.filter(
        Q(verdict=False)
        | Q(check_results__outcome__in=["broken", "repaired", "retried"])
        | Q(corrections__by_person=True, corrections__withdrawn=False),
        agent=OuterRef("agent"),
        task_key=OuterRef("task_key"),
    )
    found = Evidence.objects.filter(only or Q(), pattern__in=patterns).exclude(echo_of="")
    # As a value and not a filter, so that no plan can begin with the runs.
    return {pk for pk, is_failed in found.values_list("pk", Exists(failed)) if is_failed}


def task_keys(weighed: list[Weighed], *, opposing: bool = False) -> list[str]:
    return [row.evidence.task_key for row in weighed if not row.why_not and row.evidence.opposes == opposing]


def counted_tasks(patterns: list[Pattern]) -> dict[int, tuple[list[str], list[str]]]:
    """By pattern, `task_keys` for and against. Only the tasks of doubtful evidence are weighed."""
    pieces = Evidence.objects.filter(pattern__in=patterns)
    of_doubtful_tasks = Evidence.objects.filter(task_key__in=pieces.filter(_DOUBTFUL).values("task_key"))
    weighed = weigh_all(patterns, Q(pk__in=of_doubtful_tasks))
    passed_over = {row.evidence.pk for rows in weighed.values() for row in rows if row.why_not}
    sides: dict[Any, tuple[dict[str, None], ...]] = {pattern.pk: ({}, {}) for pattern in patterns}
    rows = pieces.order_by("pattern", "pk").values_list("pk", "pattern", "task_key", "opposes")
    for pk, pattern, task_key, opposes in rows:
        if pk not in passed_over:
            sides[pattern][opposes][task_key] = None
    return {pk: (list(supporting), list(opposing)) for pk, (supporting, opposing) in sides.items()}


def _doubt(evidence: Evidence, failed_by_a_person: bool, written_later: bool) -> str:
    run = evidence.run
    if (evidence.correction and evidence.correction.withdrawn) or (
        evidence.outcome and evidence.outcome.withdrawn_by
    ):
        return "It was withdrawn."
    if evidence.correction and evidence.correction.rule_id:
        return f"It has become rule {evidence.correction.rule_id}."
    if evidence.outside_fault or (evidence.attempt == run.attempt_count and run.status == Status.ERRORED):
        return "The attempt ended on an outside fault."
    if evidence.attempt == run.attempt_count and run.verdict:
        return f"{run.verdict_by} judged this result good."
    if written_later and run.status != Status.FAILED:
        return "It was written for a bad verdict that has been taken back."
    if evidence.echo_of and not failed_by_a_person:
        return (
            f"It repeats {evidence.echo_of}, which the run was given; no check, scorer or person failed it."
        )
    return ""


def _about(run: Run, kind: str, text: str, lesson: str, **fields: object) -> Evidence:
    return Evidence(
        kind=kind, run=run, agent=run.agent, task_key=run.task_key, text=text, lesson=lesson, **fields
    )


def _from_reflection(reflection: Reflection) -> Evidence:
    run = reflection.run
    evidence = _about(
        run,
        Evidence.Kind.REFLECTION,
        reflection.text,
        reflection.lesson,
        reflection=reflection,
        attempt=reflection.attempt,
    )
    evidence.echo_of = _echo(run, reflection.attempt, reflection.lesson)
    evidence.outside_fault = findings.ended_on_outside_fault(run, reflection.attempt)
    return evidence


def _from_correction(correction: Correction) -> Evidence:
    text = text_of(correction)
    evidence = _about(
        correction.run,
        Evidence.Kind.CORRECTION,
        text,
        lesson_of(text),
        correction=correction,
        step=correction.step,
    )
    if not correction.by_person:
        # An agent's word on a run is doubted in the same ways as its reflection on the last attempt.
        evidence.attempt = correction.run.attempt_count
        evidence.echo_of = _echo(correction.run, evidence.attempt, evidence.lesson)
        evidence.outside_fault = findings.ended_on_outside_fault(correction.run, evidence.attempt)
    return evidence


def describe_edit(original: str, corrected: str) -> str:
    changes = diffs.compare(original, corrected)
    removed, added = (
        shorten(" ".join(change.text for change in changes if change.kind == kind), 200)
        for kind in ("removed", "added")
    )
    if removed and added:
        return f"Write “{added}” instead of “{removed}”."
    return f"Leave out “{removed}”." if removed else f"Include “{added}”." if added else ""


def _echo(run: Run, attempt: int, lesson: str) -> str:
    judged = [finding for [found] in _findings.values(run.pk, attempt) for finding in found]
    if any(finding["kind"] == "scalar" and not finding["passed"] for finding in judged):
        return ""
    return next((name for name, text in _given(run) if echoes(lesson, text)), "")


def _given(run: Run) -> Iterator[tuple[str, str]]:
    versions = receipts.delivered(run)
    if run.source == Run.Source.REPORTED and not Receipt.objects.filter(run=run).exists():
        # With no receipt, assume that an outside agent read the rules that were meant for it.
        versions = receipts.in_force_for(run)
    yield from ((f"rule {version.rule_id}", version.text) for version in versions)
    yield from ((f"a memory of run {past.run_id}", past.lesson) for past in receipts.memories(run))
    yield from receipts.remembered(run)
