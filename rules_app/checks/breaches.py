"""The steps at which a run broke its rules' checks. A stored result says only that it did."""

import time
from collections.abc import Iterator

from rules_app.checks import matching, selectors
from rules_app.checks.kinds import Check
from rules_app.checks.work import Work
from rules_app.models import CheckResult
from runs_app.models import Run, Step
from runs_app.reading.marks import Mark
from runs_app.reading.selectors import calls_of
from thrice.core.redaction import mask_secrets, original

_SECONDS = 1


def marks_of(run: Run) -> Iterator[Mark]:
    """In its last attempt, which is the one that the results are about."""
    broken = list(
        run.check_results.filter(outcome=CheckResult.Outcome.BROKEN).select_related("version__rule")
    )
    if not broken:
        return
    work = selectors.work_of([run])[run.pk]
    calls = calls_of(run, run.attempt_count)[len(work.history) :]
    answers = run.steps.filter(attempt=run.attempt_count, kind=Step.Kind.ASSISTANT)
    answer = answers.values_list("position", flat=True).last()
    deadline = time.monotonic() + _SECONDS
    for result in broken:
        check = Check(**original(result.version.check_spec))
        label, url = f"Broke rule {result.rule_id}", result.version.rule.get_absolute_url()
        places: list[tuple[int, int | None, str]] = [
            (call.step, call.index + 1, mask_secrets(problem))
            for at, (call, use) in enumerate(zip(calls, work.calls, strict=False))
            if time.monotonic() < deadline and (problem := matching.of_call(check, work.before(at), use))
        ]
        on_answer = not (check.tool or check.definition.before_call)
        if answer and on_answer and (not places or matching.problem(check, Work(work.answer))):
            places.append((answer, None, result.message))
        elif not places and len(named := [call for call in calls if call.name == check.tool]) == 1:
            # A judge is not asked again, so its objection can be placed only if there is no doubt.
            places.append((named[0].step, named[0].index + 1, result.message))
        yield from (Mark(step, call, "flagged", label, said, url) for step, call, said in places)
