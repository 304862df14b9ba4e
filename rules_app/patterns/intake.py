"""Turns corrections, comments, reflections and runs into evidence, and keeps it true when they change."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import Length

from rules_app.delivery import selectors as delivery_selectors
from rules_app.language import user_comments
from rules_app.language.echoes import echoes
from rules_app.language.rewording import describe_edit
from rules_app.models import Correction, Evidence, Examination, Receipt
from rules_app.patterns import counts, drafts, findings
from runs_app.failures.advice import is_empty_advice, lesson_of
from runs_app.models import UNFINISHED, UNGROUPED_COMMENTS, UNGROUPED_RUNS, Attempt, Feedback, Reflection, Run
from thrice.core import clock, set_aside
from thrice.core.models import Loop

M = TypeVar("M", Reflection, Run)
_EDITED_AT_ONCE, _RUNS_AT_ONCE = 200_000, 500


def ungrouped(agent: str = "") -> int:
    """How much grouping has left to do."""
    total = 0
    for rows in backlogs():
        # The agent is not filtered on, or the database might go through all of that agent's runs.
        theirs = Q(run__agent=agent) if rows.model in (Correction, Feedback, Reflection) else Q(agent=agent)
        total += rows.aggregate(count=Count("pk", filter=theirs if agent else None))["count"]
    return total


def any_evidence_ungrouped() -> bool:
    """A run that has yet to be examined may hold none, so it does not count."""
    first, *others = (rows.order_by().values("pk") for rows in backlogs() if rows.model is not Run)
    return first.union(*others, all=True).exists()


def backlogs() -> list[QuerySet[Any]]:
    return [
        _new_corrections(),
        _new_comments(),
        set_aside.skip(Loop.INTAKE, Reflection.objects.filter(grouped_at=None, evidence=None)),
        new_runs(),
        set_aside.skip(Loop.GROUPING, Evidence.objects.filter(waiting=True)),
    ]


def new_runs() -> QuerySet[Run]:
    return set_aside.skip(Loop.INTAKE, findings.unexamined().filter(UNGROUPED_RUNS))


def _new_corrections() -> QuerySet[Correction]:
    return set_aside.skip(Loop.INTAKE, Correction.objects.filter(evidence=None, rule=None, withdrawn=False))


def _new_comments() -> QuerySet[Feedback]:
    attached = Feedback.objects.filter(UNGROUPED_COMMENTS, run__isnull=False)
    return set_aside.skip(Loop.INTAKE, attached.exclude(run__status__in=UNFINISHED))


def take(most: int) -> int:
    """Makes waiting evidence of corrections first, then of users' comments, of reflections, and of runs.

    Returns how many were taken. Call it in a transaction.
    """
    sources: list[tuple[QuerySet[Any], Callable[[list[int]], None]]] = [
        (_new_corrections(), _take_corrections),
        (_new_comments(), _take_comments),
        (_free(Reflection.objects.filter(grouped_at=None)), _take_reflections),
    ]
    taken = 0
    for rows, take_in in sources:
        first = rows.order_by("pk")[: most - taken]
        ids = _few_enough(first) if rows.model is Correction else list(first.values_list("pk", flat=True))
        set_aside.in_batch(Loop.INTAKE, rows.model, ids, take_in)
        taken += len(ids)
    ids = _first_runs(most - taken)
    set_aside.in_batch(Loop.INTAKE, Run, ids, _take_runs)
    return taken + len(ids)


def _first_runs(most: int) -> list[int]:
    """A run that can hold no mistake takes next to no time, so only the others count towards `most`."""
    waiting = _free(Run.everything.filter(UNGROUPED_RUNS)).annotate(suspect=findings.suspect())
    ids = []
    for pk, is_suspect in waiting.order_by("pk").values_list("pk", "suspect")[: _RUNS_AT_ONCE if most else 0]:
        ids.append(pk)
        if not (most := most - is_suspect):
            break
    return ids


def _few_enough(corrections: QuerySet[Correction]) -> list[int]:
    """The first of them, and at least one. Long edits take time to describe, while other writers wait."""
    ids, size = [], 0
    for pk, length in corrections.values_list("pk", Length("original_output") + Length("corrected_output")):
        if size < _EDITED_AT_ONCE:
            ids.append(pk)
            size += length
    return ids


def _free(backlog: QuerySet[M]) -> QuerySet[M]:
    """A row that is being changed is left for the next round."""
    return set_aside.skip(Loop.INTAKE, backlog).select_for_update(no_key=True, skip_locked=True)


@transaction.atomic
def _take_corrections(ids: list[int]) -> None:
    corrections = Correction.objects.filter(pk__in=ids).select_related("run").order_by("pk")
    _store([*map(_from_correction, corrections.select_for_update(no_key=True, of=["self"]))])


@transaction.atomic
def _take_comments(ids: list[int]) -> None:
    locked = _new_comments().filter(pk__in=ids).select_for_update(no_key=True, of=["self"])
    comments = list(locked.select_related("run").order_by("pk"))
    Feedback.objects.filter(pk__in=[each.pk for each in comments]).update(grouped_at=clock.now())
    _store(
        [
            # With an attempt, it stops counting if a reviewer judges the run good.
            findings.about(
                run, Evidence.Kind.FEEDBACK, text, lesson_of(text), feedback=each, attempt=run.attempt_count
            )
            for each in comments
            if (run := each.run) and user_comments.holds_a_lesson(text := each.comment, good=each.good)
        ]
    )


def drop_comments(feedback: Collection[int]) -> None:
    """Deletes the evidence that was made of this feedback. Call it in a transaction."""
    _drop(Evidence.objects.filter(feedback__in=feedback))


def drop_findings(run: Run, steps: Collection[int]) -> None:
    """For results that were taken for errors, and were not. Call it in a transaction."""
    _drop(run.evidence.filter(kind=Evidence.Kind.FINDING, step__in=steps))


def _drop(theirs: QuerySet[Evidence]) -> None:
    patterns = counts.lock_all(list(theirs.values_list("pattern", flat=True)))
    theirs.delete()
    for pattern in patterns.values():
        counts.regrouped(pattern)


@transaction.atomic
def _take_reflections(ids: list[int]) -> None:
    Reflection._base_manager.filter(pk__in=ids).update(grouped_at=clock.now())
    reflections = Reflection.objects.filter(pk__in=ids, evidence=None).select_related("run")
    _store([*map(_from_reflection, reflections.order_by("pk"))])


@transaction.atomic
def _take_runs(ids: list[int]) -> None:
    Run.everything.filter(pk__in=ids).update(grouped_at=clock.now())
    new = findings.unexamined().filter(pk__in=ids)
    suspects = list(new.filter(findings.suspect()).order_by("pk"))
    Examination.objects.bulk_create([Examination(run_id=pk) for pk in new.values_list("pk", flat=True)])
    _store(findings.findings_in(suspects))


def _store(pieces: list[Evidence]) -> None:
    _mark_doubts([piece for piece in pieces if piece.kind != Evidence.Kind.FINDING])
    for piece in pieces:
        piece.waiting = piece.kind == Evidence.Kind.FINDING or holds_a_lesson(piece)
    # A reviewer may have just placed one of the corrections.
    Evidence.objects.bulk_create(pieces, ignore_conflicts=True)


def text_of(correction: Correction) -> str:
    if correction.note:
        return correction.note
    edit = (correction.original_output, correction.corrected_output)
    return describe_edit(*edit, *drafts.own_and_known([correction.run]))


def holds_a_lesson(evidence: Evidence) -> bool:
    return not (evidence.reflection.empty_advice if evidence.reflection else is_empty_advice(evidence.lesson))


def from_correction(correction: Correction) -> Evidence:
    evidence = _from_correction(correction)
    _mark_doubts([evidence])
    return evidence


def _from_correction(correction: Correction) -> Evidence:
    run, text = correction.run, text_of(correction)
    # An agent's word on a run is doubted in the same ways as its reflection on the last attempt.
    place = {"step": correction.step, "attempt": None if correction.by_person else run.attempt_count}
    return findings.about(
        run, Evidence.Kind.CORRECTION, text, lesson_of(text), correction=correction, **place
    )


def _from_reflection(reflection: Reflection) -> Evidence:
    source = {"reflection": reflection, "attempt": reflection.attempt, "step": reflection.step}
    return findings.about(
        reflection.run, Evidence.Kind.REFLECTION, reflection.text, reflection.lesson, **source
    )


def _mark_doubts(notes: list[Evidence]) -> None:
    """A model's note on an attempt may only repeat what the run was given, or follow an outside fault."""
    notes = [note for note in notes if note.attempt is not None]
    runs = {note.run_id for note in notes}
    judged = Attempt.objects.filter(run__in=runs).values_list("run", "number", "findings")
    failed_by_a_scorer = {
        (run, number)
        for run, number, found in judged
        if any(finding["kind"] == "scalar" and not finding["passed"] for finding in found)
    }
    faults = findings.outside_faults(runs)
    for note in notes:
        note.outside_fault = (note.run_id, note.attempt) in faults
        # An end user has not read what the run was given, and so cannot echo it.
        if not note.feedback_id and (note.run_id, note.attempt) not in failed_by_a_scorer:
            note.echo_of = next((name for name, text in _given(note.run) if echoes(note.lesson, text)), "")


def _given(run: Run) -> Iterator[tuple[str, str]]:
    """The name and the text of each rule and memory that the run read."""
    versions = delivery_selectors.delivered(run)
    if run.source == Run.Source.REPORTED and not Receipt.objects.filter(run=run).exists():
        # With no receipt, assume that an outside agent read the rules that were meant for it.
        versions = delivery_selectors.in_force_for(run)
    yield from ((f"rule {version.rule_id}", version.text) for version in versions)
    yield from ((f"a memory of run {past.run_id}", past.lesson) for past in delivery_selectors.memories(run))
    yield from delivery_selectors.remembered(run)


def follow_rebuilt_runs(rebuilt: Sequence[tuple[Run, dict[int, int]]]) -> None:
    """Each run comes with the new position of each of its old steps."""
    runs = {run.pk: run for run, _ in rebuilt}
    moves = {run.pk: moved for run, moved in rebuilt}
    corrections = list(Correction.objects.filter(run__in=runs, step__isnull=False).only("run", "step"))
    evidence = list(
        Evidence.objects.filter(run__in=runs).only("run", "step", "task_key", "pattern", "agent", "feedback")
    )
    reflections = list(Reflection.objects.filter(run__in=runs, step__isnull=False).only("run", "step"))
    cited: list[Correction | Evidence | Reflection] = [*corrections, *evidence, *reflections]
    for each in cited:
        if each.step:
            each.step = moves[each.run_id].get(each.step, each.step)
    for piece in evidence:
        # The task may be known only now, and one run must not count as two tasks.
        piece.task_key = runs[piece.run_id].task_key
    Correction.objects.bulk_update(corrections, ["step"])
    Reflection.objects.bulk_update(reflections, ["step"])
    Evidence.objects.bulk_update(evidence, ["step", "task_key"])
    # A comment that was filed before the run's agent was known is taken again under that agent.
    if misfiled := [
        each.feedback_id for each in evidence if each.feedback_id and each.agent != runs[each.run_id].agent
    ]:
        Feedback.objects.filter(pk__in=misfiled).update(grouped_at=None)
        drop_comments(misfiled)
    # They may have new mistakes in them.
    Examination.objects.filter(run__in=runs).delete()
    Run.everything.filter(pk__in=runs).exclude(grouped_at=None).update(grouped_at=None)
    if touched := {piece.pattern_id for piece in evidence if piece.pattern_id}:
        transaction.on_commit(lambda: _recount(touched, list(runs)), robust=True)


def _recount(touched: set[int], runs: list[int]) -> None:
    """Findings that were filed before the run's agent was known are found again under that agent."""
    for pk in sorted(touched):
        with transaction.atomic():
            for pattern in counts.lock_all([pk]).values():
                found = pattern.evidence.filter(run__in=runs, kind=Evidence.Kind.FINDING)
                if pattern.undecided and found.exclude(agent=F("run__agent")).delete()[0]:
                    counts.regrouped(pattern)
                else:
                    counts.tally(pattern)
