"""Reads the sheets of an .xlsx file, and refuses other spreadsheets by name. No database here."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time
from typing import Any
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

from thrice.core.errors import Invalid, Refusal, TooLarge

MOST_MB = 16
MOST_CELLS = 500_000
# openpyxl holds one row or shared text at a time, and all the rest at once, at up to 1 KB for each element.
_MOST_HELD = 200_000
_ONE_AT_A_TIME, _NEVER_READ = ("row", "si"), ("xl/calcChain", "xl/pivotCache/", "xl/externalLinks/")
_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SAVE = "Save it as .xlsx or CSV"
_TOO_LARGE = f"An .xlsx file may unpack to {MOST_MB} MB at most. Save the sheet as CSV."
# By a file in the archive.
_OTHERS = {
    "xl/workbook.bin": f"This is an Excel binary workbook (.xlsb). {_SAVE}, with File → Save As.",
    "content.xml": f"This is an OpenDocument file, such as .ods. {_SAVE}, with File → Save As.",
    "Index/Document.iwa": f"This is an Apple file, such as .numbers. {_SAVE}, with File → Export To.",
    "Index.zip": f"This is an Apple file, such as .numbers. {_SAVE}, with File → Export To.",
    "word/document.xml": "This is a Word document (.docx). Save it as plain text.",
}

Rows = list[list[str]]


def is_one(data: bytes) -> bool:
    """Whether it is packed as office programs pack their files."""
    return data.startswith((_ZIP, _COMPOUND_FILE))


def read(data: bytes) -> dict[str, Rows]:
    """The visible sheets that hold anything, by name. A formula gives the value that was saved with it."""
    _check(data)
    # It imports numpy, which a web server otherwise does without.
    import openpyxl

    try:
        _count_elements(data)
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            found: dict[str, Rows] = {}
            for title, row in _rows(book.worksheets):
                found.setdefault(title, []).append(row)
    except Refusal:
        raise
    except Exception as error:
        # openpyxl lets through whatever its parsers raise.
        raise Invalid(f"This Excel workbook (.xlsx) is damaged. {_SAVE} again.", "file") from error
    return {title: rows for title, rows in found.items() if any(map(any, rows))}


def _check(data: bytes) -> None:
    if data.startswith(_COMPOUND_FILE):
        raise Invalid(
            "This is an old Office file, such as Excel's .xls, or an .xlsx with a password. "
            f"{_SAVE} with no password, with File → Save As.",
            "file",
        )
    try:
        sizes = {each.filename: each.file_size for each in ZipFile(io.BytesIO(data)).infolist()}
    except (BadZipFile, ValueError, NotImplementedError):
        raise Invalid(f"This is a damaged .xlsx or zip file, not a text file. {_SAVE}.", "file") from None
    if "xl/workbook.xml" not in sizes:
        other = "This is a zip archive, not a text file or an .xlsx workbook. Unpack it."
        raise Invalid(next((said for name, said in _OTHERS.items() if name in sizes), other), "file")
    if sum(sizes.values()) > MOST_MB * 2**20:
        raise TooLarge(_TOO_LARGE, "file")


def _count_elements(data: bytes) -> None:
    """Five bytes of XML can be an element, so the size alone does not bound the memory."""
    held = passed = 0
    held_before: list[int] = []

    def start(name: str, _: object) -> None:
        nonlocal held
        if name.rpartition(":")[2] in _ONE_AT_A_TIME:
            held_before.append(held)
        if (held := held + 1) > _MOST_HELD:
            said = (
                f"An .xlsx file may have {_MOST_HELD:,} XML elements at most in its styles and any one row."
            )
            raise TooLarge(f"{said} Save the sheet as CSV.", "file")

    def end(name: str) -> None:
        nonlocal held, passed
        if name.rpartition(":")[2] in _ONE_AT_A_TIME:
            held, passed = held_before.pop(), passed + 1
            if passed > 2 * MOST_CELLS:
                raise _too_many_cells()

    with ZipFile(io.BytesIO(data)) as archive:
        for name in (name for name in archive.namelist() if not name.startswith(_NEVER_READ)):
            parser = expat.ParserCreate()
            parser.StartElementHandler, parser.EndElementHandler = start, end
            # An image is no XML.
            with archive.open(name) as part, suppress(expat.ExpatError):
                parser.ParseFile(part)


def _rows(sheets: list[Any]) -> Iterator[tuple[str, list[str]]]:
    cells = characters = 0
    for sheet in (sheet for sheet in sheets if sheet.sheet_state == "visible"):
        # Some programs state a wrong size, which would cut the sheet short.
        sheet.reset_dimensions()
        for row in sheet.iter_rows():
            if (cells := cells + max(len(row), 1)) > MOST_CELLS:
                raise _too_many_cells()
            texts = [_text(cell.value, cell.number_format or "") for cell in row]
            # A text that many cells share is packed only once.
            if (characters := characters + sum(map(len, texts))) > MOST_MB * 2**20:
                raise TooLarge(_TOO_LARGE, "file")
            yield sheet.title, texts


def _too_many_cells() -> TooLarge:
    return TooLarge(f"An .xlsx file may have {MOST_CELLS:,} cells at most. Save the sheet as CSV.", "file")


def _text(value: Any, number_format: str) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, bool):
        return str(value).upper()
    # 2.5% is stored as 0.025, and saved to CSV as it is shown.
    if isinstance(value, int | float) and "%" in re.sub(r'"[^"]*"|\\.', "", number_format):
        return f"{value * 100:.15g}%"
    return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)
