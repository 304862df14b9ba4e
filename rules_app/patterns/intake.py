"""Turns corrections, reflections and runs into evidence that waits to be grouped.

Keeps corrections and evidence true to a run that was rebuilt because more of it arrived.
"""

from collections.abc import Iterator, Sequence

from django.db import transaction
from django.db.models import F, QuerySet

from rules_app.delivery import receipts
from rules_app.language.echoes import echoes
from rules_app.models import Correction, Evidence, Examination, Pattern, Receipt
from rules_app.patterns import backlogs, counts, findings
from runs_app.failures.advice import is_empty_advice, lesson_of
from runs_app.models import Attempt, Reflection, Run
from thrice.core import diffs
from thrice.core.derived.backlogs import Backlog
from thrice.core.statements import Prepared, which_exist
from thrice.core.text import shorten

_findings = Prepared(
    lambda run, number: Attempt.objects.filter(run=run, number=number).values_list("findings")
)


def _unreached_reflections() -> QuerySet[Reflection]:
    return Reflection.objects.filter(evidence=None)


def _unreached_corrections() -> QuerySet[Correction]:
    return Correction.objects.filter(evidence=None, rule=None, withdrawn=False)


_UNREACHED = (
    Prepared(lambda: backlogs.REFLECTIONS.current(_unreached_reflections())),
    Prepared(_unreached_corrections),
    Prepared(lambda: Evidence.objects.filter(waiting=True)),
    Prepared(lambda: backlogs.RUNS.current(findings.unexamined())),
)


def ungrouped(agent: str = "") -> int:
    scope = {"run__agent": agent} if agent else {}
    own = {"agent": agent} if agent else {}
    return (
        backlogs.REFLECTIONS.count(_unreached_reflections().filter(**scope))
        + _unreached_corrections().filter(**scope).count()
        + backlogs.RUNS.count(findings.unexamined().filter(**own))
        + Evidence.objects.filter(waiting=True, **own).count()
    )


def any_ungrouped() -> bool:
    return any(which_exist(_UNREACHED))


def take(most: int) -> int:
    """People's corrections first, then reflections, then runs with neither. Call it in a transaction.

    Returns how many were taken.
    """
    ids = list(_unreached_corrections().order_by("pk").values_list("pk", flat=True)[:most])
    corrections = Correction.objects.filter(pk__in=ids).select_related("run").order_by("pk")
    pieces = list(map(from_correction, corrections.select_for_update(no_key=True, of=["self"])))
    taken = len(ids)
    if ids := _take_from(backlogs.REFLECTIONS, most - taken):
        reflections = _unreached_reflections().filter(pk__in=ids).select_related("run")
        pieces += map(_from_reflection, reflections.order_by("pk"))
        taken += len(ids)
    if ids := _take_from(backlogs.RUNS, most - taken):
        runs = list(findings.unexamined().filter(pk__in=ids).order_by("pk"))
        Examination.objects.bulk_create(Examination(run=run) for run in runs)
        pieces += findings.findings_in(runs)
        taken += len(ids)
    for piece in pieces:
        piece.waiting = piece.kind == Evidence.Kind.FINDING or holds_a_lesson(piece)
    # A reviewer may have just placed one of the corrections.
    Evidence.objects.bulk_create(pieces, ignore_conflicts=True)
    return taken


def _take_from(backlog: Backlog, most: int) -> list[int]:
    if entries := backlog.first(most):
        backlog.clear(entries)
    return list(entries.values())


def text_of(correction: Correction) -> str:
    return correction.note or describe_edit(correction.original_output, correction.corrected_output)


def holds_a_lesson(evidence: Evidence) -> bool:
    return not (evidence.reflection.empty_advice if evidence.reflection else is_empty_advice(evidence.lesson))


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


def from_correction(correction: Correction) -> Evidence:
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


def follow_rebuilt_runs(rebuilt: Sequence[tuple[Run, dict[int, int]]]) -> None:
    runs = {run.pk: run for run, _ in rebuilt}
    moves = {run.pk: moved for run, moved in rebuilt}
    corrections = list(Correction.objects.filter(run__in=runs, step__isnull=False).only("run", "step"))
    evidence = list(Evidence.objects.filter(run__in=runs).only("run", "step", "task_key", "pattern"))
    cited: list[Correction | Evidence] = [*corrections, *evidence]
    for each in cited:
        if each.step:
            each.step = moves[each.run_id].get(each.step, each.step)
    for piece in evidence:
        # The task may be known only now, and one run must not count as two tasks.
        piece.task_key = runs[piece.run_id].task_key
    Correction.objects.bulk_update(corrections, ["step"])
    Evidence.objects.bulk_update(evidence, ["step", "task_key"])
    findings.examine_again(runs)
    if touched := {piece.pattern_id for piece in evidence if piece.pattern_id}:
        transaction.on_commit(lambda: _recount(touched, list(runs)), robust=True)


def _recount(touched: set[int], runs: list[int]) -> None:
    """Findings that were filed before the run's agent was known are found again under that agent."""
    for pk in sorted(touched):
        with transaction.atomic():
            for pattern in Pattern.objects.select_for_update().filter(pk=pk):
                findings = pattern.evidence.filter(run__in=runs, kind=Evidence.Kind.FINDING)
                if pattern.undecided and findings.exclude(agent=F("run__agent")).delete()[0]:
                    counts.regrouped(pattern)
                else:
                    counts.tally(pattern)
