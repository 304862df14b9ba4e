"""Rules about a text that hold in one case: "280 characters when the channel is X"."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from rules_app.checks.clauses import Compare, Field, Group, to_cel
from rules_app.checks.wordings.demands import VALUE
from rules_app.checks.wordings.names import Tools, among, words

_CASE = rf"(?:when|if) (?:the )?`?(?P<field>\w+)`? (?:is|=|==) {VALUE}"
_PLACE = rf"(?:when posting (?:on|to)|on|for) {VALUE}"
_WORDINGS = [rf"(?P<rest>.+?),? {_CASE}", rf"{_CASE}, (?P<rest>.+)"]
_WORDINGS += [rf"(?P<rest>.+?) {_PLACE}", rf"{_PLACE}, (?P<rest>.+)"]
# The argument that holds what is sent has one of these names.
_CONTENT = ("text", "body", "content", "message", "post", "caption", "comment")
# Where no tool has it, such a word may be a tag. "When the customer is angry" is neither.
_PLACES = ("channel", "platform", "network", "tag")


class Case(NamedTuple):
    # Empty for "on LinkedIn", which names only the value.
    field: str
    value: str


def qualified(demand: str) -> Iterator[tuple[str, Case]]:
    """Each way to read it as a case and the rest."""
    for wording in _WORDINGS:
        found = re.fullmatch(wording, demand, re.IGNORECASE)
        if found and not re.search(r"(?i)\b(?:not?|or|and|unless|except|but)\b", found["value"]):
            yield found["rest"], Case(found.groupdict().get("field", ""), found["value"])


def where(case: Case, tools: Tools) -> dict[str, Any] | None:
    """The `tools`, `argument` and `when` that hold a check of a text to that case."""
    found: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for name, tool in tools.items():
        texts = {each: shape for each, shape in tool.arguments.fields.items() if shape.type == "string"}
        content = [each for each in texts if each in _CONTENT]
        for field, shape in texts.items():
            spelt = among(case.value, shape.common)
            if len(content) == 1 and (words(case.field) == words(field) if case.field else spelt):
                found[field, content[0], spelt].append(name)
    if not found and case.field.lower() in _PLACES and " " not in case.value:
        tagged = Compare(Field(("tags",)), "includes", case.value.lower())
        sent = _is(case.field.lower(), case.value, "", optional=True)
        return {"when": to_cel(Group("any", (tagged, sent)))}
    if len(found) != 1:
        return None
    [((field, argument, spelt), named)] = found.items()
    if " " in case.value and not spelt:
        return None
    optional = any(tools[name].arguments.fields[field].optional for name in named)
    when = _is(field, case.value, spelt, optional=optional)
    return {"tools": named, "argument": argument, "when": to_cel(when)}


def _is(field: str, value: str, spelt: str, *, optional: bool) -> Compare:
    """Until calls have shown how the value is spelt, any usual case of it counts."""
    argument, if_missing = Field(("args", field)), False if optional else None
    if spelt:
        return Compare(argument, "is", spelt, if_missing=if_missing)
    spellings = dict.fromkeys([value, value.lower(), value.capitalize(), value.upper()])
    return Compare(argument, "one_of", tuple(spellings), if_missing=if_missing)
