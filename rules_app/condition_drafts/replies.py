"""Reads a model's reply as a check, and finds what is wrong with it on its face. No database here."""

import difflib
import re
from collections.abc import Iterable, Sequence

from rules_app.checks import kinds
from rules_app.checks.kinds import Check
from rules_app.checks.wordings.names import Tools
from rules_app.language import particulars
from thrice.core.errors import Invalid
from thrice.core.text import shorten
from thrice.llm.replies import find_json, without_thinking

_LONGEST = 2000
_LABEL = r"^[\s*#>`-]*(?:{})[\s*]*:[ \t*]*"
_TOOLS = re.compile(_LABEL.format("tools?") + "(.*)", re.IGNORECASE | re.MULTILINE)
# It goes on over the lines that are indented or begin with an operator, and over any after an open end.
_CONDITION = re.compile(
    _LABEL.format("allow(?:ed)?[ _]if|condition|cel")
    + r"\s*(?:```\w*\s*)?((?:.|(?<=[&|(,]) *\n|\n(?=[ \t]+\S|[&|.)]))+)",
    re.IGNORECASE | re.MULTILINE,
)
_NONE = re.compile(
    r"^[\s*#>`-]*(?:NONE\b|(?i:none|tools: none)(?=[\s*]*(?:[:.]|$)))[\s*:.,-]*(.*)", re.MULTILINE
)
_STRING = re.compile(r""""((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'""")
_NAMED_TOOL = re.compile(r"""\btool\s*[=!]=\s*["']([^"']*)""")
_SELECTED = re.compile(r"(?:(?<![.\w])(args))?\.\??([A-Za-z_]\w*)\b(?!\s*\()")
_VARIABLE = re.compile(r"\b(?:args|calls|user|answer|tags|now)\b")
_OF_A_CALL = {"tool", "args", "result", "text", "failed"}


class Declined(Exception):
    """The model says that no condition can express the rule. Its text is the model's reason."""


def read(reply: str) -> Check:
    """Raises `Declined`, or `Invalid` if it is not in the form that was asked for. It is not compiled yet."""
    text = without_thinking(reply)
    tools, condition = _TOOLS.search(text), _CONDITION.search(text)
    said = find_json(text, "tools") or {}
    written = next((said[key] for key in ("allow_if", "condition", "cel", "value") if key in said), None)
    none = _NONE.search(text)
    # A small model may go on to make up more examples, so the first answer counts.
    if none and not (tools and condition and tools.start() < none.start()):
        raise Declined(shorten(none[1], 300))
    if tools and condition:
        named, written = tools[1], condition[1]
    elif isinstance(written, str):
        named = str(said["tools"])
    else:
        raise Invalid("The reply had no line that begins with TOOLS: and one that begins with ALLOW IF:.")
    if none := _NONE.match(written):
        raise Declined(shorten(none[1], 300))
    if len(written) + len(named) > _LONGEST:
        raise Invalid(f"The condition is longer than {_LONGEST:,} characters.")
    listed = re.findall(r"\w[\w.:/-]*\w|\w", re.sub(r"\(.*?\)|\b(?:and|or)\b", " ", named))
    names = [name for name in dict.fromkeys(listed) if name.lower() not in ("answer", "none")]
    return Check("condition", re.sub(r"\s*\n\s*", " ", written).strip(" `;"), tools=names)


def refuse_unsound(check: Check, tools: Tools, seen: Iterable[str] = ()) -> None:
    """`seen` has the texts of the corrected runs, which may hold a field that is too rare for the shapes."""
    for name in (*check.tools, *_NAMED_TOOL.findall(check.value)):
        if name not in tools:
            raise Invalid(f"The agent has no tool {shorten(name, 80)}.{_nearest(name, tools)}")
    kinds.parse(check.stored())
    bare = _STRING.sub('""', check.value)
    if not _VARIABLE.search(bare):
        raise Invalid("The condition reads nothing, so it says the same of every call.")
    arguments = {field for name in check.tools for field in tools[name].arguments.fields}
    shapes = (
        shape for tool in tools.values() for part in (tool.arguments, tool.result) for _, shape in part.walk()
    )
    fields = _OF_A_CALL.union(*(shape.fields for shape in shapes))
    for own, field in _SELECTED.findall(bare):
        if own and not check.tools:
            raise Invalid("The condition reads args, so it must name the tools whose calls it checks.")
        if own and field not in arguments and field in fields:
            called = " or ".join(check.tools)
            raise Invalid(f"{field} is not an argument of {called}. It may be in an earlier call's result.")
        if field not in fields and not any(f'"{field}"' in text for text in seen):
            raise Invalid(f"No tool has a field {shorten(field, 80)}.{_nearest(field, fields)}")


def _nearest(name: str, known: Iterable[str]) -> str:
    return "".join(f" The nearest is {each}." for each in difflib.get_close_matches(name, sorted(known), 1))


def quotes_a_task(check: Check, own: Sequence[str], known: Sequence[str]) -> bool:
    """Whether it has a name, id or number from the runs whose texts are `own`, and that `known` has not."""
    strings = [re.sub(r"\(\?\w+\)|\\+\w?", " ", "".join(each)) for each in _STRING.findall(check.value)]
    numbers = re.findall(r"(?<![\w.])\d{3,}", _STRING.sub("", check.value))
    text, theirs, ours = (
        "\n".join([*strings, *numbers]),
        "\n".join(own).casefold(),
        "\n".join(known).casefold(),
    )
    suspects = {found.text for found in particulars.in_draft(text, own, known, strict=True)}
    suspects |= {word for word in re.findall(r"\w[\w@.:-]+\w", text) if re.search(r"[\d@]", word)}
    return any(_holds(theirs, each) and not _holds(ours, each) for each in suspects)


def _holds(text: str, part: str) -> bool:
    return bool(re.search(rf"(?<![^\W_]){re.escape(part.casefold())}(?![^\W_])", text))
