"""Decides which tool errors and repeated calls are mistakes, and drafts a lesson for each. No database here.

A doubtful case is no mistake: a false data point is a wrong result, and a missed one only a delay.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from runs_app import coding_tools, interruptions, tool_errors
from runs_app.messages import Turn
from thrice.core.errors import Invalid
from thrice.core.text import fingerprint, parse_json

_LOOP_AT = 3
_POLLING_TOOL = re.compile(
    r"wait|poll|sleep|status|output|progress|watch|monitor|check|snapshot|screenshot|scroll|next|press|click",
    re.IGNORECASE,
)
_NOT_READY = re.compile(
    r"(?<!non-)pending|running|in.progress|queued|processing|waiting|not.ready", re.IGNORECASE
)
# A result that only begins with the word, as a page of documentation may.
_ABOUT_ERRORS = re.compile(r"error[ -](?:handl|messages|codes|rate|log|report|analysis)", re.IGNORECASE)
# By what an error says, what to do about it. The first that fits is used.
_ADVICE = [
    (r"add up|\bsum\b", "Work out the amounts and check that they agree before you send them"),
    (r"not enough|insufficient", "Check that there is enough of what you need before you act"),
    (r"not available|unavailable|sold out|out of stock", "Check availability before you act"),
    (
        r"not found|does not exist|no such|^no \w+ found|^unknown",
        "Look up ids and names instead of guessing them",
    ),
    (r"", "Check what a tool requires before you call it"),
]


@dataclass(frozen=True)
class Mistake:
    # The same for the same mistake, whichever tool or task it was made with.
    signature: str
    lesson: str


_FAILED_AGAIN = Mistake(
    fingerprint("repeated a failed call"),
    "When a call fails, read the error and change the call. Never send it again with the same arguments.",
)
_LOOP = Mistake(
    fingerprint("repeated a call"),
    "Use the result that a call gave you. Never repeat the call with the same arguments.",
)
_WRONG_SHAPE = Mistake(
    fingerprint("arguments against the schema"),
    "Give a tool exactly the parameters that its schema lists, each with the right type.",
)


def of_error(tool: str, error: str, arguments: str = "") -> Mistake | None:
    message = tool_errors.message(error)
    if known := coding_tools.known_mistake(message):
        return _mistake(*known)
    if re.match(r"(?:<tool_use_error>)?InputValidationError\b", error):
        return _WRONG_SHAPE
    if (
        interruptions.is_pause(error)
        or interruptions.is_pause(message)
        or interruptions.is_refusal(message)
        or coding_tools.is_program_output(tool, error)
        or coding_tools.is_passed_on(tool, error)
        or tool_errors.is_outside_fault(error)
        or tool_errors.is_outside_fault(message)
        or tool_errors.is_set_up_fault(message)
        or tool_errors.is_crash(error)
        or _ABOUT_ERRORS.match(message)
    ):
        return None
    # A tool called `refund` shares its name with an ordinary word, and one called `get_order` does not.
    names = [] if tool.isalpha() else [tool]
    if not (gist := tool_errors.gist(message, [*names, *_values(arguments)])):
        return None
    return _mistake(gist, next(advice for said, advice in _ADVICE if re.search(said, gist, re.IGNORECASE)))


def of_repetition(tool: str, result: Turn, times: int, *, run_failed: bool) -> Mistake | None:
    """A call that was made `times` running with the same result. If it worked, it is most often harmless."""
    if _NOT_READY.search(result.text[:300]):
        return None
    if result.is_error:
        return _FAILED_AGAIN if of_error(tool, result.text) else None
    harmless = (
        _POLLING_TOOL.search(tool)
        or coding_tools.is_program_output(tool, result.text)
        or interruptions.is_pause(result.text)
        or interruptions.is_refusal(result.text)
    )
    return _LOOP if run_failed and times >= _LOOP_AT and not harmless else None


def _mistake(gist: str, advice: str) -> Mistake:
    return Mistake(fingerprint(tool_errors.words(gist)), f"{advice}, to avoid the error “{gist}”.")


def _values(arguments: str) -> list[str]:
    try:
        return list(_texts(parse_json(arguments)))
    except Invalid:
        return []


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
