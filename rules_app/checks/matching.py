"""Counting in a text, and finding whole words in it.

Applies a check to what an agent did.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from rules_app.checks.kinds import Check
from runs_app.runs.blocks import as_text
from thrice.core import regexes, schemas
from thrice.core.errors import Invalid
from thrice.core.text import parse_json, shorten

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_FENCED = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)", re.DOTALL | re.MULTILINE)
_ITEM = re.compile(r"^([ \t]*)(?:[-*+•]|\d{1,4}[.)])[ \t]+\S", re.MULTILINE)
_HEADING = re.compile(r"^ {0,3}(#{1,6})[ \t]+\S", re.MULTILINE)
# Takes a question and a text, and gives what is wrong, or "".
Judge = Callable[[str, str], str]
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")


def words(text: str) -> int:
    """Pieces between spaces that hold a letter or digit. In Chinese and Japanese each character is one."""
    return sum(any(character.isalnum() for character in piece) for piece in _WORD.findall(text))


def items(text: str) -> int:
    """A JSON list's elements, or the outermost bullets and numbered lines."""
    try:
        if isinstance(listed := json.loads(text), list):
            return len(listed)
    except (ValueError, RecursionError):
        pass
    indents = [len(indent) for indent in _ITEM.findall(_FENCED.sub("", text))]
    return indents.count(min(indents, default=0))


def sections(text: str) -> int:
    """Markdown headings of the highest level, not counting a lone title above them."""
    levels = [len(marks) for marks in _HEADING.findall(_FENCED.sub("", text))]
    if len(levels) > 1 and levels[0] < min(levels[1:]):
        levels = levels[1:]
    return levels.count(min(levels, default=0))


def whole(phrase: str) -> str:
    """An expression for the phrase in any case, but not inside a longer word."""

    def needs_edge(character: str) -> bool:
        return character.isalnum() and not re.match(f"[{_UNSPACED}]", character)

    body = r"\s+".join(re.sub("['’]", "['’]", re.escape(part)) for part in phrase.split())
    letter = rf"[^\W{_UNSPACED}]"
    return (
        "(?i)"
        + (f"(?<!{letter})" if needs_edge(phrase[0]) else "")
        + body
        + (f"(?!{letter})" if needs_edge(phrase[-1]) else "")
    )


_COUNTERS: dict[str, tuple[Callable[[str], int], str]] = {
    "chars": (len, "characters"),
    "words": (words, "words"),
    "items": (items, "list items"),
    "sections": (sections, "sections"),
}


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.name}({shorten(json.dumps(self.arguments, ensure_ascii=False), 600)})"


@dataclass(frozen=True)
class Work:
    answer: str
    calls: Sequence[ToolUse] = field(default_factory=list)

    def __str__(self) -> str:
        calls = [str(call) for call in self.calls]
        return "\n".join(["Tool calls:", *(calls[-60:] or ["(none)"]), "", "Answer:", self.answer])


def tool_use(name: str, written: str) -> ToolUse:
    try:
        arguments = parse_json(written)
    except Invalid:
        arguments = None
    return ToolUse(name, arguments if isinstance(arguments, dict) else {})


def problem(check: Check, work: Work, judge: Judge | None = None) -> str | None:
    """What is wrong; "" if nothing is; None if the check had nothing to look at."""
    if check.kind.startswith("tool_"):
        return _about_calls(check, [call.name for call in work.calls])
    texts = texts_for(check, work)
    if not texts or (check.kind == "judge" and judge is None):
        return None
    found = (
        judge(check.value, text) if judge and check.kind == "judge" else in_text(check, text)
        for text in texts
    )
    return next(filter(None, found), "")


def texts_for(check: Check, work: Work) -> list[str]:
    """What a check reads. An argument that is not text is read as JSON, and a missing one as empty."""
    if not check.tool:
        return [str(work) if check.trajectory else work.answer]
    return [
        as_text(call.arguments.get(check.argument))
        for call in work.calls
        if call.name == check.tool and (check.argument in call.arguments or not check.bans)
    ]


def blocks(check: Check, earlier: Sequence[ToolUse], call: ToolUse, judge: Judge | None = None) -> str:
    """Why making this call would break the check, or ""."""
    if check.kind.startswith("tool_"):
        guarded = check.value if check.kind == "tool_never" else check.value[check.kind == "tool_before"]
        others = [each for each in earlier if check.kind != "tool_before" or each.name != guarded]
        return (problem(check, Work("", [*others, call])) or "") if call.name == guarded else ""
    if check.guards_calls:
        return next(filter(None, (in_text(check, text) for text in _texts_in(call.arguments))), "")
    return (problem(check, Work("", [call]), judge) or "") if check.tool else ""


def in_text(check: Check, text: str) -> str:
    """An expression that runs out of time counts as broken, since nothing shows that the text is fine."""
    try:
        return _in_text(check.kind, check.value, text.strip())
    except (regexes.TooSlow, Invalid) as error:
        return str(error)


def _in_text(kind: str, value: Any, text: str) -> str:
    if kind in ("forbid_words", "require_words"):
        found = {word: regexes.find(whole(word), text) is not None for word in value}
        wrong = ", ".join(f"“{word}”" for word, there in found.items() if there == (kind == "forbid_words"))
        return wrong and f"It {'contains' if kind == 'forbid_words' else 'lacks'} {wrong}."
    if kind in ("forbid_regex", "require_regex"):
        match = regexes.find(value, text)
        if kind == "require_regex":
            return f"Nothing in it matches {value}" if match is None else ""
        return "" if match is None else f"It contains “{shorten(match, 80) or match}”."
    if kind in ("starts_with", "ends_with"):
        fits = text.startswith(value) if kind == "starts_with" else text.endswith(value)
        return "" if fits else f"It does not {'start' if kind == 'starts_with' else 'end'} with “{value}”."
    if kind == "json_schema":
        return _against_schema(value, text)
    bound, _, unit = kind.rpartition("_")
    counter, shown = _COUNTERS[unit]
    count = counter(text)
    fits = {"max": count <= value, "min": count >= value, "": count == value}[bound]
    wanted = {"max": "at most", "min": "at least", "": "exactly"}[bound]
    return "" if fits else f"It has {count:,} {shown}, and must have {wanted} {value:,}."


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _texts_in(part)


def _against_schema(schema: dict[str, Any], text: str) -> str:
    try:
        return schemas.violations(parse_json(text), schema, "the JSON")
    except Invalid as error:
        return error.message


def _about_calls(check: Check, names: list[str]) -> str | None:
    if check.kind == "tool_before":
        first, then = check.value
        if then not in names:
            return None
        return (
            "" if first in names[: names.index(then)] else f"It called {then} without calling {first} first."
        )
    tool, most = (check.value, 0) if check.kind == "tool_never" else check.value
    times = names.count(tool)
    return (
        ""
        if times <= most
        else f"It called {tool} {times} times, and may call it {most}."
        if most
        else f"It called {tool}."
    )
