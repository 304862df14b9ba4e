"""Keeps corrections and evidence true to a run that was rebuilt because more of it arrived."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import F

from rules_app.models import Correction, Evidence, Pattern
from rules_app.patterns import counting, findings
from runs_app.models import Run


def follow(rebuilt: Sequence[tuple[Run, dict[int, int]]]) -> None:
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
                    counting.regrouped(pattern)
                else:
                    counting.tally(pattern)
