"""The one evaluation of work against the rules' checks. No database here.

Executed, reported, traced, back-tested and tried runs all get their results from `evaluate`, and so does a
draft that an outside agent sends to `review`. That is why the same work always gets the same verdict.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import combinations, islice
from typing import Any

from rules_app.checks import matching, repairs, suggestions
from rules_app.checks.judge import UNDECIDED, UNSEEN
from rules_app.checks.kinds import Check
from rules_app.checks.matching import Judge
from rules_app.checks.material import Asked, Material
from rules_app.checks.outcomes import Flag, Outcome
from rules_app.checks.phrases import reading_once
from rules_app.checks.work import ToolUse, Work
from rules_app.delivery.selection import RuleSnapshot
from runs_app.runs.records import Finding
from thrice.core.redaction import mask_secrets

Rules = Sequence[RuleSnapshot]
# Each open question doubles the work of `certain`.
_MOST_GUESSED = 4
# For each rule and attempt.
_MOST_FLAGS = 20
_SHORTEST_QUOTE, _QUOTED_WITHIN = 12, 300
_HELD: dict[str, str] = {
    Outcome.STOPPED: "A call that would have broken it was stopped, and so was not made.",
    Outcome.APPROVED: "A reviewer approved a call that breaks it.",
}


@dataclass(frozen=True)
class Result:
    """How a piece of work fared against one rule's check."""

    rule: RuleSnapshot
    # What is wrong with what was finally done: "" if nothing is, None if the check had nothing to look at.
    problem: str | None
    # What was wrong before any call was stopped or anything was repaired.
    unaided: str | None
    repaired: bool = False
    # Why a check could not be evaluated, or a judged one did not apply.
    note: str = ""
    flags: Sequence[Flag] = field(default=(), compare=False)

    @property
    def fails(self) -> bool:
        """Only an enforced check can fail a run, and never for a call that it stopped."""
        return self.rule.enforce and bool(self.problem)

    @property
    def finding(self) -> Finding:
        held = (_HELD[flag.outcome] for flag in self.flags if flag.outcome in _HELD)
        message = f"{self.problem or next(held, 'Its check passed.')} The rule: {self.rule.full_text}"
        return Finding("check", f"Rule {self.rule.id}", not self.problem, message)


@reading_once()
def evaluate(
    rules: Rules, work: Work, judge: Judge | None = None, *, skip: Collection[int] = ()
) -> list[Result]:
    """A result for each rule that has a check, except those whose ids are in `skip`."""
    work = with_presumed_stops(rules, work, judge)
    # As asked, but without the stopped calls, which must not count against the calls that follow them.
    calls = [
        asked if call.stopped is None and not call.approved else replace(call, made=False)
        for call, asked in zip(work.calls, work.as_asked.calls, strict=True)
    ]
    helped = work.original is not None or any(
        call.original is not None or not (call.made or call.stopped is not None) for call in work.calls
    )
    asked = replace(work.as_asked, calls=calls) if helped else None
    return [
        _result(rule, rule.check, work, asked, judge) for rule in rules if rule.check and rule.id not in skip
    ]


def _result(rule: RuleSnapshot, check: Check, work: Work, asked: Work | None, judge: Judge | None) -> Result:
    problem, places = _breaches(rule, check, work, judge)
    # A condition that cannot be evaluated is no violation. Only enforcement must be shown that all is well.
    flags = [
        _flag(step, call, Outcome.UNDECIDED if undecided and not rule.enforce else Outcome.BROKEN, said)
        for step, call, said, undecided in places
        if rule.enforce or not said.startswith((UNDECIDED, UNSEEN))
    ]
    held = list(islice(_held(rule, check, work), _MOST_FLAGS))
    note = ""
    if problem and matching.is_undecided(problem) and not rule.enforce:
        note = problem
        problem = None
    if held:
        problem = problem or ""
    # No judge is passed, since one is paid only to read what was finally done.
    slip = matching.problem(check, asked) if asked and not note else problem
    stopped = next((flag.message for flag in held if flag.outcome == Outcome.STOPPED), None)
    flags = sorted([*flags, *held], key=lambda flag: (flag.step or 0, flag.call or 0))
    return Result(rule, problem, stopped or slip, rule.id in work.repaired, note, flags)


def _breaches(
    rule: RuleSnapshot, check: Check, work: Work, judge: Judge | None
) -> tuple[str | None, list[matching.Place]]:
    """What is wrong with what was done, and where. A judge is asked no further than its first no."""
    said: dict[Any, str] = {}

    def noting(*question: Any) -> str:
        assert judge
        return said.setdefault(question, judge(*question))

    if not (problem := matching.problem(check, work, judge and noting)):
        return problem, []
    if not work.calls:
        # It can only be in the answer, which need not be read again.
        return problem, [matching.Place(work.step, None, problem, matching.is_undecided(problem))]
    excused = any(rule.id in call.approved for call in work.calls)
    found = matching.breaches(check, work, judge if excused else lambda *question: said.get(question, ""))
    places = list(islice((at for at in found if not (at.call and rule.id in at.call.approved)), _MOST_FLAGS))
    return next((place.problem for place in places), "") if excused else problem, places


def _held(rule: RuleSnapshot, check: Check, work: Work) -> Iterator[Flag]:
    """The calls that the rule objected to, and that were stopped or approved."""
    for at, call in enumerate(work.calls):
        if rule.id in call.approved:
            yield _flag(call.step, call, Outcome.APPROVED, call.approved[rule.id])
        elif call.stopped is not None:
            # An imported log may name the rules of another workspace. No rule is enforced on it.
            named = call.stopped.get(rule.id) if rule.enforce else None
            why = named or matching.of_call(check, work.before(at), call)
            if why and (rule.enforce or not matching.is_undecided(why)):
                yield _flag(call.step, call, Outcome.STOPPED, why)


def _flag(step: int | None, call: ToolUse | None, outcome: str, message: str) -> Flag:
    return Flag(step, call.index + 1 if call else None, str(outcome), message)


def with_presumed_stops(rules: Rules, work: Work, judge: Judge | None) -> Work:
    """An outside agent need not say that it held a call back, if the result leaves little doubt.

    That is so if an enforced rule objects to the call, and the result is an error or quotes that rule.
    """
    enforced = [rule for rule in rules if rule.enforce]
    if work.executed or not enforced:
        return work
    calls = list(work.calls)
    work = replace(work, calls=calls)
    for at, call in enumerate(calls):
        if call.made and not call.approved:
            suspected = enforced if call.failed else [rule for rule in enforced if _quotes(call, rule)]
            if suspected and (why := _problems(suspected, work.before(at), call, judge)):
                calls[at] = replace(call, made=False, failed=True, stopped=why)
    return work


def _quotes(call: ToolUse, rule: RuleSnapshot) -> bool:
    opening = (call.result or "")[: _QUOTED_WITHIN + len(rule.text)]
    return len(rule.text) >= _SHORTEST_QUOTE and rule.text in opening and rule.text not in str(call.arguments)


@reading_once()
def objections(rules: Rules, before: Work, call: ToolUse, judge: Judge | None = None) -> dict[int, str]:
    """By rule id, why enforcement stops a call. Most checks let a read be made, and look at it afterwards."""
    stopping = [rule for rule in rules if rule.check and (call.mutating or rule.check.stops_reads)]
    return _problems([rule for rule in stopping if rule.enforce], before, call, judge)


def _problems(rules: Rules, before: Work, call: ToolUse, judge: Judge | None) -> dict[int, str]:
    return {
        rule.id: problem
        for rule in rules
        if rule.check and (problem := matching.of_call(rule.check, before, call, judge))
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

    with_presumed_stops(rules, work, note)
    skip = {rule.id for rule in rules if rule.judged}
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


def applying(rules: Rules, work: Work, call: ToolUse | None = None) -> Rules:
    """The rules that may repair the next call, or else the answer: none whose `when` is not true of it."""
    return [rule for rule in rules if rule.check and matching.applies(rule.check, work, call)]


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
class Held:
    """A call that was sent to a reviewer. Its state is `waiting`, `approved` or `rejected`."""

    id: int
    state: str
    note: str
    expires_at: datetime | None


@dataclass(frozen=True)
class Review:
    ok: bool
    # An enforced rule is broken.
    blocked: bool
    problems: list[Problem]
    repair: Repair | None
    unchecked: list[Question]
    warnings: Sequence[str] = ()
    # What to tell the model of a draft that is blocked.
    message: str = ""
    hold: Held | None = None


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
        arguments, repaired = repair_arguments(applying(rules, work, call), call.name, call.arguments)
        if repaired:
            left, _ = _examine(rules, work, replace(call, arguments=arguments), {})
            repair = Repair(None, arguments, repaired, left + judged)
    elif problems:
        answer, repaired = repair_answer(applying(rules, work), work.answer)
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
