"""What a table's first rows would become, for a person to check before it is imported."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from runs_app.images import records as image_records
from runs_app.images.extraction import Extractor
from runs_app.ingest.files import labels
from runs_app.ingest.files.columns import Choices, Role
from runs_app.ingest.files.labels import Meaning
from runs_app.ingest.files.tables import Table
from runs_app.runs.blocks import as_text
from runs_app.runs.records import AttemptRecord, RunRecord
from runs_app.runs.scores import UNIT, Scale
from thrice.core.errors import Refusal
from thrice.core.redaction import mask_secrets
from thrice.core.text import shorten

MOST_LABELS = 30
_SAMPLES = 3
_MEANINGS = {True: Meaning.SUCCEEDED, False: Meaning.FAILED, None: Meaning.UNSCORED}


@dataclass(frozen=True)
class Column:
    name: str
    role: Role
    samples: list[str]
    chosen: bool


@dataclass(frozen=True)
class Label:
    label: str
    rows: int
    # None if nothing says what it means.
    meaning: Meaning | None
    chosen: bool


@dataclass(frozen=True)
class Preview:
    columns: list[Column]
    labels: list[Label]
    # Whether any label is a number that takes its meaning from a scale, and the scale that they were read on.
    has_numbers: bool
    scale: Scale | None
    # The first few rows as runs.
    runs: list[RunRecord]
    # How many rows were looked at, and whether there may be more.
    rows: int
    is_partial: bool


def of(table: Table, choices: Choices, scale: Scale | None, *, suggest: bool = False) -> Preview:
    """With `suggest`, numbers that need a scale are read on the likeliest one."""
    scores = (labels.score(cell, {}, None) for cell in table.column(Role.LABEL))
    numbers = [each[0] for each in scores if each and each[0] is not None and not each[1]]
    in_doubt = any(UNIT.share(number) is None for number in numbers)
    scale = table.scale or (labels.likely_scale(numbers) if suggest and in_doubt else None)
    runs = []
    for row in [] if table.refusal else table.head[:_SAMPLES]:
        with suppress(Refusal):
            runs.append(record := table.read(row))
            record.attempts[0].scale, record.attempts[0].in_doubt = (
                record.attempts[0].scale or scale,
                in_doubt,
            )
            image_records.extract(record)
            record.mask()
    columns = [
        Column(title, table.roles[title], _samples(cells), title in choices.columns)
        for title, cells in table.cells.items()
        if cells or not title.startswith("column ")
    ]
    return Preview(
        columns,
        _labels(table, choices, scale, in_doubt),
        in_doubt or bool(numbers and scale),
        scale,
        runs,
        len(table.head),
        table.is_partial,
    )


def _samples(cells: list[Any]) -> list[str]:
    return [
        shorten(mask_secrets(Extractor().text(cell)), 120)
        for cell in list(dict.fromkeys(map(as_text, cells)))[:_SAMPLES]
    ]


def _labels(table: Table, choices: Choices, scale: Scale | None, in_doubt: bool) -> list[Label]:
    counts = Counter(labels.spelled(cell)[:100] for cell in table.column(Role.LABEL))
    listed = []
    for label, rows in counts.most_common(MOST_LABELS):
        found = labels.score(label, table.meanings, scale)
        score, own = found or (None, None)
        passed = AttemptRecord(score=score, scale=own or scale, in_doubt=in_doubt).passed
        is_known = found and (score is None or passed is not None)
        listed.append(
            Label(mask_secrets(label), rows, _MEANINGS[passed] if is_known else None, label in choices.labels)
        )
    return sorted(listed, key=lambda each: (len(each.label) if each.label.isdecimal() else 99, each.label))
