"""Model fields that make any text safe to store and to show, so that no caller has to remember to."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models.functions import Left
from django.db.models.lookups import Contains

from thrice.core import redaction
from thrice.core.errors import Invalid
from thrice.core.text import MAX_NESTING, storable, storable_json

MAX_TAGS = 20
MAX_TAG_LENGTH = 60
# A secret that begins before a cut is recognised within so many characters after it.
_PAST_THE_CUT = 400

if TYPE_CHECKING:
    _Char = models.CharField[str, str]
    _Text = models.TextField[str, str]
    _Tags = models.Field[list[str], list[str]]
else:
    _Char, _Text, _Tags = models.CharField, models.TextField, models.Field


class Line(_Char):
    def get_prep_value(self, value: Any) -> Any:
        return storable(value) if isinstance(value, str) else super().get_prep_value(value)


class Masking:
    """Stores a value as it came, and masks its secrets once it is saved or read. See `redaction`.

    `masked=False` is for a column of machinery or settings. It changes no table, so no migration records it.
    """

    attname: str

    def __init__(self, *args: Any, masked: bool = True, **kwargs: Any) -> None:
        self.masked = masked
        super().__init__(*args, **kwargs)

    def shown(self, value: Any) -> Any:
        return redaction.masked(value) if self.masked and value else value

    def stored(self, value: Any) -> Any:
        return redaction.stored(value) if self.masked and value else value

    def pre_save(self, model_instance: models.Model, add: bool) -> Any:
        # The instance goes on to an answer, a message or the audit log, as if it had just been read.
        value = self.shown(super().pre_save(model_instance, add))  # type: ignore[misc]
        setattr(model_instance, self.attname, value)
        return value


class Text(Masking, _Text):
    def from_db_value(self, value: str | None, *_: Any) -> Any:
        return self.shown(value)

    def get_prep_value(self, value: Any) -> Any:
        return storable(self.stored(value)) if isinstance(value, str) else super().get_prep_value(value)


class Json(Masking, models.JSONField):
    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        return self.shown(super().from_db_value(value, expression, connection))

    def get_prep_value(self, value: Any) -> Any:
        # Input is held to the limit where it arrives; here it may sit a few levels down in a record.
        return storable_json(self.stored(super().get_prep_value(value)), limit=MAX_NESTING * 2)


class Head(Left):
    """The start of a text, masked before it is cut. `Left` would bypass the field, and show the secrets."""

    def __init__(self, expression: Any, length: int) -> None:
        super().__init__(expression, length + _PAST_THE_CUT)
        self.length = length

    def get_db_converters(self, connection: Any) -> list[Any]:
        return [lambda value, *_: value and redaction.head(value, self.length)]


def between(least: float, most: float) -> list[Any]:
    return [MinValueValidator(least), MaxValueValidator(most)]


def parse_tags(given: str | Iterable[str] | None) -> list[str]:
    """Tags in their one spelling: lower case, sorted, without repeats. Commas separate them."""
    joined = given if isinstance(given, str) else ",".join(given or [])
    tags = sorted({"-".join(tag.lower().split()) for tag in re.split("[,，、،]", storable(joined))} - {""})
    if len(tags) > MAX_TAGS or any(len(tag) > MAX_TAG_LENGTH for tag in tags):
        raise Invalid(f"Use at most {MAX_TAGS} tags of {MAX_TAG_LENGTH} characters each.", "tags")
    return tags


class Tags(_Tags):
    """A list of tags, stored as `,a,b,` so that `tags__has="a"` is the same query on both databases."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: Any) -> list[str]:
        # Null comes from an outer join that found no row.
        return [tag for tag in (value or "").split(",") if tag]

    def to_python(self, value: Any) -> list[str]:
        return parse_tags(value)

    def get_prep_value(self, value: Any) -> str:
        return f",{','.join(parse_tags(value))},"

    def value_to_string(self, obj: models.Model) -> str:
        return ",".join(self.value_from_object(obj))


@Tags.register_lookup
class Has(Contains):
    lookup_name = "has"

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return Contains(self.lhs, self.lhs.output_field.get_prep_value(self.rhs)).as_sql(compiler, connection)
