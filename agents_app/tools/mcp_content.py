"""Writes an MCP tool's result as the text that a model reads. A file in it becomes a data URL."""

import base64
import json
import re
from contextlib import suppress
from typing import Any

from mcp import types

from agents_app.tools.results import as_json
from rules_app.checks.results import STRUCTURED
from runs_app.images import markers, parts

_TEXT_TYPE = re.compile(r"text/|application/(?:[\w.-]+\+)?(?:json|xml|yaml|x-yaml|x-ndjson|sql)\b")


def as_text(answer: types.CallToolResult) -> str:
    said = [_part(part) for part in answer.content]
    if (structured := answer.structured_content) is not None and not _repeats(structured, answer.content):
        written = json.dumps(structured, ensure_ascii=False)
        said.append(f"{STRUCTURED}{written}" if said else written)
    return "\n".join(said) or ("Error: The tool gave no reason." if answer.is_error else "")


def _part(part: types.ContentBlock) -> str:
    if isinstance(part, types.TextContent):
        return part.text
    if isinstance(part, types.ResourceLink):
        size = "" if part.size is None else f"{part.size:,} bytes"
        return _label("Link", part.uri, part.title or part.name, part.mime_type, size, part.description)
    if not isinstance(part, types.EmbeddedResource):
        return _file(part.mime_type, part.data)
    resource = part.resource
    if isinstance(resource, types.TextResourceContents):
        return f"{_label('Resource', resource.uri, resource.mime_type)}\n{resource.text}"
    if _TEXT_TYPE.match(resource.mime_type or ""):
        with suppress(ValueError):
            text = base64.b64decode(resource.blob).decode()
            return f"{_label('Resource', resource.uri, resource.mime_type)}\n{text}"
    return f"{_label('Resource', resource.uri)}\n{_file(resource.mime_type, resource.blob)}"


def _label(kind: str, *details: str | None) -> str:
    return f"[{kind}: {', '.join(filter(None, details))}]"


def _file(media_type: str | None, encoded: str) -> str:
    said = parts.as_text({"type": "blob", "mime_type": media_type, "data": encoded})
    return said or markers.file_not_kept(media_type or "")


def _repeats(structured: Any, content: list[types.ContentBlock]) -> bool:
    """Whether the content says the same. The SDK wraps a value that is no object as `{"result": value}`."""
    texts = [part.text for part in content if isinstance(part, types.TextContent)]
    values = [as_json(text) for text in texts]
    if structured in values:
        return True
    said = [*texts, *values, texts, values] if content else []
    return any(structured == {"result": one} for one in said)
