"""Reads the parts of a message that attach a file, as OpenAI, Anthropic, Gemini, Bedrock, Vercel, MCP,
LangChain, OpenInference and the GenAI conventions write them.

Each becomes a marker, or a data URL for `extraction` to take out.
"""

import base64
import re
from contextlib import suppress
from typing import Any

from runs_app.images import files, markers

_IMAGES = {"image", "image_url", "image-url", "input_image", "output_image", "image-data"}
_IMAGES |= {"computer_screenshot", "image_file", "localImage", "local_image"}
_FILES = {"file", "input_file", "file-data", "file-url", "document", "media", "blob", "uri", "binary"}
_FILES |= {"audio", "input_audio", "video"}
# Gemini and Bedrock give a part no type, and hold it under one of these names.
_UNTYPED = ("inlineData", "inline_data", "fileData", "file_data", "image", "document", "video", "audio")
# The names under which a part holds its content, or an object that does, likeliest first.
_HOLDERS = (
    *("source", "bytes", "base64", "data", "content", "image_url", "image.image.url", "image.url", "url"),
    *("uri", "fileUri", "file_uri", "s3Location", "input_audio", "file", "image_file", "file_id", "path"),
    *_UNTYPED,
)
_TYPES = ("media_type", "mime_type", "mimeType", "mediaType", "contentType", "modality", "format")
# What vendors put beside the content. A row of a tool's result may look like a part, and has other fields.
_SETTINGS = {
    *(*_HOLDERS, *_TYPES, "type", "kind", "detail", "source_type", "cache_control", "annotations", "_meta"),
    *("meta", "extras", "index", "providerOptions", "providerMetadata", "identifier", "vendor_metadata"),
    *("media_resolution", "mediaResolution", "thought_signature", "thoughtSignature", "citations"),
}
_LABELS = {"name", "filename", "title", "context", "id"}
_ADDRESS = re.compile(r"[A-Za-z][\w+.-]*://|file[-_]\w+$|(?:/|[A-Za-z]:\\).{0,500}\.\w{3,4}$")
_BASE64 = re.compile(r"[A-Za-z0-9+/_\r\n-]{24,}+[=\s]*+")
_NOTE = re.compile(r"\[[^\[\]\n]{1,120}, not kept\]")
_NO_CONTENT = "the log does not hold it"


def as_text(part: Any) -> str | None:
    """None for a part that attaches nothing, or that holds plain text."""
    if not isinstance(part, dict):
        return None
    kind = part.get("type") or part.get("kind") or _untyped(part)
    if not isinstance(kind, str) or not (kind in _IMAGES or kind in _FILES or kind in _UNTYPED):
        return None
    others = {name for name, value in part.items() if value is not None} - _SETTINGS
    if kind in _IMAGES and kind != "image":
        others = set()
    if others - _LABELS or (others and kind != part.get("type")):
        return None
    content, stated = _content(part)
    is_image = kind in _IMAGES or stated.startswith("image")
    if markers.MARKER.fullmatch(content) or _NOTE.fullmatch(content):
        return content
    if content.startswith("data:"):
        stated, _, content = content.removeprefix("data:").partition(",")
        stated = stated.partition(";")[0]
    elif _ADDRESS.match(content):
        return markers.remote(content) if is_image and not others else None
    if _BASE64.fullmatch(content):
        named = stated if re.fullmatch(r"[\w.+-]+/[\w.+-]+", stated) else "image/unknown" if is_image else ""
        return f"data:{named};base64,{''.join(content.split())}"
    if stated.startswith("image/svg"):
        return markers.file_not_kept("image/svg+xml")
    if not is_image or others:
        return None
    return markers.not_kept(_NO_CONTENT if len(content) < 100 else files.BROKEN)


def beside(message: dict[str, Any]) -> list[str]:
    """The files that Ollama, OpenRouter and Vercel list beside a message's content, each as its text."""
    listed = message.get("images") or message.get("experimental_attachments")
    kind = "image" if message.get("images") else "file"
    given = (
        (each if isinstance(each, dict) else {"data": each} for each in listed)
        if type(listed) is list
        else ()
    )
    return [text for each in given if (text := as_text({"type": kind} | each))]


def _untyped(part: dict[str, Any]) -> str:
    given = [name for name, value in part.items() if value is not None]
    return next((name for name in given if name in _UNTYPED and isinstance(part[name], dict)), "")


def _content(held: dict[str, Any], depth: int = 0) -> tuple[str, str]:
    """Its bytes in base64, its address or its id, and the type that it claims."""
    stated = next((held[name] for name in _TYPES if isinstance(held.get(name), str)), "")
    value = next((held[name] for name in _HOLDERS if held.get(name)), "")
    if isinstance(value, list) or (isinstance(value, dict) and "0" in value):
        # JavaScript's Buffer or Uint8Array, as JSON.stringify writes it.
        with suppress(TypeError, ValueError):
            value = base64.b64encode(bytes(value.values() if isinstance(value, dict) else value)).decode()
    if isinstance(value, dict) and depth < 3:
        value, inner = _content(value, depth + 1)
        stated = inner or stated
    return value.strip() if isinstance(value, str) else "", stated
