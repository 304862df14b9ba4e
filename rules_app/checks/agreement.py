"""Whether a check still agrees with its rule once the rule is put in other words."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rules_app.checks.kinds import Check
from rules_app.checks.suggestions import suggest
from rules_app.checks.wordings.names import Tools
from rules_app.language.pairs import judge

# A whole number, and the word after it.
_AMOUNT = re.compile(r"(?<![\d.,])(\d{1,3}(?:,\d{3}){1,3}|\d{1,12})(?![.,]?\d)[\s-]*(\w*)")
_CONSTANT = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?<![\w.])(?P<number>\d{1,12})(?![\w.])""")
_WHERE = ("tools", "argument", "when")


def after_rewording(check: Check, old: str, new: str, tools: Tools | None = None) -> Check | None:
    """The check itself if it still stands, or else with the value that the new words give it.

    None if the new words go against it, and no value can be read from them.
    """
    if old.strip() == new.strip():
        return check
    was, now = suggest(old, tools=tools), suggest(new, tools=tools)
    if was and now and was.kind == now.kind == check.kind and was.value == check.value:
        # The words may say where it applies, too.
        names = [name for name in _WHERE if getattr(was, name) == getattr(check, name) != getattr(now, name)]
        moved: dict[str, Any] = {name: getattr(now, name) for name in names} | (
            {"tool": ""} if "tools" in names else {}
        )
        followed = replace(check, value=now.value, **moved)
        return followed if _still_stated(followed, old, new) else None
    if not _still_stated(check, old, new):
        return None
    if check.definition.in_context:
        value = (
            None if judge(old, new).conflict and not _swapped(old, new) else _reworded(check.value, old, new)
        )
        return replace(check, value=value) if value else None
    if now and now.kind != check.kind and now.value == check.value:
        return None
    parts = check.value if isinstance(check.value, list) else [check.value]
    gone = [part for part in parts if _states(old, part) and not _states(new, part)]
    if not gone:
        return None if judge(old, new).conflict else check
    if now and now.kind == check.kind and gone == [check.value]:
        return replace(check, value=now.value)
    if gone == [check.value] and (number := _swapped(old, new)) is not None:
        return replace(check, value=number)
    return None


def _swapped(old: str, new: str) -> int | None:
    """With nothing else changed, the new number that has taken an old one's place."""
    added = [number for number in _numbers(new) if number not in _numbers(old)]
    alike = _AMOUNT.sub(r"\2", old).split() == _AMOUNT.sub(r"\2", new).split()
    return added[0] if alike and len(added) == 1 else None


def _still_stated(check: Check, old: str, new: str) -> bool:
    """Whether the new words keep each tool, and each value of its `when`, that the old ones named."""
    named = [*check.tools, *(value for value, _ in _constants(check.when))]
    return not any(_names(old, each) and not _names(new, each) for each in named)


def _reworded(condition: str, old: str, new: str) -> str | None:
    """The condition with the new words' number, or None if they drop a value that cannot be followed."""
    gone = [
        (value, at) for value, at in _constants(condition) if _names(old, value) and not _names(new, value)
    ]
    if not gone:
        # "Within a day" may stand behind "24h", and nothing tells what "two days" should make of it.
        return condition if set(_numbers(old)) == set(_numbers(new)) else None
    (value, (start, end)), number = gone[0], _swapped(old, new)
    if len(gone) > 1 or not isinstance(value, int) or number is None:
        return None
    return f"{condition[:start]}{number}{condition[end:]}"


def _constants(condition: str) -> Iterator[tuple[str | int, tuple[int, int]]]:
    for found in _CONSTANT.finditer(condition):
        yield int(found["number"]) if found["number"] else found[0][1:-1], found.span()


def _names(text: str, value: str | int) -> bool:
    """As a whole word, since the value may be as short as "x". `basic_economy` is "basic economy" too."""
    if isinstance(value, int):
        return value in _numbers(text)
    words = re.escape(value.replace("_", " "))
    return bool(value and re.search(rf"(?<!\w){words}(?!\w)", text.replace("_", " "), re.IGNORECASE))


def disagrees(check: Check, text: str) -> bool:
    """Whether the rule's words count in the check's unit, and never come to the check's number."""
    unit = (check.definition.at_most or check.definition.at_least).rpartition(" ")[2]
    stated = [number for number, word in _amounts(text) if unit and len(word) > 3 and unit.startswith(word)]
    # "Under 80" may fairly be checked as 79 or as 80.
    return bool(stated) and all(abs(number - check.value) > 1 for number in stated)


def _states(text: str, value: object) -> bool:
    if isinstance(value, int):
        return value in _numbers(text)
    return isinstance(value, str) and value.casefold() in text.casefold()


def _numbers(text: str) -> list[int]:
    return [number for number, _ in _amounts(text)]


def _amounts(text: str) -> list[tuple[int, str]]:
    return [(int(number.replace(",", "")), word.lower()) for number, word in _AMOUNT.findall(text)]
