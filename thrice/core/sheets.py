"""CSV as spreadsheets save it and open it. No database here."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from thrice.core.errors import Invalid

DELIMITERS = ",;\t|"
_HEADER_WITHIN = 20
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]")


class Header(NamedTuple):
    delimiter: str
    line: int
    # For each cell, the column that it names, or "".
    names: list[str]

    def fitted(self, cells: list[str]) -> list[str] | None:
        """A record with one cell for each column, or None if it has text beyond the last column."""
        if len(self.names) == 1:
            # With one column, a separator is part of the text.
            return [self.delimiter.join(cells)]
        if any(map(str.strip, cells[len(self.names) :])):
            return None
        return (cells + [""] * len(self.names))[: len(self.names)]


def find_header(text: str, name: Callable[[list[str]], list[str]], *required: str) -> Header | None:
    """The row in which `name` finds one of the required columns. Titles and notes above it are passed over.

    The header also settles the delimiter. `csv.Sniffer` goes by how regular the rows are, and so is
    often misled by cells of prose.
    """
    rows = (
        Header(delimiter, line, name(cells))
        for delimiter in DELIMITERS
        for line, cells in _first_records(text, delimiter)
    )
    # A title such as "Tasks" also reads as a header, so the row that names the most columns wins.
    return max(
        (row for row in rows if set(required) & set(row.names)),
        key=lambda row: (sum(map(bool, row.names)), len(row.names) > 1, -row.line, len(row.names)),
        default=None,
    )


def columns(cells: Sequence[str], spellings: Mapping[str, Sequence[str]]) -> list[str]:
    """Each cell's column, or "". Of two cells that could be one column, the earlier spelling is."""
    written = [" ".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]
    names = [""] * len(cells)
    for name, known in spellings.items():
        if spelling := next((each for each in known if each in written), ""):
            names[written.index(spelling)] = name
    return names


def records(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """Every record that is not blank, with the line that it starts on."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    found: list[tuple[int, list[str]]] = []
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                found.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise Invalid(f"Line {line} cannot be read as CSV: {error}. Check its quotes.", "file") from error
    return found


def write(rows: Iterable[Sequence[str]]) -> str:
    """A cell that a spreadsheet would run as a formula gets an apostrophe in front."""
    out = io.StringIO()
    csv.writer(out).writerows([f"'{cell}" if _FORMULA.match(cell) else cell for cell in row] for row in rows)
    return out.getvalue()


def unguarded(cell: str) -> str:
    """The cell as it was before `write`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _first_records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader, line = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter), 1
    with suppress(csv.Error):
        for cells in islice(reader, _HEADER_WITHIN):
            yield line, cells
            line = reader.line_num + 1
