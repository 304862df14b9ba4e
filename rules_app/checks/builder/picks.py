"""A call’s values as buttons. Each starts a clause that the value would break. No database here."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from rules_app.checks.builder.choices import Choices, family, link_of
from rules_app.checks.builder.rows import EARLIER, Located
from rules_app.checks.clauses import Step
from rules_app.checks.clauses.nodes import Path
from rules_app.checks.clauses.wording import name
from rules_app.checks.clauses.writer import literal
from rules_app.shapes.inference import PREFIXED, Shape
from rules_app.shapes.links import Call, Link, names_a_record, values_at
from thrice.core.redaction import MASK
from thrice.core.text import shorten

_MOST_ITEMS = 4
_MOST_LINES = 30
_LONGEST_VALUE = 60


class Value(NamedTuple):
    label: str
    shown: str
    place: Located
    # As it would be typed, if it is short enough to be compared with.
    typed: str
    # The row that it starts, as JSON. Empty if its field is not known.
    row: str


class Line(NamedTuple):
    """The plain values of one object, or of a list of plain values."""

    label: str
    values: list[Value]
    left_out: int = 0


class Shown(NamedTuple):
    tool: str
    step: int | None
    # What ties it to the call that is checked, if anything does.
    link: Link | None
    lines: list[Line]


def of_call(call: Call, choices: Choices) -> Shown:
    lines = _Lines(choices.arguments, "", {"source": "args"})
    return Shown(call.tool, None, None, lines.of(call.args, ("args",), ""))


def of_earlier(
    earlier: Call, step: int | None, link: Link | None, arguments: dict[str, Any], choices: Choices
) -> Shown:
    """Where it holds many items and the call names one, only that one is shown."""
    row = {"source": EARLIER + earlier.tool, "link": link_of(earlier.tool, link) if link else ""}
    lines = _Lines(choices.of_tool(earlier.tool), earlier.tool, row)
    if link and link.item and (item := _named_item(earlier, link, arguments)) is not None:
        return Shown(earlier.tool, step, link, lines.of(item, ("earlier", *link.item), ""))
    given = {} if isinstance(earlier.result, dict | list) else earlier.args
    shown = lines.of(given, ("earlier", "args"), "") + lines.of(earlier.result, ("earlier", "result"), "")
    return Shown(earlier.tool, step, link, shown)


def skipped(choices: Choices, made: set[str]) -> list[tuple[str, str]]:
    """The tools that most calls come after, other than those `made`, each with the row that asks for it."""
    shapes = [choices.shapes[name] for name in choices.tools if name in choices.shapes]
    usual = (link for shape in shapes for link in shape.links if link.calls * 2 > shape.calls)
    tools = dict.fromkeys(link.tool for link in usual if names_a_record(link) and link.tool not in made)
    return [(tool, json.dumps({"source": "after", "subject": tool})) for tool in tools][:2]


def _named_item(earlier: Call, link: Link, arguments: dict[str, Any]) -> Any:
    wanted, at = values_at(arguments, link.argument), len(link.item or ()) - 1
    for holder in values_at(earlier._asdict(), link.source[:at]):
        if isinstance(holder, dict):
            return next((holder[key] for key in holder if key in wanted), None)
        return next((item for item in holder if values_at(item, link.source[at + 1 :]) == wanted), None)
    return None


class _Lines:
    def __init__(self, fields: dict[Located, Shape], tool: str, row: dict[str, str]) -> None:
        self.fields, self.tool, self.row = fields, tool, row

    def of(self, value: Any, path: Path, label: str) -> list[Line]:
        if not isinstance(value, dict | list):
            return [Line(label, [self._value("result", value, path)])]
        return [line for line, _ in zip(self._lines(value, path, label), range(_MOST_LINES), strict=False)]

    def _lines(self, value: Any, path: Path, label: str) -> Iterator[Line]:
        shape = self.fields.get(Located(path, self.tool))
        parts: list[tuple[str, Any, Path, str]]
        if isinstance(value, list):
            parts = [("", item, (*path, Step.EACH), f"{label}[{at}]") for at, item in enumerate(value)]
        elif shape and shape.keyed:
            parts = [(key, item, (*path, Step.VALUES), f"{label}[{key}]") for key, item in value.items()]
        else:
            parts = [
                (name(key), item, (*path, key), f"{label}.{key}".lstrip(".")) for key, item in value.items()
            ]
        most = _MOST_ITEMS if isinstance(value, list) or (shape and shape.keyed) else len(parts)
        plain = [self._value(key, item, at) for key, item, at, _ in parts[:most] if not _holds_more(item)]
        if plain:
            yield Line(label, plain, len(parts[most:]))
        for _, item, at, within in parts[:most]:
            if _holds_more(item):
                yield from self._lines(item, at, within)
        if parts[most:] and not plain:
            yield Line(label, [], len(parts[most:]))

    def _value(self, label: str, value: Any, path: Path) -> Value:
        place = Located(path, self.tool)
        text = (
            value
            if isinstance(value, str)
            else json.dumps(value)
            if isinstance(value, dict | list)
            else literal(value)
        )
        typed = text if len(text) <= _LONGEST_VALUE and text.isprintable() and MASK not in text else ""
        shape = self.fields.get(place)
        row = self.row | {"subject": str(place)} | _against(value, typed, shape) if shape else None
        return Value(label, shorten(text, 160) or "“”", place, typed, json.dumps(row) if row else "")


def _holds_more(value: Any) -> bool:
    return bool(value) and isinstance(value, dict | list)


def _against(value: Any, typed: str, shape: Shape) -> dict[str, str]:
    """A first guess at what was wrong with a value. One that is peculiar to this task is left to be typed."""
    if value is None:
        return {"comparison": "not_null"}
    if shape.is_time:
        return {"comparison": "newer"}
    if family(shape) == "number" or (shape.numeric and "." in typed):
        return {"comparison": "less", "value": typed}
    if prefixed := PREFIXED.fullmatch(typed):
        return {"comparison": "starts_not", "value": prefixed[1]}
    is_word = typed and " " not in typed and not shape.of_ids
    if family(shape) == "string" and not (typed in shape.common or is_word):
        return {"comparison": "lacks"}
    return {"comparison": "is_not", "value": typed}
