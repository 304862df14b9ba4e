"""JSON as a tree that folds, with its keys in their order and its numbers as they were written."""

import json
import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from html import escape
from itertools import islice
from typing import Any

from django.utils.safestring import SafeString, mark_safe

from thrice.core.errors import Invalid
from thrice.core.text import count_values, shorten

Path = tuple[str | int, ...]
LONGEST_PARSED = 2_000_000
# What one tree shows at most. The rest is counted where it is left out.
_MOST_VALUES = 3000
_MOST_CHARACTERS = 100_000
_MOST_ITEMS = 200
_LONGEST_STRING = 20_000
_ONE_LINE = 76
# A part starts unfolded if it takes no more lines than this.
_FEW_LINES = 12
_FEW_ITEMS = 2
# What a browser would hide, or would let reorder the text around it, and what UTF-8 cannot hold.
_UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")
# The end of a file's path tells most.
_LONG_PATH = re.compile(r'^"/\S{15,}?(/\S{1,40}")$')
_ABSENT = object()


class Number(Decimal):
    """Equal to the same number however it is written, and shown as it was written."""

    def __init__(self, written: str) -> None:
        self.written = written


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("A tree would hide the first value of a key that is repeated.")
    return found


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_int=Number, parse_float=Number, parse_constant=Number, strict=False
)


def may_be_json(text: str) -> bool:
    return bool(re.match(r'\s*(?:\{\s*["}]|\[\s*[-\d"\[\]{tfn])', text))


def parse(text: str) -> dict[str, Any] | list[Any] | None:
    """The object or list that the text is, or None if it is best shown as text."""
    if len(text) > LONGEST_PARSED or not may_be_json(text):
        return None
    try:
        count_values(value := _DECODER.decode(text))
    except (ValueError, ArithmeticError, RecursionError, Invalid):
        return None
    return value  # type: ignore[no-any-return]


def indented(text: str) -> str:
    """For editing. Any text that is not an object or a list comes back as it is."""

    def write(value: Any, margin: str) -> str:
        if not (value and isinstance(value, dict | list)):
            return _written(value)
        inner, named = f"{margin}  ", isinstance(value, dict)
        lines = (f"{_written(key)}: " * named + write(item, inner) for key, item in _items(value))
        return f"{'[{'[named]}{inner}{f',{inner}'.join(lines)}{margin}{']}'[named]}"

    return text if (value := parse(text)) is None else write(value, "\n")


def differences(one: Any, other: Any, path: Path = ()) -> Iterator[Path]:
    """The innermost places at which two values differ, with those that only one of them has."""
    if type(one) is type(other) and isinstance(one, dict | list):
        mine, theirs = dict(_items(one)), dict(_items(other))
        for key in mine | theirs:
            yield from differences(mine.get(key, _ABSENT), theirs.get(key, _ABSENT), (*path, key))
    elif type(one) is not type(other) or (one != other and repr(one) != repr(other)):
        yield path


def glance(value: Any, length: int) -> str:
    """The start of an object or a list on one line, without its outer brackets."""
    if isinstance(value, dict):
        # A switch says least about what a call did.
        value = dict(sorted(islice(value.items(), length), key=lambda pair: isinstance(pair[1], bool)))
    said = ""
    for piece in _pieces(value, length):
        if len(said := said + _LONG_PATH.sub(r'"…\1', piece)) > length:
            break
    return shorten(said, length)


def render(value: dict[str, Any] | list[Any], picked: Collection[Path] = ()) -> SafeString:
    """The values at the `picked` paths are marked, and unfolded."""
    rows = _Tree(picked).rows(value, ()) if value else _written(value)
    if isinstance(value, list) and len(value) > _FEW_LINES:
        rows = f'<div class="muted">{len(value):,} items</div>{rows}'
    return mark_safe(f'<div class="tree" dir="ltr">{rows}</div>')


class _Tree:
    def __init__(self, picked: Collection[Path]) -> None:
        self.picked = set(picked)
        self.above = {path[:depth] for path in picked for depth in range(len(path))}
        self.values, self.characters = _MOST_VALUES, _MOST_CHARACTERS

    def rows(self, value: Any, path: Path) -> str:
        rows = []
        for key, item in islice(_items(value), _MOST_ITEMS):
            # The outermost rows are always shown, so that one huge part does not hide those after it.
            if path and min(self.values, self.characters) <= 0:
                break
            rows.append(self._row(key, item, (*path, key), among=len(value)))
        if left := len(value) - len(rows):
            rows.append(f'<div class="muted">and {left:,} more, in the source</div>')
        return "".join(rows)

    def _row(self, key: str | int, value: Any, path: Path, *, among: int) -> str:
        self.values -= 1
        name = self._text(key, _ONE_LINE * 2) if isinstance(key, str) else key
        label = f'<span class="key">{name}:</span> '
        if not isinstance(value, dict | list) or _fits_a_line(value):
            return f"<div>{label}{self._inline(value, path)}</div>"
        # A list of records reads best with a line for each.
        short = (isinstance(key, str) or among <= _FEW_ITEMS) and _is_short(value)
        unfolded = among == 1 or short or path in self.above or path in self.picked
        size = f"{len(value):,} {'key' if isinstance(value, dict) else 'item'}{'s' * (len(value) > 1)}"
        if path in self.picked:
            size = f"<mark>{size}</mark>"
        start = escape(glance(value, _ONE_LINE * 2))
        summary = f'<summary>{label}{size} <span class="glance">{start}</span></summary>'
        return f"<details{' open' * unfolded}>{summary}<div>{self.rows(value, path)}</div></details>"

    def _inline(self, value: Any, path: Path) -> str:
        if isinstance(value, dict | list):
            self.values -= len(value)
            named = isinstance(value, dict)
            items = [
                f'<span class="pair"><span class="key">{self._text(key, _ONE_LINE)}:</span> '
                f"{self._inline(item, (*path, key))}</span>"
                if named
                else self._inline(item, (*path, key))
                for key, item in _items(value)
            ]
            html = f"{'[{'[named]}{', '.join(items)}{']}'[named]}"
        elif not isinstance(value, str):
            html = f'<span class="literal">{self._text(_written(value), _LONGEST_STRING)}</span>'
        elif "\n" in value:
            html = f'<span class="string block">{self._text(value, _LONGEST_STRING)}</span>'
        else:
            html = f'<span class="string">"<bdi>{self._text(value, _LONGEST_STRING)}</bdi>"</span>'
        return f"<mark>{html}</mark>" if path in self.picked else html

    def _text(self, text: str, most: int) -> str:
        shown = text[: max(_ONE_LINE, min(most, self.characters))]
        self.characters -= len(shown)
        left = len(text) - len(shown)
        rest = f'<span class="muted">… and {left:,} more characters, in the source</span>' if left else ""
        return escape(_visible(shown), quote=False) + rest


def _items(value: dict[str, Any] | list[Any]) -> Iterator[tuple[Any, Any]]:
    return iter(value.items()) if isinstance(value, dict) else enumerate(value)


def _visible(text: str) -> str:
    return _UNSEEN.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _written(value: Any) -> str:
    return value.written if isinstance(value, Number) else _visible(json.dumps(value, ensure_ascii=False))


def _pieces(value: Any, length: int) -> Iterator[str]:
    for index, (key, item) in enumerate(_items(value)):
        yield ", " * bool(index) + (f"{_visible(key[:length])}: " if isinstance(key, str) else "")
        if isinstance(item, dict | list):
            yield "[{"[isinstance(item, dict)]
            yield from _pieces(item, length)
            yield "]}"[isinstance(item, dict)]
        else:
            yield f'"{_visible(item[:length])}"' if isinstance(item, str) else _written(item)


def _fits_a_line(value: dict[str, Any] | list[Any]) -> bool:
    simple = len(value) < _ONE_LINE and not any(
        (item and isinstance(item, dict | list)) or (isinstance(item, str) and "\n" in item)
        for _, item in _items(value)
    )
    return simple and sum(map(len, _pieces(value, _ONE_LINE))) <= _ONE_LINE


def _is_short(value: dict[str, Any] | list[Any]) -> bool:
    lines, waiting = 0, [value]
    while waiting and (lines := lines + len(part := waiting.pop())) <= _FEW_LINES:
        waiting += [
            item for _, item in _items(part) if isinstance(item, dict | list) and not _fits_a_line(item)
        ]
    return lines <= _FEW_LINES
