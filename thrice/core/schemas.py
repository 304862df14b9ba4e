"""JSON Schemas that people write: they fetch nothing, and their patterns run in bounded time."""

import time
from collections.abc import Iterator
from contextvars import ContextVar
from functools import cache
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from thrice.core import regexes
from thrice.core.errors import Invalid
from thrice.core.text import shorten

SECONDS = 5
_deadline: ContextVar[float] = ContextVar("deadline")


def problem_with(schema: dict[str, Any]) -> str:
    if not isinstance(schema.get("$schema", ""), str):
        return '"$schema" must be text.'
    try:
        validators.validator_for(schema, Draft202012Validator).check_schema(schema)
    except (SchemaError, TypeError, ValueError) as error:
        return f"This is not a valid JSON Schema: {shorten(getattr(error, 'message', str(error)), 200)}"
    if any(
        isinstance(reference, str) and not reference.startswith("#")
        for reference in values_of("$ref", schema)
    ):
        return "A $ref may only point inside the schema."
    return ""


def violations(value: Any, schema: dict[str, Any], whole: str) -> str:
    """The first few, each with its place; `whole` names the value itself. Empty if there are none."""
    bounded = _bounded(validators.validator_for(schema, Draft202012Validator))
    _deadline.set(time.monotonic() + SECONDS)
    try:
        # With an empty registry, no reference is ever fetched.
        errors = list(islice(bounded(_without_drafts(schema), registry=Registry()).iter_errors(value), 5))
    except (Unresolvable, RecursionError):
        return "The schema has a $ref that cannot be followed."
    except (regexes.TooSlow, Invalid) as error:
        return str(error)
    return "; ".join(
        f"{'.'.join(map(str, error.path)) or whole}: {shorten(error.message, 200)}" for error in errors
    )


def values_of(keyword: str, schema: Any) -> Iterator[Any]:
    if isinstance(schema, dict) and keyword in schema:
        yield schema[keyword]
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else []:
        yield from values_of(keyword, part)


@cache
def _bounded(draft: Any) -> Any:
    def follow(*arguments: Any) -> Any:
        """References that branch can multiply the work without end."""
        if time.monotonic() > _deadline.get():
            raise Invalid(f"The schema took more than {SECONDS} seconds, so nothing could be shown.")
        return draft.VALIDATORS["$ref"](*arguments)

    return validators.extend(draft, {"pattern": _pattern, "$ref": follow})  # type: ignore[no-untyped-call]


def _without_drafts(schema: Any) -> Any:
    """A part that names its draft would go to the stock validator, whose patterns have no time limit."""
    if isinstance(schema, dict):
        return {
            name: _without_drafts(part)
            for name, part in schema.items()
            if not (name == "$schema" and isinstance(part, str))
        }
    return [_without_drafts(part) for part in schema] if isinstance(schema, list) else schema


def _pattern(validator: Any, expression: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and regexes.find(expression, value) is None:
        yield ValidationError(f"{shorten(value, 100)!r} does not match {expression!r}")
