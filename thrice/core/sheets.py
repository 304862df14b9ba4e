"""Tables as spreadsheets save them and open them, and as they are pasted from a chat. No database here."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from thrice.core import limits, workbooks
from thrice.core.errors import Invalid, TooLarge
from thrice.core.text import decode, encoding_warnings, shorten, storable

DELIMITERS = ",;\t|"
_HEADER_WITHIN = 20
_MOST_CELLS, _MOST_ROWS, _MOST_SEPARATORS = 2_500_000, 100_000, 20_000
_TOO_MANY_CELLS = f"A table may have {_MOST_CELLS:,} cells at most, counting the empty ones."
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_TOO_WIDE = "More cells than the header has"
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]")
_FENCE = re.compile(r"(?:`{3,}|~{3,}) ?[\w+-]*")
_FENCE_ENDS_A_ROW = re.compile(r"(?<=[^`\r\n])```\Z")
_RULE = re.compile(r":?-{3,}:?|:-+:?|-+:")
_TOTAL = re.compile(
    r"(?:grand |sub)?(?:total[esi]?|totaal|sum|summe|somme|suma|gesamt(?:ergebnis)?"
    r"|итого|合計|合计|総計|합계):?",
    re.I,
)
# What is no text file of rows, although a line of it may read as a header.
_MARKUP = {
    "JSON": re.compile(r'\s*(?:`{3,}\w*\s+)?(?:\[\s*)?\{\s*"'),
    "HTML or XML, as some programs save under the name .xls": re.compile(
        r"\s*<(?:\?xml|!doctype|html|table)", re.I
    ),
}
# By default a cell may not be longer than an agent's output can be.
csv.field_size_limit(limits.STEP)

Record = tuple[int, list[str]]


class LeftOut(NamedTuple):
    line: int
    text: str
    reason: str

    def __str__(self) -> str:
        """To follow its subject, such as "Line 3"."""
        if self.reason.startswith(_TOO_WIDE):
            return f"has more cells than the header{self.reason.removeprefix(_TOO_WIDE)}."
        return f"is {self.reason[0].lower()}{self.reason[1:]}: “{shorten(self.text, 60)}”."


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


def text_of(data: bytes, has_header: Callable[[str], object]) -> tuple[str, list[str]]:
    """A file's text, and warnings about it. A workbook gives its first sheet that has the header, as CSV."""
    if not workbooks.is_one(data):
        return storable(decode(data)), encoding_warnings(data)
    texts = {title: storable(_joined(rows)) for title, rows in workbooks.read(data).items()}
    if not texts:
        raise Invalid("This Excel workbook (.xlsx) is empty.", "file")
    chosen = next((title for title, text in texts.items() if has_header(text)), next(iter(texts)))
    others = shorten(", ".join(f"“{title}”" for title in texts if title != chosen), 200)
    return texts[chosen], [f"Only the sheet “{chosen}” was read, and not {others}."] if others else []


def refuse_markup(text: str) -> None:
    for name, start in _MARKUP.items():
        if start.match(text):
            raise Invalid(f"This is {name}. Save it as CSV or .xlsx, with a header row.", "file")


def is_fence(line: str) -> bool:
    """Whether the line opens or closes a block of code in Markdown."""
    return bool(_FENCE.fullmatch(line.strip()))


def _is_fence_row(cells: list[str]) -> bool:
    return is_fence(",".join(filter(str.strip, cells)))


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


def likely_header(text: str) -> Header | None:
    """For a table with titles of its own: its first row of several cells, split as most rows are."""
    found = []
    for delimiter in DELIMITERS:
        rows = [(line, cells) for line, cells in _first_records(text, delimiter) if sum(map(bool, cells)) > 1]
        if rows:
            line, cells = rows[0]
            fitting = sum(len(others) == len(cells) for _, others in rows)
            found.append(((fitting, -line, len(cells)), Header(delimiter, line, [""] * len(cells))))
    return max(found)[1] if found else None


def records_to(text: str, header: Header) -> list[Record]:
    """The header's own record, after those above it that say anything."""
    found = (each for each in _first_records(text, header.delimiter) if each[0] <= header.line)
    return [(line, cells) for line, cells in found if "".join(cells).strip() and not _is_fence_row(cells)]


def columns(cells: Sequence[str], spellings: Mapping[str, Sequence[str]]) -> list[str]:
    """Each cell's column, or "". Of two cells that could be one column, the earlier spelling is."""
    written = [" ".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]
    names = [""] * len(cells)
    for name, known in spellings.items():
        if spelling := next((each for each in known if each in written), ""):
            names[written.index(spelling)] = name
    return names


def records(text: str, delimiter: str) -> list[Record]:
    """Every record that is neither blank nor a Markdown fence, with the line that it starts on."""
    return [(line, cells) for line, cells in _records(text, delimiter) if not _is_fence_row(cells)]


def body(text: str, header: Header) -> tuple[list[Record], list[LeftOut]]:
    """The rows under the header, with one cell for each column, and the lines there that are no rows.

    Fences, the rule under a Markdown table's header and the header again say nothing, so they are neither.
    """
    found = _records(text, header.delimiter)
    if len(found) * len(header.names) > _MOST_CELLS:
        raise TooLarge(_TOO_MANY_CELLS, "file")
    fences = [line for line, cells in found if _is_fence_row(cells)]
    titles = dict(found).get(header.line)
    # A table with no header row starts after the fence that opens it.
    opened = not header.line and fences and (len(fences) % 2 == 0 or fences[0] == found[0][0])
    inside = not opened
    rows, left_out = [], []
    for line, record in (each for each in found if each[0] > header.line):
        whole, cells = header.delimiter.join(record), header.fitted(record)
        filled = [cell.strip() for cell in record if cell.strip()]
        if _is_fence_row(record):
            inside = not inside
        elif record == titles or all(map(_RULE.fullmatch, filled)):
            continue
        elif not inside:
            left_out.append(LeftOut(line, whole, "Outside the Markdown fence"))
        elif _is_total(record, header):
            left_out.append(LeftOut(line, whole, "A row of totals"))
        elif cells is None:
            reason = f"{_TOO_WIDE}. Put text that holds “{header.delimiter}” in quotes"
            left_out.append(LeftOut(line, whole, reason))
        else:
            rows.append((line, cells))
    return rows, left_out


def _is_total(cells: list[str], header: Header) -> bool:
    """A word such as "Total", and then only amounts. In a column of metrics, it is a metric's name."""
    at, first = next((at, cell.strip()) for at, cell in enumerate(cells) if cell.strip())
    rest = " ".join(cells[at + 1 :]).strip()
    named = header.names[at : at + 1] == ["metric"] and all(map(str.strip, cells[: len(header.names)]))
    return bool(_TOTAL.fullmatch(first) and rest and not named and not re.search(r"[^\W\d]{4}", rest))


def write(rows: Iterable[Sequence[str]]) -> str:
    """A cell that a spreadsheet would run as a formula gets an apostrophe in front."""
    return _joined([f"'{cell}" if _FORMULA.match(cell) else cell for cell in row] for row in rows)


def unguarded(cell: str) -> str:
    """The cell as it was before `write`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _joined(rows: Iterable[Sequence[str]]) -> str:
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    return out.getvalue()


def _records(text: str, delimiter: str) -> list[Record]:
    # A chat may close its one fence on the last row's own line.
    if text.count("```") == 2 and any(is_fence(line[0]) for line in _LINE.finditer(text)):
        text = _FENCE_ENDS_A_ROW.sub("\n```", text.rstrip())
    found: list[Record] = []
    count = 0
    for line, cells in _rows(text, delimiter, strict=True):
        if "".join(cells).strip():
            found.append((line, cells))
            if (count := count + len(cells)) > _MOST_CELLS:
                raise TooLarge(_TOO_MANY_CELLS, "file")
            if len(found) > _MOST_ROWS:
                raise TooLarge(f"A table may have {_MOST_ROWS:,} rows at most. Split it.", "file")
    return found


def _first_records(text: str, delimiter: str) -> Iterator[Record]:
    with suppress(Invalid):
        yield from islice(_rows(text, delimiter, strict=False), _HEADER_WITHIN)


def _rows(text: str, delimiter: str, *, strict: bool) -> Iterator[Record]:
    """A row is measured before it is parsed, since its cells take many times the space of its text."""
    start, separators = 1, 0

    def lines() -> Iterator[str]:
        nonlocal separators
        for line in _LINE.finditer(text):
            if (separators := separators + text.count(delimiter, *line.span())) > _MOST_SEPARATORS:
                said = f"A row may have {_MOST_SEPARATORS:,} separators at most, and line {start} has more."
                raise TooLarge(said, "file")
            yield line[0]

    reader = csv.reader(lines(), delimiter=delimiter, strict=strict)
    try:
        for cells in reader:
            yield start, cells
            start, separators = reader.line_num + 1, 0
    except csv.Error as error:
        raise Invalid(f"Line {start} cannot be read as CSV: {error}. Check its quotes.", "file") from error
