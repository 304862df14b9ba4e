"""Decides whether a model's reply is offered, by compiling it and running it over the agent's history."""

from dataclasses import dataclass, replace

from rules_app.back_tests import selectors as back_tests
from rules_app.back_tests.history import Scope
from rules_app.back_tests.services import back_test
from rules_app.back_tests.tally import Tally
from rules_app.checks.kinds import Check
from rules_app.checks.wordings.names import Tools
from rules_app.condition_drafts import replies
from rules_app.condition_drafts.evidence import Grounds
from rules_app.language import particulars
from thrice.core.errors import Invalid
from thrice.core.redaction import MASK, mask_secrets
from thrice.core.text import shorten

_BACK_TEST_SECONDS = 10
# Real logs hold a few malformed calls, which no condition can read.
_MOST_UNDECIDED = 0.05


@dataclass
class Verdict:
    # None if the reply held no check, or one that must not be kept.
    check: Check | None = None
    # Empty if it is offered.
    problem: str = ""
    # Another try would not help.
    final: bool = False
    missed: int | None = None
    tally: Tally | None = None
    complete: bool = True
    corrected: int = 0


def vet(reply: str, grounds: Grounds) -> Verdict:
    verdict = Verdict()
    own, known = grounds.texts
    known = [*known, *_vocabulary(grounds.tools)]
    try:
        check = replies.read(reply)
        if MASK in mask_secrets(check.value) or replies.quotes_a_task(check, own, known):
            raise Invalid(
                "It quotes one task's name, id or number, and a condition must hold for every task."
            )
        verdict.check = check
        replies.refuse_unsound(check, grounds.tools, own)
        _run(check, grounds, verdict)
    except replies.Declined as reason:
        verdict = Verdict(problem=f"The model says that no condition can express it. {reason}", final=True)
    except Invalid as problem:
        verdict.problem = problem.message
    # A model's reason and an error may both quote a run, and they are stored with the rule.
    said = particulars.replaced(shorten(verdict.problem, 600), own, known)
    ids = [
        each for each in particulars.find(said) if each.sure and each.kind not in ("name", "number", "date")
    ]
    verdict.problem = particulars.marked(said, ids).strip()
    return verdict


def _vocabulary(tools: Tools) -> list[str]:
    """The names of fields, and the values that many tasks share, unless they look like a customer's."""
    shapes = [
        shape for tool in tools.values() for part in (tool.arguments, tool.result) for _, shape in part.walk()
    ]
    values = {str(value) for shape in shapes for value in (*shape.common, *shape.starts)}
    plain = [value for value in sorted(values) if not any(each.sure for each in particulars.find(value))]
    return [*plain, *(name for shape in shapes for name in shape.fields)]


def _run(check: Check, grounds: Grounds, verdict: Verdict) -> None:
    scope, ours = Scope(grounds.draft.agent, grounds.draft.tags), grounds.corrections
    found = back_tests.corrected(check, scope, grounds.rule) if ours else []
    steps = [item for item in found if item.correction in ours]
    for item in steps:
        if item.result != "flagged":
            verdict.missed = item.correction.pk if item.correction else None
            raise Invalid(item.problem or _let_through(item, check))
    test = back_test(check, scope, grounds.rule, seconds=_BACK_TEST_SECONDS)
    tally, total = test.tally, test.tally.total
    if total.undecided > total.applied * _MOST_UNDECIDED:
        raise Invalid(back_tests.reasons(check, tally)[0][1])
    # An agent may have broken the rule every time, but then those runs failed or were corrected.
    doubtful = {spot.run for name in ("succeeded", "unscored") for spot in tally.listed(name)}
    if total.flagged == total.applied and doubtful - {each.run_id for each in ours}:
        raise Invalid("It flags every run that it applies to, even those in which nothing went wrong.")
    flagged = {spot.run for name in tally.counts for spot in tally.listed(name)}
    if grounds.suspects and flagged.isdisjoint(run for run, _ in grounds.suspects):
        raise Invalid("It flags none of the runs that the rule was made from.")
    verdict.tally, verdict.complete = replace(tally, lists={}, reasons={}), test.done
    verdict.corrected = len(steps)


def _let_through(item: back_tests.Item, check: Check) -> str:
    if item.tool:
        return f"It allows a call of {item.tool} that a reviewer corrected."
    return f"It checks {' and '.join(check.tools) or 'the answer'}, and a reviewer corrected another step."
