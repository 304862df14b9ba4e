"""Reads and rewrites any column that can hold text. It asks the models, so a new column needs no mention."""

import hashlib
import json
import re
import secrets
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

from django.apps import apps
from django.db.models import (
    BinaryField,
    CharField,
    F,
    Field,
    ForeignKey,
    JSONField,
    Model,
    QuerySet,
    TextField,
)
from django.db.models.functions import Cast

from runs_app.models import Attachment, Image
from thrice.core.errors import Invalid
from thrice.core.fields import MAX_TAG_LENGTH, Tags
from thrice.core.text import parse_json
from thrice.ops.erasure import terms
from thrice.ops.erasure.terms import ERASED, Match, Term

Column: TypeAlias = "Field[Any, Any]"
_BATCH = 200
# Words cannot be looked for in pixels. A run's images go with its steps, or when Forget edits it.
IMAGES: list[type[Model]] = [Image, Attachment]
# As `max_chars` or `tool_calls`: in JSON, such a word is more likely Thrice's own than a person's name.
_IDENTIFIER = re.compile(r"[a-z]+(?:_[a-z]+)*")


def all_models() -> list[type[Model]]:
    """Django's own tables hold none of the workspace's text, and derived tables follow their sources."""
    stored = (model for model in apps.get_models() if model._meta.managed and not model._meta.proxy)
    return [
        model
        for model in stored
        if not model.__module__.startswith("django.") and of(model) and model not in IMAGES
    ]


@cache
def of(model: type[Model]) -> list[Column]:
    kinds = (CharField, TextField, JSONField, BinaryField, Tags)
    # A password's hash could hold a short name by chance.
    return [
        field
        for field in model._meta.concrete_fields
        if isinstance(field, kinds) and not field.choices and field.name != "password"
    ]


@dataclass(frozen=True)
class Row:
    """A row's texts as they are stored, secrets included. JSON and compressed columns are text here too."""

    model: type[Model]
    pk: Any
    texts: dict[Column, str]
    # The ids in its foreign keys that are not null.
    keys: dict["ForeignKey[Any, Any]", Any]

    def matches(self, wanted: Sequence[Term]) -> Iterator[tuple[Column, str, Match]]:
        """Each match, with the column and the string that it is in."""
        for column, text in self.texts.items():
            strings = _strings(json.loads(text)) if isinstance(column, JSONField) else [(text, False)]
            for string, structural in strings:
                for match in _find(wanted, column, string, structural):
                    yield column, string, match


def rows_that_may_hold(rows: QuerySet[Any], wanted: Sequence[Term]) -> Iterator[Row]:
    """Reads in short queries, so that writers never wait. One test rules out most batches whole."""
    # A name as short as "Li" is only looked for in the rows that hold more.
    keys = {term.key for term in wanted if term.searchable}
    batch = _read(rows.order_by("pk")[:_BATCH])
    while batch:
        texts = ["\n".join(row.texts.values()) for row in batch]
        # Folding is many times faster for a text that is all ASCII, so those go together.
        letters = terms.squeezed("\n".join(text for text in texts if text.isascii()))
        present = [key for key in keys if key in letters]
        for row, text in zip(batch, texts, strict=True):
            if candidates := present if text.isascii() else keys:
                letters = terms.squeezed(text)
                if any(key in letters for key in candidates):
                    yield row
        batch = _read(rows.filter(pk__gt=batch[-1].pk).order_by("pk")[:_BATCH])


def prose_in(rows: QuerySet[Any]) -> Iterator[str]:
    """The rows' long-form texts, and the strings of their JSON that are more than one word."""
    for row in _read(rows):
        for column, text in row.texts.items():
            if isinstance(column, TextField):
                yield text
            elif isinstance(column, JSONField):
                yield from (string for string, _ in _strings(json.loads(text)) if " " in string)


def locked(model: type[Model], pk: Any) -> Row | None:
    return next(iter(_read(model._base_manager.filter(pk=pk).select_for_update(no_key=True))), None)


class Eraser:
    """Gives columns' values without their matches.

    Prose gets `[erased]`. A key, a tag or a string of JSON gets a stand-in such as `erased-3fa90c`, the same
    for the same spelling, so that it stays valid, rows that shared it still do, and the others stay apart.
    """

    def __init__(self, wanted: Sequence[Term], *, all_prose: bool = False) -> None:
        self._wanted, self._all_prose = wanted, all_prose
        self._salt = secrets.token_bytes(16)

    def changes(self, row: Row, chosen: Callable[[Match], bool]) -> dict[str, Any]:
        """The new value of each column that holds a chosen match."""
        holding = {column for column, _, match in row.matches(self._wanted) if chosen(match)}
        return {column.name: self._value(column, row.texts[column], chosen) for column in holding}

    def _value(self, column: Column, text: str, chosen: Callable[[Match], bool]) -> Any:
        prose = self._all_prose or isinstance(column, TextField | BinaryField)

        def clean(string: str, structural: bool = False) -> str:
            found = filter(chosen, _find(self._wanted, column, string, structural))
            cleaned = terms.replace(string, found, (lambda _: ERASED) if prose else self._stand_in)
            # A call's arguments are JSON inside a text, and must stay JSON when a number in them goes.
            if cleaned != string and _as_json(string) is not None and _as_json(cleaned) is None:
                return json.dumps(_cleaned(_as_json(string), clean), ensure_ascii=string.isascii())
            return cleaned

        if isinstance(column, JSONField):
            return _cleaned(json.loads(text), clean)
        if isinstance(column, Tags):
            return [tag[:MAX_TAG_LENGTH] for tag in clean(text).split(",")]
        if isinstance(column, BinaryField):
            data = clean(text).encode(errors="surrogateescape")
            return zlib.compress(data) if isinstance(text, _Unpacked) else data
        return clean(text)[: column.max_length]

    def _stand_in(self, spelling: str) -> str:
        return f"erased-{hashlib.sha256(self._salt + ascii(spelling).encode()).hexdigest()[:6]}"


class _Unpacked(str):
    """A text that is stored compressed."""


def _read(rows: QuerySet[Any]) -> list[Row]:
    model: type[Model] = rows.model
    columns = of(model)
    stored = [
        F(each.name) if isinstance(each, BinaryField) else Cast(each.name, TextField()) for each in columns
    ]
    keys = [field for field in rows.model._meta.concrete_fields if isinstance(field, ForeignKey)]
    read = []
    for pk, *cells in rows.values_list("pk", *stored, *(key.attname for key in keys)):
        texts = {column: _as_text(cell) for column, cell in zip(columns, cells, strict=False) if cell}
        ids = {key: cell for key, cell in zip(keys, cells[len(columns) :], strict=True) if cell is not None}
        read.append(Row(rows.model, pk, texts, ids))
    return read


def _as_text(cell: str | bytes | memoryview) -> str:
    if isinstance(cell, str):
        return cell
    try:
        return _Unpacked(zlib.decompress(cell).decode(errors="surrogateescape"))
    except zlib.error:
        pass
    try:
        return bytes(cell).decode()
    except UnicodeDecodeError:
        # An embedding, in whose bytes a short name could turn up by chance.
        return ""


def _find(wanted: Sequence[Term], column: Column, string: str, structural: bool) -> list[Match]:
    """One short word in JSON's own structure, as "Max" in `max_chars`, is only a possible match."""
    found = terms.find(wanted, string)
    if column.name == "user":
        # Part of a user's id may be another person's.
        return [match._replace(weak=match.weak or match.end - match.start < len(string)) for match in found]
    return [
        match._replace(whole=False) if structural and re.fullmatch("[a-zA-Z]{,9}", match.term.text) else match
        for match in found
    ]


def _strings(value: Any) -> Iterator[tuple[str, bool]]:
    """Each key, string and number, and whether it may be part of the structure."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield key, bool(_IDENTIFIER.fullmatch(key))
            yield from _strings(item)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, str) or type(value) is int:
        yield str(value), "_" in str(value) and bool(_IDENTIFIER.fullmatch(str(value)))


def _cleaned(value: Any, clean: Callable[[str, bool], str]) -> Any:
    if isinstance(value, dict):
        return {
            clean(key, bool(_IDENTIFIER.fullmatch(key))): _cleaned(item, clean) for key, item in value.items()
        }
    if isinstance(value, list):
        return [_cleaned(item, clean) for item in value]
    for string, structural in _strings(value):
        if (cleaned := clean(string, structural)) != string:
            return cleaned
    return value


def _as_json(text: str) -> Any:
    """The object or array that the text is, or None."""
    try:
        return parse_json(text) if text.lstrip().startswith(("{", "[")) else None
    except Invalid:
        return None
