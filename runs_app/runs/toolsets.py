"""Reads the definitions of the tools that a model was offered, in any API's form. No database here."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from runs_app.runs.blocks import as_list, as_object, as_text, first
from runs_app.runs.records import Tools
from thrice.core import limits
from thrice.core.errors import Invalid
from thrice.core.redaction import mask_secrets
from thrice.core.text import fingerprint, json_bytes, parse_json, storable_json

# Where a logged request has them.
FIELDS = ("tools", "functions")
_SCHEMAS = ("parameters", "input_schema", "inputSchema", "parameters_json_schema", "parametersJsonSchema")
_GROUPS = ("tools", "function_declarations", "functionDeclarations")


def read(given: Any) -> Tools:
    """From a list or its JSON. Whatever defines no function, such as a provider's own search, is left out."""
    if not given:
        return Tools()
    written = given if isinstance(given, str) else json_bytes(given)
    return _read(written) if len(written) <= limits.SETTING else Tools()


def checked(given: list[Any] | None) -> Tools:
    """For a sender who is waiting, and can put it right."""
    limits.check("tools", given, limits.SETTING)
    for number, each in enumerate(given or (), 1):
        if as_object(each).get("type", "function") == "function" and not any(_functions(each)):
            raise Invalid(
                f"Tool {number} has no name. Give the tools as the model's API was given them.", "tools"
            )
    return read(given)


# Nearly every call of an agent's model comes with the same tools, and masking them is slow.
@lru_cache(16)
def _read(written: str | bytes) -> Tools:
    with suppress(Invalid):
        by_name = {each["name"]: each for each in _functions(parse_json(written))}
        if definitions := mask_secrets(storable_json(list(by_name.values()))):
            return Tools(fingerprint(definitions)[:32], tuple(definitions))
    return Tools()


def _functions(given: Any) -> Iterator[dict[str, Any]]:
    given = _parsed(given)
    tool = as_object(given)
    tool = as_object(first(tool, "function", "toolSpec")) or tool
    if members := as_list(given) or as_list(first(tool, *_GROUPS)):
        for each in members:
            yield from _functions(each)
    elif isinstance(name := tool.get("name"), str) and name:
        schema = as_object(_parsed(first(tool, *_SCHEMAS)))
        yield {
            "name": name,
            "description": as_text(tool.get("description")),
            # Bedrock wraps the schema once more.
            "parameters": as_object(schema.get("json")) or schema,
        }


def _parsed(value: Any) -> Any:
    with suppress(Invalid):
        return parse_json(value) if isinstance(value, str) else value
    return None
