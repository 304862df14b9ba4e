"""Holds a draft answer or tool call to the rules' checks before the agent acts on it. No database here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from rules_app.checks import matching, repairs
from rules_app.checks.kinds import Check
from rules_app.checks.matching import ToolUse, Work
from rules_app.delivery.selection import Candidate


@dataclass(frozen=True)
class Draft:
    """An answer, or else a call that is about to be made."""

    answer: str = ""
    call: ToolUse | None = None
    mutating: bool = True
    earlier: Sequence[ToolUse] = ()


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


def review(rules: Sequence[Candidate], draft: Draft) -> Review:
    checks = [(rule, rule.check) for rule in rules if rule.check and _concerns(rule.check, draft)]
    problems = _problems(checks, draft)
    mended, repaired = _mended({rule.id: check for rule, check in checks}, draft) if problems else (draft, [])
    repair = None
    if repaired:
        answer, arguments = (None, mended.call.arguments) if mended.call else (mended.answer, None)
        repair = Repair(answer, arguments, repaired, _problems(checks, mended))
    questions = [
        Question(rule.id, rule.version, rule.text, check.value)
        for rule, check in checks
        if check.kind == "judge"
    ]
    return Review(not problems, any(each.enforced for each in problems), problems, repair, questions)


def _concerns(check: Check, draft: Draft) -> bool:
    if check.tool:
        return any(call.name == check.tool for call in ([draft.call] if draft.call else draft.earlier))
    return not draft.call or check.kind.startswith("tool_") or (check.guards_calls and draft.mutating)


def _problems(checks: Sequence[tuple[Candidate, Check]], draft: Draft) -> list[Problem]:
    def problem(check: Check) -> str | None:
        if draft.call:
            return matching.blocks(check, draft.earlier, draft.call)
        return matching.problem(check, Work(draft.answer, draft.earlier))

    return [
        Problem(rule.id, rule.version, rule.text, found, rule.enforce)
        for rule, check in checks
        if (found := problem(check))
    ]


def _mended(checks: dict[int, Check], draft: Draft) -> tuple[Draft, list[int]]:
    """Of a call, only an argument that a check names is repaired: another may be an address or an id."""
    if not draft.call:
        on_answer = {pk: check for pk, check in checks.items() if check.on_answer}
        answer, repaired = repairs.repair(on_answer, draft.answer)
        return replace(draft, answer=answer), repaired
    arguments, repaired = dict(draft.call.arguments), []
    for name, text in draft.call.arguments.items():
        naming = {pk: check for pk, check in checks.items() if check.tool and check.argument == name}
        if isinstance(text, str):
            arguments[name], rule_ids = repairs.repair(naming, text)
            repaired += rule_ids
    return replace(draft, call=ToolUse(draft.call.name, arguments)), repaired
