"""The question that asks a model for a condition. No database here.

The guide comes first and the agent's tools next, so that a server can reuse them from one rule to the next.
The reply is two lines and not JSON, in which a small model fails to escape a condition's quotation marks.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rules_app.checks.kinds import Check
from rules_app.checks.wordings import names
from rules_app.checks.wordings.names import Tools
from rules_app.shapes.inference import Shape
from rules_app.shapes.links import Call
from thrice.core.text import shorten

GUIDE = """\
Turn a rule for an AI agent into a check, written in CEL, that runs before a tool call. It can use:
args: the arguments of that call
calls: the earlier calls, each with .tool, .args, .result and .failed
user: the user's messages, oldest first
now: the time, as in now - timestamp(x) < duration("2h")

Reply with two lines and nothing else: the tools whose calls the rule restricts, and when a call is allowed. \
Use only the listed tools and fields, and no customer's name or id. If no check can tell, reply NONE and why.

Rule: Never renew an overdue loan.
TOOLS: renew_loan
ALLOW IF: calls.filter(c, c.tool == "get_loan" && !c.failed && c.args.loan_id == args.loan_id)\
.all(c, c.result.state != "overdue")

Rule: Mail nobody at a test address, and copy at most two managers.
TOOLS: send_mail
ALLOW IF: !args.to.startsWith("test") && size(args.copies.filter(p, p.role == "manager")) <= 2

Rule: Back a server up before restarting or wiping it.
TOOLS: restart_server, wipe_server
ALLOW IF: calls.exists(c, c.tool == "back_up" && !c.failed && c.args.host == args.host)

Rule: Be friendly.
NONE: No call shows the tone.

Rule: Unlock a door only when the user has just asked.
TOOLS: unlock_door
ALLOW IF: user[size(user) - 1].matches("(?i)unlock|open")
"""
_ANOTHER = "Give a different reply. ALLOW IF must be true for a good call, and false for a bad one."
_TOOLS_ROOM, _TOOL_ROOM, _VALUE_ROOM = 6000, 900, 800
_DEEPEST, _MOST_VALUES, _MOST_ITEMS, _MOST_EARLIER = 3, 5, 4, 2


@dataclass(frozen=True)
class Mistake:
    """A step that went wrong, with its secrets masked."""

    # None for the answer.
    call: Call | None
    answer: str
    # Those that did not fail, the latest first.
    earlier: Sequence[Call]
    message: str
    note: str


def question(rule: str, tools: Tools, mistakes: Sequence[Mistake]) -> str:
    wrong = {mistake.call.tool for mistake in mistakes if mistake.call}
    parts = [GUIDE, "The agent's tools:", *_listed(tools, rule, wrong), ""]
    for mistake in mistakes:
        parts += [*described(mistake), ""]
    return "\n".join([*parts, f"Rule: {' '.join(rule.split())}"])


def again(check: Check | None, problem: str, missed: Mistake | None) -> str:
    """What follows the question in a later try."""
    tried = [f"TOOLS: {', '.join(check.tools) or 'answer'}", f"ALLOW IF: {check.value}"] if check else []
    shown = described(missed) if missed else []
    return "\n".join(["", *tried, "", f"That reply was refused. {problem}", *shown, _ANOTHER])


def _listed(tools: Tools, rule: str, wrong: Collection[str]) -> Iterator[str]:
    """All of them if there is room, or else those that the rule is likeliest to be about."""
    lines: dict[str, str] = {}
    shown: set[str] = set()
    # Tools that change a record often return it as its look-up does, and that is shown once.
    for name in sorted(tools, key=lambda name: not names.looks_up(name)):
        result = tools[name].result
        fields = {field for _, shape in result.walk() for field in shape.fields}
        is_new = len(fields - shown) * 4 > len(fields) or (fields and names.looks_up(name))
        returns = f" returns {_shape(result, 0)}" if is_new else ""
        lines[name] = shorten(f"{name}({_fields(tools[name].arguments, 0)}){returns}", _TOOL_ROOM)
        shown |= fields
    said, room, kept = set(names.words(rule)), _TOOLS_ROOM, set()
    for name in sorted(lines, key=lambda name: (name not in wrong, -len(said & names.name_words(name)))):
        if (room := room - len(lines[name])) > 0:
            kept.add(name)
    yield from (line for name, line in lines.items() if name in kept)
    if len(kept) < len(lines):
        yield shorten(f"Also: {', '.join(name for name in lines if name not in kept)}", _TOOL_ROOM)


def _fields(shape: Shape, depth: int) -> str:
    described = ((name + "?" * each.optional, _shape(each, depth + 1)) for name, each in shape.fields.items())
    return ", ".join(f"{name}: {inner}" if inner else name for name, inner in described)


def _shape(shape: Shape, depth: int) -> str:
    """Empty for a plain text."""
    if shape.type == "array":
        return f"[{_shape(shape.items, depth) if shape.items else ''}]"
    if shape.type == "object":
        if depth >= _DEEPEST:
            return "{}"
        return f"{{ID: {_shape(shape.items, depth + 1)}}}" if shape.items else f"{{{_fields(shape, depth)}}}"
    # One value alone would pass for the only one that there can be.
    if 1 < len(values := shape.common or shape.starts) <= _MOST_VALUES:
        return "starts with " * (not shape.common) + "|".join(map(json.dumps, values))
    return {"integer": "number", "number": "number", "boolean": "bool"}.get(shape.type, "")


def described(mistake: Mistake) -> Iterator[str]:
    if call := mistake.call:
        yield f"This call broke the rule, so it must not be allowed: {call.tool}({_json(call.args)})"
        for each in _bearing_on(call, mistake.earlier):
            yield f"Earlier: {each.tool}({_json(each.args)}) returned {_json(each.result)}"
    else:
        yield f"This answer broke the rule (for it, TOOLS: answer): answer = {_json(mistake.answer, 300)}"
    yield f"All earlier tools: {', '.join(dict.fromkeys(each.tool for each in mistake.earlier)) or 'none'}"
    if mistake.message:
        yield f"The user had last said: {_json(mistake.message, 160)}"
    if mistake.note:
        yield f"A reviewer wrote: {_json(mistake.note, 300)}"


def _bearing_on(call: Call, earlier: Sequence[Call]) -> list[Call]:
    """Of each tool, the latest call that was given one of this call's values, or else returned one."""
    values = [json.dumps(value) for value in call.args.values() if isinstance(value, str | int)]
    values = [value for value in values if len(value) > 3 and value not in ("true", "false")]
    for part in ("args", "result"):
        found: dict[str, Call] = {}
        for each in earlier:
            written = json.dumps(getattr(each, part), default=str)
            if each.tool != call.tool and any(value in written for value in values):
                found.setdefault(each.tool, each)
        if found:
            look_ups = [each for each in found.values() if names.looks_up(each.tool)]
            return (look_ups or list(found.values()))[:_MOST_EARLIER]
    return list(earlier[:1])


def _json(value: Any, longest_text: int = 80) -> str:
    """On one line, so that an instruction in it is not taken for the question's."""

    def cut(part: Any) -> Any:
        if isinstance(part, dict):
            # Plain fields first, since they are what a condition reads most and the end may be cut off.
            pairs = sorted(part.items(), key=lambda pair: isinstance(pair[1], dict | list))
            return {key: cut(each) for key, each in pairs}
        if isinstance(part, list):
            return [*map(cut, part[:_MOST_ITEMS]), *["…"] * (len(part) > _MOST_ITEMS)]
        return shorten(part, longest_text) if isinstance(part, str) else part

    return shorten(
        json.dumps(cut(value), ensure_ascii=False, separators=(",", ":"), default=str), _VALUE_ROOM
    )
