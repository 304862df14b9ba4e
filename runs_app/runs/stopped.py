"""What an agent is told of a call that a rule stopped, and how such a call is known again in its steps.

The result of a stopped call is no error. Its data has `not_made`, and in `stopped` what was wrong by rule id.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from runs_app.runs.records import StepRecord

MEND = "You may mend the call, or ask the user how to go on. Do not repeat it, or say that it was done."
WAITING = "It waits for a reviewer. Tell the user so, and make the same call later to learn the decision."
REJECTED = "A reviewer rejected it. Their reason: {}"
_OPENING = "Thrice stopped this call of "
_NAMED = re.compile(_OPENING + r"(.{1,200}?), so it was not made\.")
# A framework may have written the text as JSON, or as a Python string.
_RULE = re.compile(r"(?:\n|\\n)Rule (\d{1,15}): .*?(?:\n|\\n)What was wrong: (.*?)(?=\n|\\+n|$)")
# Frameworks put a few words of their own first. Further in, a tool is only quoting a log or a page.
_WRAPPING = 300
_LONGEST = 50_000


class Objection(NamedTuple):
    rule_id: int
    rule: str
    problem: str


def message(tool: str, objections: Iterable[Objection], advice: str = MEND) -> str:
    return _written(f"{_OPENING}{tool}, so it was not made.", objections, advice)


def answer_message(objections: Iterable[Objection]) -> str:
    return _written("Thrice stopped this answer.", objections, "Write it again, so that it keeps the rules.")


def _written(opening: str, objections: Iterable[Objection], advice: str) -> str:
    lines = [opening]
    for rule_id, rule, problem in objections:
        lines += [f"Rule {rule_id}: {rule}", f"What was wrong: {problem}"]
    return "\n".join(" ".join(line.split()) for line in [*lines, advice])


def notes(problems: dict[str, str]) -> dict[str, Any]:
    return {"stopped": problems, "not_made": True}


def mark(exchanges: Iterable[tuple[dict[str, Any], StepRecord]]) -> None:
    """Notes the results that carry the message, and those whose call says that it was stopped."""
    for call, result in exchanges:
        if "stopped" not in result.data and ((told := _carries(call, result.text)) or call.get("stopped")):
            result.data = result.data | notes(dict(_RULE.findall(result.text[:_LONGEST])) if told else {})
        result.is_error &= "stopped" not in result.data


def is_stopped(result: Any) -> bool:
    return "stopped" in result.data


def _carries(call: dict[str, Any], result: str) -> bool:
    """A tool that echoes its arguments, or gives the message about another tool, was itself called."""
    start = result.find(_OPENING, 0, _WRAPPING + len(_OPENING))
    if start < 0 or not (named := _NAMED.match(result, start)) or _OPENING in call["arguments"]:
        return False
    return _is_same_tool([named[1], call["name"]])


def _is_same_tool(names: Sequence[str]) -> bool:
    """A client may put its server's name in front, as in `mcp__shop__refund`."""
    short, long = sorted(names, key=len)
    return long == short or long.endswith(tuple(mark + short for mark in ("__", ".", "/", ":")))
