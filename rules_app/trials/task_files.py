"""Reads tasks from a CSV file, as spreadsheets save it. No database here."""

from dataclasses import dataclass

from thrice.core import sheets
from thrice.core.errors import Invalid
from thrice.core.text import decode, storable

_COLUMNS = {
    "task": ("task", "tasks", "prompt", "input", "question"),
    "expected": ("expected", "expected answer", "expected output", "answer"),
    "tags": ("tags", "tag"),
    "task_key": ("task key", "key", "task id", "id"),
}


@dataclass(frozen=True)
class Row:
    line: int
    task: str = ""
    expected: str = ""
    tags: str = ""
    task_key: str = ""


def read(data: bytes) -> tuple[list[Row], list[str]]:
    """The rows under the header, and what was wrong with any that were left out."""
    text = storable(decode(data))
    header = sheets.find_header(text, lambda cells: sheets.columns(cells, _COLUMNS), "task")
    if header is None:
        raise Invalid(
            "The file needs a header row with a column named task. It may also have expected, tags and key.",
            "file",
        )
    rows, problems = [], []
    for line, record in sheets.records(text, header.delimiter):
        if line <= header.line:
            continue
        if (cells := header.fitted(record)) is None:
            advice = f"Put a task that holds “{header.delimiter}” in quotes."
            problems.append(f"Line {line} has more cells than the header. {advice}")
            continue
        row = Row(
            line, **{name: cell.strip() for name, cell in zip(header.names, cells, strict=True) if name}
        )
        if row.task:
            rows.append(row)
        else:
            problems.append(f"Line {line} has no task.")
    return rows, problems
