"""A call's arguments: parsed, held to the tool's schema, and turned into an idempotency key."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from thrice.core import schemas
from thrice.core.errors import Invalid
from thrice.core.redaction import original
from thrice.core.text import fingerprint, parse_json


def schema_problem(schema: Any) -> str:
    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        return 'Give a JSON Schema whose "type" is "object".'
    return schemas.problem_with(original(schema))


def undeclared(schema: dict[str, Any], names: Sequence[str]) -> list[str]:
    declared = schema.get("properties")
    return [name for name in names if declared and name not in declared]


def parse(written: str, schema: dict[str, Any]) -> dict[str, Any]:
    return checked(parse_json(written, exact=True) if written.strip() else {}, schema)


def checked(given: Any, schema: dict[str, Any]) -> dict[str, Any]:
    """Raises `Invalid` with a message from which a model, or a person, can put the arguments right."""
    if not isinstance(given, dict):
        raise Invalid("The arguments must be a JSON object.")
    if problems := schemas.violations(given, original(schema), "arguments"):
        raise Invalid(problems)
    return given


def same(a: Any, b: Any) -> bool:
    return fingerprint(_canonical(a)) == fingerprint(_canonical(b))


def key_for(intent: UUID, tool: str, arguments: dict[str, Any], key_fields: Sequence[str] | None) -> str:
    """The same for the same request, whenever and by whichever attempt or rerun it is made."""
    chosen = arguments if key_fields is None else {name: arguments.get(name) for name in key_fields}
    return fingerprint(intent.hex, tool, _canonical(chosen))


def _canonical(value: Any) -> Any:
    """To JSON, 5.0 is 5."""
    if isinstance(value, dict):
        return {name: _canonical(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
