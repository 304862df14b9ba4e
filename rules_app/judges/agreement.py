"""How often a rule's judge agrees with the verdicts that people gave to the same runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import F

from rules_app.back_tests.history import Scope
from rules_app.back_tests.tally import Spot, first_problem
from rules_app.checks import matching, obedience
from rules_app.judges import back_tests
from rules_app.judges.results import places_in
from rules_app.models import CheckResult, JudgedRun, Rule

# With fewer, a percentage would claim more than is known.
ENOUGH = 20
_LATEST = 1000


class Case(NamedTuple):
    spot: Spot
    # What the judge found wrong, or "".
    problem: str
    # The person's verdict.
    good: bool


@dataclass
class Agreement:
    both_good: int = 0
    both_bad: int = 0
    # The judge objected to a run that a person judged good.
    false_alarms: list[Case] = field(default_factory=list)
    # The judge passed a run that a person judged bad, perhaps for a reason that is not this rule's.
    passed_bad: list[Case] = field(default_factory=list)

    @property
    def agreed(self) -> int:
        return self.both_good + self.both_bad

    @property
    def good(self) -> int:
        return self.both_good + len(self.false_alarms)

    @property
    def bad(self) -> int:
        return self.both_bad + len(self.passed_bad)

    @property
    def compared(self) -> int:
        return self.good + self.bad

    @property
    def rate(self) -> float | None:
        return self.agreed / self.compared if self.compared >= ENOUGH else None

    @property
    def caveat(self) -> str:
        if not self.compared:
            return "No run that it has judged has a person’s verdict yet."
        if self.compared < ENOUGH:
            return f"That is too few to go by: it takes {ENOUGH} for a percentage."
        if not self.bad:
            return "People judged all of them good, so nothing shows that it can catch a bad run."
        return (
            ""
            if self.good
            else "People judged all of them bad, so nothing shows that it can pass a good run."
        )


def of(rule: Rule) -> Agreement:
    """Each run counts once. What the judge said as the run came in outranks a back-test."""
    found = Agreement()
    cases = {case.spot.run: case for case in (*_back_tested(rule), *_scored(rule))}
    for _, case in sorted(cases.items(), reverse=True):
        if case.problem and case.good:
            found.false_alarms.append(case)
        elif case.problem:
            found.both_bad += 1
        elif case.good:
            found.both_good += 1
        else:
            found.passed_bad.append(case)
    return found


def _scored(rule: Rule) -> Iterator[Case]:
    """Where the work was stopped or tried again, the person saw something else than the judge objected to."""
    outcomes = [CheckResult.Outcome.OBEYED, CheckResult.Outcome.BROKEN]
    results = obedience.results(rule).filter(outcome__in=outcomes, run__verdict__isnull=False)
    for result in results.annotate(good=F("run__verdict")).order_by("-created_at")[:_LATEST]:
        if not matching.is_undecided(result.message):
            yield Case(Spot(result.run_id, result.step, result.call), result.message, result.good)


def _back_tested(rule: Rule) -> Iterator[Case]:
    """Oldest first."""
    tests = back_tests.tests_of(rule.checker, Scope(rule.agent, rule.tags))
    rows = JudgedRun.objects.filter(test__in=tests, places__isnull=False, run__verdict__isnull=False)
    for run, stored, good in reversed(
        rows.order_by("-pk").values_list("run", "places", "run__verdict")[:_LATEST]
    ):
        place = first_problem(places := places_in(stored or ())) or next(iter(places), None)
        if place and not place.undecided:
            yield Case(Spot.of(run, place), place.problem, bool(good))
