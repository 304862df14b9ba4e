"""Whether a check still agrees with its rule once the rule is put in other words."""

import re
from dataclasses import replace

from rules_app.checks.kinds import Check
from rules_app.checks.suggestions import suggest
from rules_app.checks.wordings.names import Tools
from rules_app.language.pairs import judge

# A whole number, and the word after it.
_AMOUNT = re.compile(r"(?<![\d.,])(\d{1,3}(?:,\d{3}){1,3}|\d{1,12})(?![.,]?\d)[\s-]*(\w*)")
_LITERAL = re.compile(r'"([^"]+)"|\b(\d{1,12})\b')
_READ_FROM_WORDS = ("value", "tools", "argument", "when")


def after_rewording(check: Check, old: str, new: str, tools: Tools | None = None) -> Check | None:
    """The check itself if it still stands, or else with the value that the new words give it.

    None if the new words go against it, and no value can be read from them.
    """
    if old.strip() == new.strip():
        return check
    was, now = suggest(old, tools=tools), suggest(new, tools=tools)
    if was and now and was.kind == now.kind == check.kind and was.value == check.value:
        changed = (name for name in _READ_FROM_WORDS if getattr(was, name) != getattr(now, name))
        return replace(check, **{name: getattr(now, name) for name in changed})
    if now and now.kind != check.kind and now.value == check.value:
        return None
    parts = list(check.value) if isinstance(check.value, list) else [check.value]
    # A condition's numbers and texts are what its rule may have stated.
    parts += [text or int(number) for each in check.conditions for text, number in _LITERAL.findall(each)]
    gone = [part for part in parts if _states(old, part) and not _states(new, part)]
    if not gone:
        return None if judge(old, new).conflict else check
    if now and now.kind == check.kind and gone == [check.value]:
        return replace(check, value=now.value)
    # With nothing else changed, the new number has taken the old one's place.
    if gone == [check.value] and _AMOUNT.sub(r"\2", old).split() == _AMOUNT.sub(r"\2", new).split():
        match [number for number in _numbers(new) if number not in _numbers(old)]:
            case [number]:
                return replace(check, value=number)
    return None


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
