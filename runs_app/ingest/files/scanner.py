"""Parses the JSON values in a long text without ever holding more than `MAX_VALUES` of them.

A value that has more comes as an `Outline` or a `LongList`, whose items are parsed one at a time.
"""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from thrice.core.errors import Invalid, TooLarge
from thrice.core.text import (
    MAX_NESTING,
    MAX_VALUES,
    TOO_DEEP,
    count_values,
    finite_decoder,
    made_storable,
    storable_json,
)

CROWDED = f"A record may hold {MAX_VALUES:,} JSON values at most."
_MOST_ITEMS = 2_000_000
_DECODER = finite_decoder(strict=False)
_SPACE = re.compile(r"[ \t\n\r]*")
# A number or a word that ends this close to the end of the window may have been cut by it.
_MARGIN = 16


class Outline(dict[str, Any]):
    """An object with a `LongList` somewhere in it."""


@dataclass(frozen=True)
class LongList:
    scanner: "Scanner"
    start: int

    def __iter__(self) -> Iterator[Any]:
        at = self.scanner.skip(self.start + 1)
        while not self.scanner.text.startswith("]", at):
            item, end = self.scanner.value(at)
            yield self.scanner.storable(item, at, end)
            at = self.scanner.following(end, "]")


def is_crowded(value: Any) -> bool:
    return isinstance(value, Outline | LongList)


def parts(value: Any, names: Collection[str]) -> Iterator[Any]:
    """Plain values of the same shape that share a crowded one's items out. Only these members are divided."""
    if isinstance(value, LongList):
        yield from ([part] for item in value for part in parts(item, names))
    elif isinstance(value, Outline):
        name, *others = (name for name, member in value.items() if is_crowded(member))
        if others or name not in names:
            raise TooLarge(CROWDED)
        yield from ({**value, name: part} for part in parts(value[name], names))
    else:
        yield value


class Scanner:
    """Whatever fits in a window of `MAX_VALUES` characters is left to the `json` module, which is quicker."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._window, self._offset = "", 0
        # By its start, each crowded value that has been gone through, and its end.
        self._crowded: dict[int, tuple[Any, int]] = {}
        self._items = 0

    def value(self, at: int) -> tuple[Any, int]:
        """The value that starts here, and its end."""
        return self._crowded.get(at) or self._small(at) or self._large(at, 0)[:2]

    def storable(self, value: Any, start: int, end: int) -> Any:
        if is_crowded(value):
            return value
        # A long value's text is not worth a second copy.
        return (
            storable_json(value) if end - start > MAX_VALUES else made_storable(value, self.text[start:end])
        )

    def skip(self, at: int) -> int:
        space = _SPACE.match(self.text, at)
        return space.end() if space else at

    def following(self, at: int, closing: str) -> int:
        """Where the next item or the closing bracket is, after an item that ends here."""
        if self.text.startswith(closing, at := self.skip(at)):
            return at
        if not self.text.startswith(",", at):
            raise json.JSONDecodeError("Expecting ',' delimiter", self.text, at)
        if self.text.startswith(closing, at := self.skip(at + 1)):
            raise json.JSONDecodeError("Expecting value", self.text, at)
        return at

    def _small(self, at: int) -> tuple[Any, int] | None:
        if len(self.text) - at <= MAX_VALUES or not self.text.startswith(("[", "{"), at):
            return _DECODER.raw_decode(self.text, at)
        if not 0 <= at - self._offset < len(self._window) // 2:
            self._window, self._offset = self.text[at : at + MAX_VALUES], at
        try:
            value, end = _DECODER.raw_decode(self._window, at - self._offset)
        except json.JSONDecodeError as error:
            if error.pos < len(self._window) - _MARGIN and not error.msg.startswith("Unterminated"):
                raise json.JSONDecodeError(error.msg, self.text, self._offset + error.pos) from None
            return None
        return value, self._offset + end

    def _large(self, start: int, depth: int) -> tuple[Any, int, int]:
        """A list or an object, its end, and how many values it has."""
        if depth > MAX_NESTING:
            raise Invalid(TOO_DEEP)
        closing = "]" if self.text.startswith("[", start) else "}"
        at, members, items, count, held = self.skip(start + 1), {}, [], 1, 0
        while not self.text.startswith(closing, at):
            self._items += 1
            if self._items > _MOST_ITEMS:
                raise TooLarge(
                    f"The long lists inside a file's records may have {_MOST_ITEMS:,} items at most."
                )
            name, at = self._name(at) if closing == "}" else ("", at)
            small = self._small(at)
            item, at, values = (*small, count_values(small[0])) if small else self._large(at, depth + 1)
            count, held = count + values, held + (1 if is_crowded(item) else values)
            if closing == "}" and held >= MAX_VALUES:
                raise TooLarge(CROWDED)
            if closing == "}":
                members[name] = item
            elif count <= MAX_VALUES:
                items.append(item)
            else:
                items.clear()
            at = self.following(at, closing)
        if count <= MAX_VALUES:
            return members if closing == "}" else items, at + 1, count
        value = self._outline(members) if closing == "}" else LongList(self, start)
        self._crowded[start] = value, at + 1
        return value, at + 1, count

    def _name(self, at: int) -> tuple[str, int]:
        """A member's name, and where its value starts."""
        if not self.text.startswith('"', at):
            raise json.JSONDecodeError("Expecting property name enclosed in double quotes", self.text, at)
        name, at = _DECODER.raw_decode(self.text, at)
        if not self.text.startswith(":", at := self.skip(at)):
            raise json.JSONDecodeError("Expecting ':' delimiter", self.text, at)
        return name, self.skip(at + 1)

    @staticmethod
    def _outline(members: dict[str, Any]) -> Any:
        """If a later member of the same name has replaced the crowded one, a plain object is left."""
        kept = {name: each if is_crowded(each) else storable_json(each) for name, each in members.items()}
        return Outline(kept) if any(map(is_crowded, kept.values())) else kept
