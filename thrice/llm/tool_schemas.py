"""Fits a tool's JSON Schema to what providers accept: a plain object at its root.

What is sent may allow more than the tool's own schema, which still checks the arguments of every call.
"""

import json
import re
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from thrice.llm.chat import ToolSpec

Schema = dict[str, Any]
_CHOICES = ("anyOf", "oneOf")
# Anthropic refuses the first three at the root, and OpenAI the first six. Few servers follow a `$ref` there.
_REFUSED = (*_CHOICES, "allOf", "enum", "const", "not", "$ref")
_MOVED = "original_root"


def fitted(tool: ToolSpec) -> ToolSpec:
    """What has to leave the root is put into the description, so that the model still knows of it."""
    whole = tool.parameters
    refused = {name: whole[name] for name in _REFUSED if name in whole}
    schema = {name: value for name, value in whole.items() if name not in refused}
    schema |= {"type": "object", "properties": whole.get("properties", {})}
    if not refused:
        return ToolSpec(tool.name, tool.description, schema)
    # Branches that cannot be followed are still in the description.
    with suppress(AttributeError, RecursionError, TypeError):
        properties, required = _fields(whole, whole, {})
        schema |= {"properties": properties} | ({"required": required} if required else {})
    if (repointed := _repointed(schema)) != schema:
        schema = repointed | {"$defs": repointed.get("$defs", {}) | {_MOVED: _repointed(refused)}}
    rule = f"The arguments must also satisfy this JSON Schema: {json.dumps(refused, ensure_ascii=False)}"
    return ToolSpec(tool.name, f"{tool.description}\n\n{rule}".strip(), schema)


def _repointed(schema: Schema) -> Schema:
    """References into the root's branches follow them to `$defs`."""
    moved = re.sub(
        r'("\$ref": "#)(?=/(?:anyOf|oneOf|allOf|not)\b)', rf"\1/$defs/{_MOVED}", json.dumps(schema)
    )
    return dict(json.loads(moved))


def _fields(
    schema: Any, whole: Schema, seen: dict[str, tuple[Schema, list[str]]]
) -> tuple[Schema, list[str]]:
    """The properties that any branch has, and the names that are required whichever branch is taken."""
    if not isinstance(schema, dict):
        return {}, []
    parts = [(schema.get("properties", {}), schema.get("required", []))]
    if isinstance(pointer := schema.get("$ref"), str):
        if pointer not in seen:
            # A reference that leads back to itself adds nothing.
            seen[pointer] = {}, []
            seen[pointer] = _fields(_target(pointer, whole), whole, seen)
        parts.append(seen[pointer])
    parts += [_fields(branch, whole, seen) for branch in schema.get("allOf", [])]
    for keyword in _CHOICES:
        if branches := [_fields(branch, whole, seen) for branch in schema.get(keyword, [])]:
            always = [name for name in branches[0][1] if all(name in names for _, names in branches)]
            parts.append((_merged([properties for properties, _ in branches], "anyOf"), always))
    required = dict.fromkeys(name for _, names in parts for name in names)
    return _merged([properties for properties, _ in parts], "allOf"), list(required)


def _merged(listed: list[Schema], keyword: str) -> Schema:
    forms: dict[str, list[Any]] = {}
    for properties in listed:
        for name, form in properties.items():
            if form not in forms.setdefault(name, []):
                forms[name].append(form)
    return {name: each[0] if len(each) == 1 else {keyword: each} for name, each in forms.items()}


def _target(pointer: str, whole: Schema) -> Any:
    """None for a reference that is not a JSON Pointer into this schema."""
    found: Any = whole if pointer.startswith("#/") else None
    for step in unquote(pointer).split("/")[1:]:
        if isinstance(found, list):
            found = {str(place): item for place, item in enumerate(found)}
        found = found.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(found, dict) else None
    return found
