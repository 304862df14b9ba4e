"""Writes an MCP tool's result as the text that a model reads. What cannot be shown is named."""

import base64
import json
import re
from contextlib import suppress
from typing import Any

from mcp import types

from agents_app.tools.results import STRUCTURED, as_json

_TEXT_TYPE = re.compile(r"text/|application/(?:[\w.-]+\+)?(?:json|xml|yaml|x-yaml|x-ndjson|sql)\b")
_DATA_URI = re.compile(r"data:([\w.+/-]*)(?:;[\w=-]+)*;base64,[A-Za-z0-9+/=]+")
# A whole JSON string of base64, too long to be an id or a cursor.
_BASE64 = re.compile(r'(?<=")(?=[^"]*\d)(?=[^"]*[a-z])(?=[^"]*[A-Z])[A-Za-z0-9+/]{4000,}+={0,2}(?=")')


def as_text(answer: types.CallToolResult) -> str:
    parts = [_part(part) for part in answer.content]
    if (structured := answer.structured_content) is not None and not _repeats(structured, answer.content):
        written = _BASE64.sub(
            "[base64 data, which cannot be shown]", json.dumps(structured, ensure_ascii=False)
        )
        parts.append(f"{STRUCTURED}{written}" if parts else written)
    text = _DATA_URI.sub(r"[data: \1, which cannot be shown]", "\n".join(parts))
    return text or ("Error: The tool gave no reason." if answer.is_error else "")


def _part(part: types.ContentBlock) -> str:
    if isinstance(part, types.TextContent):
        return part.text
    if isinstance(part, types.ResourceLink):
        size = "" if part.size is None else f"{part.size:,} bytes"
        return _label("Link", part.uri, part.title or part.name, part.mime_type, size, part.description)
    if not isinstance(part, types.EmbeddedResource):
        return _label(part.type.capitalize(), part.mime_type, _not_shown(part.data))
    resource = part.resource
    if isinstance(resource, types.TextResourceContents):
        return f"{_label('Resource', resource.uri, resource.mime_type)}\n{resource.text}"
    if _TEXT_TYPE.match(resource.mime_type or ""):
        with suppress(ValueError):
            text = base64.b64decode(resource.blob).decode()
            return f"{_label('Resource', resource.uri, resource.mime_type)}\n{text}"
    return _label("Resource", resource.uri, resource.mime_type, _not_shown(resource.blob))


def _label(kind: str, *details: str | None) -> str:
    return f"[{kind}: {', '.join(filter(None, details))}]"


def _not_shown(encoded: str) -> str:
    return f"{len(encoded.rstrip('=')) * 3 // 4:,} bytes, which cannot be shown"


def _repeats(structured: Any, content: list[types.ContentBlock]) -> bool:
    """Whether the content says the same. The SDK wraps a value that is no object as `{"result": value}`."""
    texts = [part.text for part in content if isinstance(part, types.TextContent)]
    values = [as_json(text) for text in texts]
    if structured in values:
        return True
    said = [*texts, *values, texts, values] if content else []
    return any(structured == {"result": one} for one in said)
