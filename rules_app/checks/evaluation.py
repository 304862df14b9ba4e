"""The one evaluation of work against the rules' checks. No database here.

Executed, reported, traced, back-tested and tried runs all get their results from `evaluate`, and so does a
draft that an outside agent sends to `review`. That is why the same work always gets the same verdict.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any

from rules_app.checks import matching, repairs, suggestions
from rules_app.checks.kinds import Check
from rules_app.checks.matching import Judge
from rules_app.checks.material import Asked, Material
from rules_app.checks.phrases import reading_once
from rules_app.checks.work import ToolUse, Work
from rules_app.delivery.selection import RuleSnapshot
from runs_app.runs.records import Finding
from thrice.core.redaction import mask_secrets

Rules = Sequence[RuleSnapshot]
# Each open question doubles the work of `certain`.
_MOST_GUESSED = 4


@dataclass(frozen=True)
class Result:
    """How a piece of work fared against one rule's check."""

    rule: RuleSnapshot
    # What is wrong with what was finally done: "" if nothing is, None if the check had nothing to look at.
    problem: str | None
    # What was wrong before any call was stopped or anything was repaired.
    unaided: str | None
    repaired: bool = False
    # Why a judged check did not apply.
    note: str = ""

    @property
    def fails(self) -> bool:
        """Only an enforced check can fail a run."""
        return self.rule.enforce and bool(self.problem)

    @property
    def finding(self) -> Finding:
        message = f"{self.problem or 'Its check passed.'} The rule: {self.rule.full_text}"
        return Finding("check", f"Rule {self.rule.id}", not self.problem, message)


@reading_once()
def evaluate(
    rules: Rules, work: Work, judge: Judge | None = None, *, skip: Collection[int] = ()
) -> list[Result]:
    """A result for each rule that has a check, except those whose ids are in `skip`."""
    calls = list(work.calls)
    done, asked = replace(work, calls=calls, original=None, repaired=()), work.as_asked
    # By tool and then by rule, why its latest call was stopped. A call that goes through puts that right.
    left_stopped: dict[str, dict[int, str]] = {}
    ever_stopped: dict[int, str] = {}
    for at, call in enumerate(work.calls):
        # A failed call that enforcement objects to was stopped, by the executor or by an outside agent.
        if call.failed and (stopped := objections(rules, done.before(at), call, judge)):
            left_stopped[call.name], ever_stopped = stopped, stopped | ever_stopped
            calls[at] = replace(call, made=False)
        elif call.made and not call.failed:
            left_stopped.pop(call.name, None)
    unresolved = {rule_id: why for stopped in left_stopped.values() for rule_id, why in stopped.items()}
    as_asked = asked == done

    results = []
    for rule in rules:
        if rule.check is None or rule.id in skip:
            continue
        problem = unresolved.get(rule.id) or matching.problem(rule.check, done, judge)
        if problem and matching.is_undecided(problem) and not rule.enforce:
            # A judge's silence is no violation. Only enforcement must be shown that the work is fine.
            results.append(Result(rule, None, None, note=problem))
            continue
        # No judge is passed, since one is paid only to read what was finally done.
        unaided = ever_stopped.get(rule.id) or (problem if as_asked else matching.problem(rule.check, asked))
        results.append(Result(rule, problem, unaided, rule.id in work.repaired))
    return results


@reading_once()
def objections(rules: Rules, before: Work, call: ToolUse, judge: Judge | None = None) -> dict[int, str]:
    """By rule id, why enforcement stops a call. A read-only call is made, and checked afterwards."""
    return {
        rule.id: problem
        for rule in rules
        if rule.enforce and rule.check and (call.mutating or rule.check.stops_reads)
        if (problem := matching.of_call(rule.check, before, call, judge))
    }


def certain(rules: Rules, work: Work, said: Callable[[str, Material], str | None]) -> list[Result]:
    """The results of the checks without a judge that hold whatever a judge has yet to say.

    `said` is None for a question that is still open. One about a failed call decides whether that call was
    stopped or made, which other checks depend on, so each combination of answers to those is tried.
    """
    unanswered: set[Asked] = set()

    def note(question: str, text: Material) -> str:
        if said(question, text) is None:
            unanswered.add((question, text))
        return ""

    def guess(noes: Collection[Asked], question: str, text: Material) -> str:
        return said(question, text) or ("No." if (question, text) in noes else "")

    judged = [rule for rule in rules if rule.judged]
    for at, call in enumerate(work.calls):
        if call.failed:
            objections(judged, work.before(at), call, note)
    skip = {rule.id for rule in judged}
    if len(unanswered) > _MOST_GUESSED:
        return evaluate(
            [rule for rule in rules if rule.check and not rule.check.reads_calls], work, skip=skip
        )
    first, *others = (
        evaluate(rules, work, partial(guess, noes), skip=skip)
        for count in range(len(unanswered) + 1)
        for noes in combinations(unanswered, count)
    )
    return [result for result in first if all(result in other for other in others)]


@reading_once()
def repair_answer(rules: Rules, answer: str) -> tuple[str, list[int]]:
    """The answer with every safe repair made, and the ids of the rules that needed one."""
    return repairs.repair({pk: check for pk, check in _repairing(rules) if check.on_answer}, answer)


def repair_arguments(rules: Rules, tool: str, given: dict[str, Any]) -> tuple[dict[str, Any], list[int]]:
    """Only an argument that a check names is repaired, since another may be an address or an id."""
    arguments, repaired = dict(given), []
    on_tool = {pk: check for pk, check in _repairing(rules) if tool in check.tools}
    for name, text in given.items():
        if isinstance(text, str):
            naming = {pk: check for pk, check in on_tool.items() if check.argument and check.argument == name}
            arguments[name], rule_ids = repairs.repair(naming, text)
            repaired += rule_ids
    return arguments, repaired


def _repairing(rules: Rules) -> list[tuple[int, Check]]:
    return [
        (rule.id, rule.check)
        for rule in rules
        if rule.check and not suggestions.overreaches(rule.check, rule.full_text)
    ]


@dataclass(frozen=True)
class Problem:
    rule_id: int
    version: int
    rule: str
    problem: str
    enforced: bool


@dataclass(frozen=True)
class Question:
    """A check that only a model can settle."""

    rule_id: int
    version: int
    rule: str
    question: str
    # Why no model settled it.
    why: str = ""


@dataclass(frozen=True)
class Repair:
    answer: str | None
    arguments: dict[str, Any] | None
    repaired: list[int]
    # What is still wrong with the repaired draft.
    problems: list[Problem]


@dataclass(frozen=True)
class Review:
    ok: bool
    # An enforced rule is broken.
    blocked: bool
    problems: list[Problem]
    repair: Repair | None
    unchecked: list[Question]
    warnings: Sequence[str] = ()


@reading_once()
def review(
    rules: Rules, work: Work, call: ToolUse | None = None, said: Mapping[Asked, str] | None = None
) -> Review:
    """Reviews an outside agent's draft: the call that it is about to make, or else the work's answer.

    `said` has a judge's answers to some of its `questions`.
    """
    problems, unchecked = _examine(rules, work, call, said or {})
    # No judge reads the repair, so nothing shows that it has met a judge's objection.
    judged = [each for each in problems if each.problem in (said or {}).values()]
    repair = None
    if problems and call:
        arguments, repaired = repair_arguments(rules, call.name, call.arguments)
        if repaired:
            left, _ = _examine(rules, work, replace(call, arguments=arguments), {})
            repair = Repair(None, arguments, repaired, left + judged)
    elif problems:
        answer, repaired = repair_answer(rules, work.answer)
        if repaired:
            left, _ = _examine(rules, replace(work, answer=answer), None, {})
            repair = Repair(answer, None, repaired, left + judged)
    return Review(not problems, any(each.enforced for each in problems), problems, repair, unchecked)


def questions(rule: RuleSnapshot, work: Work, call: ToolUse | None) -> list[Asked]:
    """What a judge would have to answer to settle the rule's check of a draft."""
    asked: list[Asked] = []

    def note(question: str, text: Material) -> str:
        asked.append((question, text))
        return ""

    _found([rule], work, call, note)
    return asked


def _found(
    rules: Rules, work: Work, call: ToolUse | None, judge: Judge
) -> list[tuple[RuleSnapshot, str | None]]:
    if call:
        return [(rule, matching.of_call(rule.check, work, call, judge)) for rule in rules if rule.check]
    return [(result.rule, result.problem) for result in evaluate(rules, work, judge)]


def _examine(
    rules: Rules, work: Work, call: ToolUse | None, said: Mapping[Asked, str]
) -> tuple[list[Problem], list[Question]]:
    """A judged check comes back as a question if no judge was asked, or if its silence is no fault."""
    problems, unchecked = [], []
    for rule, wrong in _found(rules, work, call, lambda *asked: said.get(asked, "")):
        answers = [said.get(asked) for asked in questions(rule, work, call)] if rule.judged else []
        silence = next((each for each in answers if each and matching.is_undecided(each)), "")
        if wrong and (rule.enforce or wrong != silence):
            problems.append(Problem(rule.id, rule.version, rule.full_text, mask_secrets(wrong), rule.enforce))
        elif rule.check and (silence or None in answers):
            question = mask_secrets(rule.check.value)
            unchecked.append(Question(rule.id, rule.version, rule.full_text, question, silence))
    return problems, unchecked
