"""Tells the runs whose end a rule's own enforcement shaped from those that ended as they did anyway."""

from collections.abc import Collection, Mapping

from django.db.models import F

from rules_app.back_tests.history import as_tested
from rules_app.checks.kinds import Check
from rules_app.checks.outcomes import Outcome
from rules_app.models import BackTest, CheckResult, JudgeTest, RuleVersion
from runs_app.models import JUDGED, Attempt, Run, Status

_LEFT_ALONE = (Outcome.OBEYED, Outcome.NOT_APPLICABLE)
_CHANGED_ITS_COURSE = (Outcome.STOPPED, Outcome.RETRIED, Outcome.REPAIRED)


def own_rules(test: BackTest | JudgeTest) -> set[int]:
    """Of the rules that were ever enforced: the back-test's own, and any that had the same check."""
    enforced = RuleVersion.objects.filter(enforce=True).values_list("rule", "check_spec")
    spec = as_tested(Check(**test.check_spec))
    return {
        rule for rule, theirs in enforced if rule == test.rule_id or as_tested(Check(**theirs or {})) == spec
    }


def stepped_in(rules: Collection[int], statuses: Mapping[int, str]) -> set[int]:
    """Among runs with these statuses, those that these rules stopped or put right, or that only they failed.

    A person's verdict stands for itself, and no check has ever acted on an imported run.
    """
    if not (rules and statuses):
        return set()
    results = CheckResult.objects.filter(
        run__in=statuses, rule__in=rules, version__enforce=True, run__verdict=None
    ).exclude(run__source=Run.Source.IMPORTED)
    touched = list(results.exclude(outcome__in=_LEFT_ALONE).values_list("run", "outcome"))
    found = {pk for pk, outcome in touched if outcome in _CHANGED_ITS_COURSE and statuses[pk] in JUDGED}
    failed = [pk for pk, _ in touched if statuses[pk] == Status.FAILED and pk not in found]
    attempts = Attempt.objects.filter(run__in=failed, number=F("run__attempt_count"))
    ours = {("check", f"Rule {rule}") for rule in rules}
    for run, findings in attempts.values_list("run", "findings"):
        faults = {(each["kind"], each["name"]) for each in findings if not each["passed"]}
        if faults and faults <= ours:
            found.add(run)
    return found
