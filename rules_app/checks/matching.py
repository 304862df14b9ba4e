"""Applies one check to a text, to a call or to a whole piece of work. No database here.

Each function returns what is wrong, "" if nothing is, or None if the check had nothing to look at.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, TypeVar

from rules_app.checks.kinds import Check
from rules_app.checks.values import EXPRESSION
from rules_app.checks.work import ToolUse, Work
from runs_app.runs.blocks import as_text
from thrice.core import faults, regexes
from thrice.core.errors import Invalid

logger = logging.getLogger(__name__)
Said = TypeVar("Said", bound=str | None)
# Takes a question and a text, and gives what is wrong, or "". Without one, a judged check does not apply.
Judge = Callable[[str, str], str]


def problem(check: Check, work: Work, judge: Judge | None = None) -> str | None:
    if check.definition.before_call:
        # From the last call back, so that a message about too many calls counts them all.
        found = _first(
            of_call(check, work.before(at), call) for at, call in reversed([*enumerate(work.calls)])
        )
        return "" if found is None and check.definition.bans else found
    own = [] if check.tool else [str(work) if check.trajectory else work.answer]
    found = _in_texts(check, own, judge)
    return _first(chain([found], (of_call(check, work, call, judge) for call in work.calls)))


def of_call(check: Check, before: Work, call: ToolUse, judge: Judge | None = None) -> str | None:
    """Why making this call next would break the check."""
    if test := check.definition.before_call:
        return _tried(test, check.value, before, call)
    found = _in_texts(check, _read(check, call), judge)
    # A ban that names no tool could be about the answer or about any call, so it says which.
    return f"In its call of {call.name}: {found}" if found and not check.tool else found


def in_text(check: Check, text: str) -> str:
    test = check.definition.in_text
    return _tried(test, check.value, text.strip()) if test else ""


def _tried(test: Callable[..., Said], *arguments: Any) -> Said | str:
    """A check that runs out of time or raises counts as broken, since nothing shows that the work is fine."""
    try:
        return test(*arguments)
    except (regexes.TooSlow, Invalid) as error:
        return str(error)
    except Exception as error:
        logger.exception("A check could not be run")
        return f"The check could not be run, so nothing could be shown: {faults.cause(error)}."


def _in_texts(check: Check, texts: list[str], judge: Judge | None) -> str | None:
    if check.judged:
        return _first(judge(check.value, text) for text in texts) if judge else None
    return _first(in_text(check, text) for text in texts)


def _read(check: Check, call: ToolUse) -> list[str]:
    """The texts in a call that a check reads. An argument is read as JSON if need be, or empty if missing."""
    if check.guards_calls and call.mutating:
        return list(_texts_in(call.arguments))
    if (
        check.tool
        and check.tool == call.name
        and (check.argument in call.arguments or not check.definition.bans)
    ):
        return [as_text(call.arguments.get(check.argument))]
    return []


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _texts_in(part)


def _first(problems: Iterable[str | None]) -> str | None:
    """It stops at the first problem, so that a judge is asked no more than is needed."""
    found = None
    for each in problems:
        if each:
            return each
        found = found if each is None else ""
    return found


def clash(a: Check, b: Check) -> str:
    same_text = (a.tool, a.argument) == (b.tool, b.argument)
    if same_text and (_excludes(a, b) or _excludes(b, a)):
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
