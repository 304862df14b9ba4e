"""The rows of a CSV file or a workbook, each as a record with the header's titles."""

import codecs
from collections.abc import Callable, Iterator
from pathlib import PurePath

from runs_app.ingest.files import columns
from runs_app.ingest.files.columns import Role
from runs_app.ingest.files.documents import Entry, Problem
from thrice.core import sheets
from thrice.core.errors import Invalid, TooLarge

SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_COLUMNS = 200


class Row(Entry):
    """A record that came from a sheet, and so is never a transcript."""


def are_in(name: str, data: bytes) -> bool:
    """By the file's name, or else by a first line that names an input and an output."""
    opening = data[:2000].replace(b"\0", b"").decode(errors="ignore").lstrip("\ufeff \t\r\n")
    if opening.startswith(("{", "[")):
        return False
    if PurePath(name).suffix.lower() in (*SUFFIXES, ".xls", ".ods"):
        return True
    header = _named_header(opening.partition("\n")[0])
    return bool(header and {Role.INPUT, Role.OUTPUT} <= set(header.names))


def entries(
    name: str, data: bytes, no_header: bool, warn: Callable[[str], None]
) -> Iterator[Entry | Problem]:
    text, warnings = sheets.text_of(data, _named_header)
    sheets.refuse_markup(text)
    for warning in warnings:
        warn(f"{name}: {warning}")
    if not (header := (not no_header and _named_header(text)) or sheets.likely_header(text)):
        raise Invalid("A table needs at least two columns, for the input and the output.")
    if len(header.names) > MAX_COLUMNS:
        raise TooLarge(f"A table of runs may have {MAX_COLUMNS} columns at most.")
    *above, (_, cells) = sheets.records_to(text, header)
    if no_header:
        header, cells = header._replace(line=0), [""] * len(cells)
    elif above:
        warn(f"{name}: Line {header.line} was read as the header, so the text above it was left out.")
    titles: list[str] = []
    for at, cell in enumerate(cells, 1):
        title = " ".join(sheets.unguarded(cell).split())
        titles.append(f"column {at}" if not title else f"{title} (column {at})" if title in titles else title)
    rows, left_out = sheets.body(text, header)
    del text
    for line, cells in rows:
        row = dict(zip(titles, (sheets.unguarded(cell.strip()) for cell in cells), strict=True))
        yield Row(f"{name}, line {line}", row, sum(map(len, cells)))
    yield from (Problem(f"{name}, line {each.line}", f"It {each}") for each in left_out)


def are_reviewed(head: list[Entry | Problem]) -> bool:
    """Whether it is a sheet with a label or a comment filled in, as people add to another tool's export."""
    listed = [entry.value for entry in head if isinstance(entry, Row)]
    titles = list(listed[0]) if listed else []
    roles = dict(zip(titles, columns.named(titles), strict=True))
    added = [title for title in titles if roles[title] in (Role.LABEL, Role.COMMENT)]
    return Role.INPUT in roles.values() and any(
        row[title][:1] not in "[{" for row in listed for title in added
    )


def whole_lines(start: bytes) -> bytes:
    """The start of a file, up to the last line's end that is outside quotes."""
    end, quotes = len(start), start.count(b'"')
    while (at := start.rfind(b"\n", 0, end)) > 0:
        quotes, end = quotes - start.count(b'"', at, end), at
        if quotes % 2 == 0:
            return start[: at + 1 + start.startswith(codecs.BOM_UTF16_LE)]
    return start


def _named_header(text: str) -> sheets.Header | None:
    """A row with just one usual title may be a row of data, or the sheet's own title."""
    header = sheets.find_header(text, columns.named, Role.INPUT, Role.OUTPUT)
    return header if header and sum(map(bool, header.names)) > 1 else None
