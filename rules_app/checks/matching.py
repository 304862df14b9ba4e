"""Applies one check to a text, to a call or to a whole piece of work. No database here.

Each function returns what is wrong, "" if nothing is, or None if the check had nothing to look at.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from rules_app.checks import conditions, material
from rules_app.checks.judge import UNDECIDED, UNSEEN
from rules_app.checks.kinds import Check
from rules_app.checks.values import EXPRESSION
from rules_app.checks.work import ToolUse, Work
from runs_app.runs.blocks import as_text
from thrice.core import faults, regexes
from thrice.core.errors import Invalid

logger = logging.getLogger(__name__)
Said = TypeVar("Said", bound=str | None)
# From a question and its material, what is wrong, or "". Without one, a judged check does not apply.
Judge = Callable[[str, material.Material], str]
_NOTHING = Work("")


class Place(NamedTuple):
    """A call, or the answer, that a check applied to."""

    step: int | None
    # None for the answer.
    call: ToolUse | None
    # Empty if the check was kept.
    problem: str
    # It could not be evaluated, and `problem` says why.
    undecided: bool


def places(check: Check, work: Work, judge: Judge | None = None) -> list[Place]:
    """In the order of the work. A call that was never made is among them only in `work.as_asked`."""
    found = [(call.step, call, problem) for call, problem in _of_calls(check, work, judge)]
    return [
        Place(step, call, problem, is_undecided(problem))
        for step, call, problem in [*found, (work.step, None, of_answer(check, work, judge))]
        if problem is not None
    ]


def breaches(check: Check, work: Work, judge: Judge | None = None) -> Iterator[Place]:
    """Those of `places` that have a problem, each looked for only when it is wanted."""
    for call, found in _of_calls(check, work, judge):
        if found:
            yield Place(call.step, call, found, is_undecided(found))
    if found := of_answer(check, work, judge):
        yield Place(work.step, None, found, is_undecided(found))


def is_undecided(problem: str) -> bool:
    return problem.startswith((conditions.UNEVALUATED, UNDECIDED, UNSEEN))


def problem(check: Check, work: Work, judge: Judge | None = None) -> str | None:
    # From the last call back, so that a message about too many calls counts them all.
    backwards = bool(check.definition.before_call)
    of_calls = (problem for _, problem in _of_calls(check, work, judge, backwards=backwards))
    found = _first(chain([of_answer(check, work, judge)], of_calls))
    return "" if found is None and backwards and check.definition.bans and not check.when else found


def of_answer(check: Check, work: Work, judge: Judge | None = None) -> str | None:
    return _tested(check, work, None, judge) if check.on_answer or check.trajectory else None


def of_call(check: Check, before: Work, call: ToolUse, judge: Judge | None = None) -> str | None:
    """Why making this call next would break the check."""
    found = _tested(check, before, call, judge) if _concerns(check, call) else None
    # A ban that names no tool could be about the answer or about any call, so it says which.
    unnamed = found and check.guards_calls and not is_undecided(found)
    return f"In its call of {call.name}: {found}" if unnamed else found


def _of_calls(
    check: Check, work: Work, judge: Judge | None, *, backwards: bool = False
) -> Iterator[tuple[ToolUse, str | None]]:
    concerned = [at for at, call in enumerate(work.calls) if call.made and _concerns(check, call)]
    looks_back = check.reads_conversation or check.definition.before_call
    for at in reversed(concerned) if backwards else concerned:
        yield work.calls[at], of_call(check, work.before(at) if looks_back else work, work.calls[at], judge)


def _concerns(check: Check, call: ToolUse) -> bool:
    if test := check.definition.before_call:
        return _tried(test, check.value, check.tools, _NOTHING, call) is not None
    return call.name in check.tools or (check.guards_calls and call.mutating)


def _tested(check: Check, work: Work, call: ToolUse | None, judge: Judge | None) -> str | None:
    kind = check.definition
    if check.when and (unless := _tried(_unless, check.when, work, call)) != "":
        return unless
    if kind.before_call:
        return _tried(kind.before_call, check.value, check.tools, work, call)
    if kind.in_context:
        return _tried(kind.in_context, check.value, work, call)
    if check.judged:
        return _judged(check, work, call, judge) if judge else None
    return _first(in_text(check, text) for text in (_read(check, call) if call else [work.answer]))


def applies(check: Check, work: Work, call: ToolUse | None = None) -> bool:
    """Whether its `when` is known to be true of the next call, or else of the answer."""
    return not check.when or _tried(_unless, check.when, work, call) == ""


def _unless(when: str, work: Work, call: ToolUse | None) -> str | None:
    """Empty where the check applies."""
    return "" if conditions.holds(when, work, call) else None


def _judged(check: Check, work: Work, call: ToolUse | None, judge: Judge) -> str:
    if call:
        return judge(check.value, material.of_call(work, call, check.argument))
    return judge(check.value, material.of_answer(work, with_calls=check.trajectory))


def in_text(check: Check, text: str) -> str:
    test = check.definition.in_text
    return _tried(test, check.value, text.strip()) if test else ""


def _tried(test: Callable[..., Said], *arguments: Any) -> Said | str:
    """A check that runs out of time or raises counts as broken, since nothing shows that the work is fine."""
    try:
        return test(*arguments)
    except (regexes.TooSlow, conditions.Unevaluated, Invalid) as error:
        return str(error)
    except Exception as error:
        logger.exception("A check could not be run")
        return f"The check could not be run, so nothing could be shown: {faults.cause(error)}."


def _read(check: Check, call: ToolUse) -> list[str]:
    """The texts in a call that a check reads. An argument is read as JSON if need be, or empty if missing."""
    if not check.argument:
        return list(_texts_in(call.arguments))
    if check.argument in call.arguments or not check.definition.bans:
        return [as_text(call.arguments.get(check.argument))]
    return []


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _texts_in(part)


def _first(problems: Iterable[str | None]) -> str | None:
    """It stops at the first problem, so that a judge is asked no more than is needed.

    A condition that could not be evaluated gives way to a place where it is known to be broken.
    """
    found = None
    for each in problems:
        if each and not each.startswith(conditions.UNEVALUATED):
            return each
        found = found if found or each is None else each
    return found


def clash(a: Check, b: Check) -> str:
    # The tools of a check on the order of calls only add to the one in its value.
    shared = a.tools == b.tools or a.definition.before_call or not set(a.tools).isdisjoint(b.tools)
    # Two checks with different `when`s may never apply together.
    together = a.when == b.when or not (a.when and b.when)
    if a.argument == b.argument and shared and together and (_excludes(a, b) or _excludes(b, a)):
        return f"Their checks cannot both pass: {a}; {b}."
    return ""


def _excludes(a: Check, b: Check) -> bool:
    one, other = a.definition, b.definition
    if one.at_least and one.at_least == other.at_most:
        return bool(a.value > b.value)
    if contradicts := one.contradicts.get(b.kind):
        return contradicts(a.value, b.value)
    # An anchored expression says where the match is, and a required text may stand elsewhere.
    anchored = other.takes is EXPRESSION and any(
        anchor in b.value for anchor in ("^", "$", r"\A", r"\Z", "(?")
    )
    return other.bans and not anchored and any(in_text(b, text) for text in one.requires(a.value))
