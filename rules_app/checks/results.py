"""Reads a tool's result as the value that a condition sees. No database here."""

import ast
import json
import re
from typing import Any

from thrice.core.errors import Refusal
from thrice.core.text import parse_json

# Starts the last line of an MCP tool's result, if that has data beside its content.
STRUCTURED = "Structured content: "
_FENCED = re.compile(r"```(?:json)?[ \t]*\n(.*)\n[ \t]*```", re.DOTALL | re.IGNORECASE)
_NOTED = re.compile(r"([{\[].*?[}\]])\n\n+[^\s{\[]", re.DOTALL)
_MCP_FIELDS = {"content", "structuredContent", "structured_content", "isError", "is_error", "_meta", "meta"}
_MOST_WRAPPINGS = 4
_LONGEST_PRINTED = 100_000


def parsed(text: str | None) -> Any:
    """JSON is parsed, whatever a framework has wrapped it in. Any other text stays as it is."""
    value: Any = text
    for _ in range(_MOST_WRAPPINGS):
        inner = _decoded(value) if isinstance(value, str) else _unwrapped(value)
        if inner is value:
            break
        value = inner
    return value


def _decoded(text: str) -> Any:
    content, _, last = (source := text.strip()).rpartition("\n")
    if last.startswith(STRUCTURED + "{") and isinstance(data := _json(last.removeprefix(STRUCTURED)), dict):
        return (said if isinstance(said := _json(content), dict) else {}) | data
    if fenced := _FENCED.fullmatch(source):
        source = fenced[1]
    value = _json(source)
    if value is source and source.startswith(("{'", "[{'", "['")):
        value = _printed(source)
    # The executor and some editors add a note for the model after a result.
    if value is source and (noted := _NOTED.match(source)) and (inner := _json(data := noted[1])) is not data:
        return inner
    return text if value is source else value


def _json(text: str) -> Any:
    try:
        return parse_json(text)
    except Refusal:
        return text


def _printed(text: str) -> Any:
    """Python frameworks often send `str(result)`. It is read as a literal, and nothing in it is run."""
    if len(text) > _LONGEST_PRINTED:
        return text
    try:
        return parse_json(json.dumps(ast.literal_eval(text)))
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError, Refusal):
        return text


def _unwrapped(value: Any) -> Any:
    match value:
        case {"content": list()} if value.keys() <= _MCP_FIELDS:
            data = value.get("structuredContent") or value.get("structured_content")
            # MCP's SDK wraps a value that is no object, and repeats it in the content.
            if isinstance(data, dict) and data.keys() != {"result"}:
                return data
            return _text_of(value["content"]) or value
        case {"type": "json" | "text", "value": inner} if len(value) == 2:
            return inner
        case {"type": "tool", "content": inner, "tool_call_id": _}:
            return inner
        case {"type": "text", "text": str()}:
            return _text_of([value]) or value
        case list():
            return _text_of(value) or value
    return value


def _text_of(blocks: list[Any]) -> str:
    """Empty unless all are blocks of text. A message that a tool looked up has more fields than a block."""
    fields = {"type", "text", "annotations", "_meta", "meta"}
    plain = all(
        isinstance(block, dict) and isinstance(block.get("text"), str) and block.keys() <= fields
        for block in blocks
    )
    return "\n".join(block["text"] for block in blocks) if plain and blocks and "type" in blocks[0] else ""
