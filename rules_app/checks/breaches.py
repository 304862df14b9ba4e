"""The steps at which a run broke its rules' checks, or had a call stopped or approved."""

from collections.abc import Iterable, Iterator

from rules_app.checks import evaluation, selectors
from rules_app.checks.kinds import Check
from rules_app.checks.outcomes import Outcome
from rules_app.delivery.selection import RuleSnapshot
from rules_app.models import CheckResult
from runs_app.models import Run
from runs_app.reading.marks import Kind, Mark
from thrice.core.redaction import mask_secrets, original

_MARKS: dict[str, tuple[Kind, str]] = {
    Outcome.BROKEN: ("flagged", "Broke rule {}"),
    Outcome.STOPPED: ("stopped", "Stopped by rule {}"),
    Outcome.APPROVED: ("stopped", "Approved under rule {}"),
    Outcome.UNDECIDED: ("flagged", "Rule {} not evaluated"),
}


def marks_of(run: Run) -> Iterator[Mark]:
    """Of all its attempts."""
    found = run.check_results.exclude(outcome__in=[Outcome.OBEYED, Outcome.NOT_APPLICABLE])
    for result in with_places(found.select_related("version__rule").order_by("rule")):
        for step, call, outcome, said in result.flags:
            if step:
                kind, label = _MARKS[outcome]
                url = result.version.rule.get_absolute_url()
                yield Mark(step, call, kind, label.format(result.rule_id), mask_secrets(said), url)


def with_places(found: Iterable[CheckResult]) -> list[CheckResult]:
    """A broken result that was stored without its steps is evaluated again, though not by a judge."""
    results = list(found)
    if old := [each for each in results if each.places is None and each.outcome == Outcome.BROKEN]:
        checks = [Check(**original(each.version.check_spec)) for each in old]
        work = selectors.work_of(list(Run.everything.filter(pk__in=[each.run_id for each in old])), checks)
        for result, check in zip(old, checks, strict=True):
            [again] = evaluation.evaluate([RuleSnapshot(0, 0, "", check=check)], work[result.run_id])
            result.places = [flag._asdict() for flag in again.flags]
    return results
