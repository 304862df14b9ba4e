"""Scores imported runs against the active rules, whichever came first.

Such a run never received the rule, so nothing is enforced, no judge is paid and its results are not counted.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from rules_app.back_tests.history import Scope, runs_in
from rules_app.checks import evaluation, selectors, services
from rules_app.checks.evaluation import Result, Rules
from rules_app.delivery import selectors as delivery_selectors
from rules_app.models import Backfill, CheckResult, Rule
from runs_app.models import REVIEWABLE, Run
from thrice.core import erasures, set_aside
from thrice.core.models import Loop
from thrice.core.redaction import remembering

# Its worker checks the reported runs too.
LOCK = "checking"
_BATCH = 50


def note_import(runs: Sequence[Run]) -> None:
    """One row for each stretch of ids, so that an import does next to nothing for it."""
    stretches = groupby(enumerate(sorted(run.pk for run in runs)), key=lambda pair: pair[1] - pair[0])
    ids = ([pk for _, pk in stretch] for _, stretch in stretches)
    Backfill.objects.bulk_create(Backfill(first=each[0], last=each[-1]) for each in ids)


def due() -> QuerySet[Backfill]:
    return set_aside.skip(Loop.CHECKS, Backfill.objects.all())


def advance() -> bool:
    """Scores one batch, newest runs first. Says whether there was work."""
    if (job := due().order_by("created_at", "pk").first()) is None:
        return False
    with suppress(erasures.Overtaken), set_aside.on_error(Loop.CHECKS, Backfill, job.pk):
        _advance(job)
    return True


def _advance(job: Backfill) -> None:
    active = Rule.objects.filter(status=Rule.Status.ACTIVE)
    rules = list(active.filter(pk=job.rule_id) if job.rule_id else active.filter(check_spec__isnull=False))
    imported = Run.objects.filter(source=Run.Source.IMPORTED, steps_removed_at=None)
    left = imported.filter(pk__range=(job.first, job.last)).order_by("-pk")
    # The runs that a rule could apply to, and those with a result that may be out of date.
    agents = {rule.agent for rule in rules}
    stored = CheckResult.objects.filter(run=OuterRef("pk"), **{"rule": job.rule_id} if job.rule_id else {})
    if job.rule_id and not rules:
        left = left.none()
    elif "" not in agents:
        left = left.filter(Q(agent__in=agents) | Exists(stored))
    ids = list(left.values_list("pk", flat=True)[:_BATCH])
    set_aside.in_batch(Loop.CHECKS, Run, ids, lambda some: _score(some, rules, job.rule_id))
    row = Backfill.objects.filter(pk=job.pk)
    with transaction.atomic():
        if len(ids) < _BATCH:
            row.delete()
        else:
            row.update(last=ids[-1] - 1)


def _score(ids: list[int], rules: list[Rule], only: int | None) -> None:
    watch = erasures.Watch()
    results = _results(ids, [rule for rule in rules if rule.check_spec and not (rule.judged or rule.expired)])
    outdated = CheckResult.objects.filter(run__in=ids, **{"rule": only} if only else {})
    if not (results or outdated.exists()):
        return
    with transaction.atomic():
        watch.check()
        outdated.delete()
        services.record_imported(results)


@remembering()
def _results(ids: list[int], rules: list[Rule]) -> list[tuple[Run, Result]]:
    advice = {rule: replace(delivery_selectors.snapshot(rule), enforce=False, fix=False) for rule in rules}

    def rules_for(run: Run) -> Rules:
        fitting = (each for rule, each in advice.items() if rule.agent in ("", run.agent))
        # A run that was cut short has no answer, but its calls are as real as any.
        return [
            rule
            for rule in fitting
            if rule.check and rule.is_for(run.tags) and (run.status in REVIEWABLE or not rule.check.on_answer)
        ]

    runs = [run for run in runs_in(Scope()).filter(pk__in=ids if rules else []) if rules_for(run)]
    work = selectors.work_of(runs, [each.check for each in advice.values() if each.check])
    return [
        (run, result)
        for run in runs
        for result in evaluation.evaluate(rules_for(run), work[run.pk])
        if result.flags or result.problem is not None
    ]
