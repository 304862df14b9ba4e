"""Inserts the rows of outside runs in plain SQL.

This is a measured exception to using the ORM: with `bulk_create`, a trace takes over twice as long to ingest.
"""

import json
from collections.abc import Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Field, Model

from runs_app.models import Step
from runs_app.runs.records import StepRecord
from thrice.core.text import storable, storable_json

# SQLite saves the pages that each statement with a trigger changes, so one for each row would be slow.
_ROWS_AT_ONCE = 100
_STEP_COLUMNS = (
    *("run_id", "position", "attempt", "kind", "name", "text", "data"),
    *("is_error", "input_tokens", "output_tokens", "seconds", "cost"),
)


def insert(rows: Sequence[Model]) -> None:
    """As `bulk_create`, for rows of one model whose texts are masked already."""
    if not rows:
        return
    fields = [field for field in rows[0]._meta.concrete_fields if not field.primary_key]
    values = list(zip(*(_column(field, rows) for field in fields), strict=True))
    ids = _insert(type(rows[0]), [str(field.column) for field in fields], values)
    for row, pk in zip(rows, ids, strict=True):
        row.pk, row._state.adding, row._state.db = pk, False, DEFAULT_DB_ALIAS


def _insert(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[int]:
    """Returns their ids, in order."""
    quote, ids = connection.ops.quote_name, []
    into = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    marks = f"({', '.join(['%s'] * len(columns))})"
    with connection.cursor() as cursor:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            cursor.execute(f"{into} VALUES {', '.join([marks] * len(some))} RETURNING id", [*chain(*some)])
            ids += sorted(pk for (pk,) in cursor.fetchall())
    return ids


def _column(field: "Field[Any, Any]", rows: Sequence[Model]) -> list[Any]:
    """Most columns are empty or the same in every row, so each such value is prepared once."""
    values, database = list(map(attrgetter(field.attname), rows)), connections[DEFAULT_DB_ALIAS]
    keys = [id(value) if value else type(value) for value in values]
    different = dict(zip(keys, values, strict=True))
    prepared = {key: field.get_db_prep_save(value, database) for key, value in different.items()}
    return list(map(prepared.__getitem__, keys))


def insert_steps(steps: Sequence[tuple[int, int, int, StepRecord]]) -> None:
    """Each with its run's id, its position and its attempt. Even making a `Step` of each is too slow."""
    rows = [
        (
            *(run, position, attempt, step.kind, step.name and storable(step.name), storable(step.text)),
            _as_json(step.data) if step.data else "{}",
            *(step.is_error, step.input_tokens, step.output_tokens, step.seconds, step.cost),
        )
        for run, position, attempt, step in steps
    ]
    _insert(Step, _STEP_COLUMNS, rows)


def _as_json(data: dict[str, Any]) -> str:
    """Copied to be made storable only if its text gives cause."""
    text = json.dumps(data)
    doubtful = "\\u" in text or "NaN" in text or "Infinity" in text
    return json.dumps(storable_json(data)) if doubtful else text
