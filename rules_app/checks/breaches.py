"""The steps at which a run broke its rules' checks. A stored result says only that it did."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from django.db.models import F, QuerySet

from rules_app.checks import matching, selectors
from rules_app.checks.kinds import Check
from rules_app.checks.work import Work
from rules_app.models import CheckResult
from runs_app.failures.expected_calls import calls_in
from runs_app.models import Run, Step
from runs_app.reading.marks import Mark
from runs_app.reading.selectors import outlines_of
from thrice.core.redaction import mask_secrets, original

_SECONDS, _SECONDS_A_RUN = 1, 0.01


def marks_of(run: Run) -> Iterator[Mark]:
    """In its last attempt, which is the one that the results are about."""
    results = list(_broken().filter(run=run))
    return (mark for _, mark in _marks([run], results)) if results else iter(())


def first_steps(rule: int, runs: Collection[int]) -> dict[int, int]:
    """By run, the first step at which it broke the rule. A run is left out if no one step did."""
    results = list(_broken().filter(rule=rule, run__in=runs))
    marks = _marks(list(Run.objects.filter(pk__in=runs)), results)
    return {run: mark.step for run, mark in reversed(list(marks))}


def _broken() -> QuerySet[CheckResult]:
    return CheckResult.objects.filter(outcome=CheckResult.Outcome.BROKEN).select_related("version__rule")


def _marks(runs: Sequence[Run], results: Sequence[CheckResult]) -> Iterator[tuple[int, Mark]]:
    works, steps = selectors.work_of(runs), defaultdict(list)
    last = Step.objects.filter(run__in=runs, attempt=F("run__attempt_count"))
    for step in outlines_of(last):
        steps[step.run_id].append(step)
    calls_by_run = {run.pk: calls_in(run, steps[run.pk])[len(works[run.pk].history) :] for run in runs}
    deadline = time.monotonic() + _SECONDS + len(runs) * _SECONDS_A_RUN
    for result in results:
        work, calls = works[result.run_id], calls_by_run[result.run_id]
        answers = (step.position for step in steps[result.run_id] if step.kind == Step.Kind.ASSISTANT)
        answer = max(answers, default=None)
        check = Check(**original(result.version.check_spec))
        label, url = f"Broke rule {result.rule_id}", result.version.rule.get_absolute_url()
        places: list[tuple[int, int | None, str]] = [
            (call.step, call.index + 1, mask_secrets(problem))
            for at, (call, use) in enumerate(zip(calls, work.calls, strict=False))
            if time.monotonic() < deadline and (problem := matching.of_call(check, work.before(at), use))
        ]
        on_answer = not (check.tools or check.definition.before_call)
        if answer and on_answer and (not places or matching.problem(check, Work(work.answer))):
            places.append((answer, None, result.message))
        elif not places and len(named := [call for call in calls if call.name in check.tools]) == 1:
            # A judge is not asked again, so its objection can be placed only if there is no doubt.
            places.append((named[0].step, named[0].index + 1, result.message))
        for at, call, said in places:
            yield result.run_id, Mark(at, call, "flagged", label, said, url)
