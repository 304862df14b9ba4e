"""The tables whose texts a full-text index reads."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db.models import F, JSONField, Model, Q, TextField, Value
from django.db.models.functions import Cast

from thrice.core import redaction

# A row's texts are indexed in parts of this many positions, so that a new one costs only its own part.
PART = 64
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\[\\nrt\"/]")


class Passage(NamedTuple):
    """The texts of one row of a source, as they are stored."""

    source: "Source"
    # The indexed row that they find.
    item: int
    pk: int
    position: int
    stored: list[str]

    def texts(self) -> list[str]:
        return [unescaped(redaction.masked(text)) for text in self.stored]


@dataclass(frozen=True, eq=False)
class Source:
    model: type[Model]
    # Each may be one foreign key away.
    fields: tuple[str, ...]
    # The column that holds the indexed row's id.
    key: str = "id"
    # The column that numbers a row's many texts, if it may have many.
    position: str = ""
    only: Q = field(default_factory=Q)
    # From the fields' values to their texts, if some of them are not texts.
    read: Callable[..., list[str]] | None = None

    def part(self, row: str) -> str:
        """In SQL."""
        return f"{row}.{self.position} / {PART}" if self.position else "0"

    def passages(self, items: Collection[int], part: int) -> Iterator[Passage]:
        if part and not self.position:
            return
        rows = self.model._base_manager.filter(self.only, **{f"{self.key}__in": items})
        if self.position:
            rows = rows.filter(**{f"{self.position}__range": (part * PART, (part + 1) * PART - 1)})
        # The casts skip the fields' masking, which would go through all of a JSON column.
        columns = [Cast(name, TextField()) for name in self.fields]
        in_json = [
            index
            for index, name in enumerate(self.fields)
            if "__" not in name and isinstance(self.model._meta.get_field(name), JSONField)
        ]
        place = F(self.key), F("pk"), F(self.position) if self.position else Value(0)
        for item, pk, position, *values in rows.order_by(self.key, self.position or "pk").values_list(
            *place, *columns
        ):
            for index in in_json:
                values[index] = json.loads(values[index])
            texts: list[Any] = self.read(*values) if self.read else values
            yield Passage(self, item, pk, position, [str(text) for text in texts if text])

    def containing(self, literal: str) -> Q:
        return Q(*((f"{name}__icontains", literal) for name in self.fields), _connector=Q.OR) & self.only


def unescaped(text: str) -> str:
    """In JSON, `\\n` would join the word after it, and other scripts are often written as `\\u9000`."""
    if "\\" not in text or not text.lstrip().startswith(("{", "[", '"')):
        return text
    plain = _ESCAPES.sub(lambda escape: json.loads(f'"{escape[0]}"'), text)
    # An escape may have hidden a secret from the masking.
    return redaction.masked(plain.encode(errors="replace").decode())
