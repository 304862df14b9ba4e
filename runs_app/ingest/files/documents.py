"""Splits JSON or JSON Lines into records, keeping the good ones on either side of a bad one."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from runs_app.ingest.files.scanner import CROWDED, Scanner, is_crowded
from thrice.core.errors import Invalid, Refusal, TooLarge
from thrice.core.text import TOO_DEEP

MOST_BAD_IN_A_ROW = 100_000
_SCALARS = (str, int, float, type(None))
_UNREADABLE = (ValueError, RecursionError, Refusal)
# What may stand between records: space, commas, the BOMs of joined files and DOS's end-of-file mark.
_NOT_FILLER = re.compile(r"[^\s,\ufeff\x1a]")
# Comment lines and a Markdown fence, which people leave around JSON that they pasted.
_PREAMBLE = re.compile(r"(?:\s*+(?:```|//|#)[^\n]*\n)*+")
_OPENING_LINE = re.compile(r"^[ \t]*[{\[]", re.MULTILINE)
# Placing an error in a list means counting lines from the top, so a hopeless file is given up on.
_BROKEN_IN_A_LIST = 100
# JSON Lines of arrays: one line closes an array and the next opens another, with no comma between.
_SECOND_ARRAY = re.compile(r"\][ \t\r]*\n\s*\[")


@dataclass(frozen=True)
class Entry:
    where: str
    value: Any
    # The length of its text.
    size: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Problem:
    where: str
    message: str

    def __str__(self) -> str:
        return f"{self.where}: {self.message}"


class NoLog(Problem):
    """A file that is sound, but in no format that holds runs."""


class NoMessages(NoLog):
    """A session's file with nothing but its side notes."""


def entries(name: str, text: str) -> Iterator[Entry | Problem]:
    """The items of a file that is one array; otherwise each of its top-level values."""
    text = _bare(text if "\n" in text else text.replace("\r", "\n"))
    start = _skip(text, 0)
    if text.startswith("[", start) and not _SECOND_ARRAY.search(text):
        return _array(name, text, start + 1)
    try:
        scanner = Scanner(text)
        value, end = scanner.value(at := scanner.skip(0))
        if scanner.skip(end) == len(text):
            return iter([_entry(name, scanner, value, at, end)])
    except _UNREADABLE as error:
        # With no later line to keep, it would only be gone through again.
        if isinstance(error, TooLarge) and text.find("\n", start, -1) < 0:
            return iter([Problem(name, error.message)])
    if start < len(text) and not text.startswith(("{", "["), start):
        found = islice(_sequence(name, text), MOST_BAD_IN_A_ROW)
        if not any(isinstance(item, Entry) and not isinstance(item.value, _SCALARS) for item in found):
            return iter(
                [Problem(name, "This is not JSON or JSON Lines. If it is compressed, unpack it first.")]
            )
    return _sequence(name, text)


def plain(listed: Iterable[Entry | Problem]) -> Iterator[Entry | Problem]:
    """For readers that need a record whole."""
    for entry in listed:
        yield Problem(entry.where, CROWDED) if isinstance(entry, Entry) and is_crowded(entry.value) else entry


def _bare(text: str) -> str:
    """The text without its preamble and closing fence, and with its line numbers unchanged."""
    preamble = _PREAMBLE.match(text)
    if not (preamble and preamble[0]):
        return text
    return "\n" * preamble[0].count("\n") + text[preamble.end() :].rstrip().removesuffix("```")


def _array(name: str, text: str, at: int) -> Iterator[Entry | Problem]:
    scanner, number, broken = Scanner(text), 0, 0
    while not text.startswith("]", at := _skip(text, at)):
        number += 1
        where = f"{name}, record {number}"
        if at == len(text):
            yield Problem(where, "The file is cut short: it ends before its list does.")
            return
        try:
            value, end = scanner.value(at)
        except _UNREADABLE as error:
            broken += 1
            following = _next_in_line(text, at) if broken < _BROKEN_IN_A_LIST else None
            if following is None:
                yield Problem(where, f"{_reason(error)} The rest of the file cannot be read.")
                return
            yield Problem(where, _reason(error))
            at = following
        else:
            yield _entry(where, scanner, value, at, end)
            at = end
    if _skip(text, at + 1) < len(text):
        yield Problem(name, "There is text after the end of the list, which was not read.")


def _next_in_line(text: str, at: int) -> int | None:
    """Where the next item of a list begins, if the layout shows it: on a line with the same indent."""
    indent = text[text.rfind("\n", 0, at) + 1 : at]
    nested_look_the_same = not indent and text.startswith(("\n", "\r"), at + 1)
    if indent.strip() or nested_look_the_same:
        return None
    found = re.compile(rf"\n{indent}[{{\[]").search(text, at)
    return found.start() if found else None


def _sequence(name: str, text: str) -> Iterator[Entry | Problem]:
    first_line = 1
    for piece in _pieces(text):
        scanner, at, line, counted = Scanner(piece), 0, first_line, 0
        while (at := _skip(piece, at)) < len(piece):
            line, counted = line + piece.count("\n", counted, at), at
            where = f"{name}, line {line}"
            try:
                value, end = scanner.value(at)
            except _UNREADABLE as error:
                yield Problem(where, _reason(error, first_line - 1))
                break
            yield _entry(where, scanner, value, at, end)
            at = end
        first_line += piece.count("\n") + 1


def _pieces(text: str) -> Iterator[str]:
    """Cuts before each line that starts a value, which keeps a broken line from swallowing the next."""
    first = _OPENING_LINE.search(text)
    indent = len(first[0]) - 1 if first else 0
    start = 0
    for cut in re.finditer(rf"\n(?=\ufeff?[ \t]{{0,{indent}}}[{{\[])", text):
        yield text[start : cut.start()]
        start = cut.end()
    yield text[start:]


def _entry(where: str, scanner: Scanner, value: Any, start: int, end: int) -> Entry | Problem:
    try:
        return Entry(where, scanner.storable(value, start, end), end - start)
    except Invalid as error:
        return Problem(where, error.message)


def _skip(text: str, at: int) -> int:
    found = _NOT_FILLER.search(text, at)
    return found.start() if found else len(text)


def _reason(error: Exception, lines_before: int = 0) -> str:
    if isinstance(error, Refusal):
        return error.message
    if isinstance(error, json.JSONDecodeError):
        said = error.msg.removesuffix(" at").removesuffix(" starting")
        return f"Not valid JSON at line {error.lineno + lines_before}, column {error.colno}: {said}."
    return TOO_DEEP if isinstance(error, RecursionError) else f"Not valid JSON: {error}."
