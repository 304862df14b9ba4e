"""Text as it arrives from outside: decoded, made storable and measured."""

import codecs
import hashlib
import json
import math
import re
from contextlib import suppress
from itertools import islice
from typing import Any

from thrice.core.errors import Invalid

MAX_NESTING = 100
TOO_DEEP = f"JSON may be nested {MAX_NESTING} levels deep at most."
# Parsed, 32 MB of tiny values would take gigabytes. This is enough for a collector's 8,192 spans.
MAX_VALUES = 1_500_000
# Up to the next comma or opening bracket that is not inside a string.
_VALUE = re.compile(r'(?:"[^"]*+"?|[^",\[{]++)*+(?:[,\[{]|\Z)')
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_CONTAINERS = (dict, list, tuple)
_FINITE = json.JSONDecoder(
    parse_constant=lambda _: None, parse_float=lambda digits: storable_json(float(digits))
)
_SLUG = re.compile(r"[a-z0-9][a-z0-9_.-]{0,99}")
_BOMS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


def storable(text: str) -> str:
    """Replaces NUL and lone surrogates, which PostgreSQL and UTF-8 cannot hold, with U+FFFD."""
    return text if text.isascii() and "\0" not in text else _UNSTORABLE.sub("\ufffd", text)


def storable_json(value: Any, depth: int = 0, limit: int = MAX_NESTING) -> Any:
    """A copy that both databases accept: storable text, and null for NaN and the infinities."""
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if not isinstance(value, _CONTAINERS):
        return value
    if depth >= limit:
        raise Invalid(TOO_DEEP)
    if isinstance(value, dict):
        return {storable(str(key)): storable_json(item, depth + 1, limit) for key, item in value.items()}
    return [storable_json(item, depth + 1, limit) for item in value]


class Crowded(Invalid):
    """JSON that holds too many values to be parsed."""


def parse_json(source: str | bytes, most: int = MAX_VALUES) -> Any:
    try:
        if len(source) > most:
            _count(
                source if isinstance(source, str) else source.decode(json.detect_encoding(source), "replace"),
                most,
            )
        if isinstance(source, str) and _is_plain(source):
            return _FINITE.decode(source)
        return storable_json(json.loads(source))
    except RecursionError:
        raise Invalid(TOO_DEEP) from None
    except ValueError as error:
        raise Invalid(f"This is not valid JSON: {error}.") from error


def _is_plain(source: str) -> bool:
    """It cannot hold unstorable text or be too deep, so what it parses to need not be gone through."""
    return source.isascii() and "\\u" not in source and source.count("[") + source.count("{") <= MAX_NESTING


def _count(text: str, most: int) -> None:
    if sum(map(text.count, ",[{")) <= most:
        return
    unescaped = text.replace("\\\\", "").replace('\\"', "")
    if any(islice(_VALUE.finditer(unescaped), most + 1, None)):
        # Its beginning shows whether depth is the better reason to give.
        with suppress(ValueError):
            json.loads(text[:100_000])
        raise Crowded(f"JSON may hold {most:,} values at most.")


def decode(data: bytes) -> str:
    """Reads a file as editors save it: UTF-8, UTF-16 or UTF-32 with or without a BOM, or Windows-1252."""
    for bom, encoding in _BOMS:
        if data.startswith(bom):
            return data.decode(encoding, "replace")
    if (guess := json.detect_encoding(data)).startswith(("utf-16", "utf-32")):
        return data.decode(guess, "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        # UTF-8 with a damaged byte still has valid multi-byte characters; Windows-1252 has none.
        damaged = not data.decode("utf-8-sig", "ignore").isascii()
        return data.decode("utf-8-sig" if damaged else "cp1252", "replace")


def checked_slug(slug: str, field: str = "agent") -> str:
    if not _SLUG.fullmatch(slug):
        raise Invalid(
            "Use up to 100 lower-case letters, digits, hyphens, dots or underscores, as in support-bot.",
            field,
        )
    return slug


def canonical_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(canonical_json(parts).encode()).hexdigest()


def estimate_tokens(text: str) -> int:
    """Four bytes of UTF-8 to a token: close for English, and it grows for scripts that cost more."""
    return math.ceil(len(text.encode("utf-8", "replace")) / 4)


def headline(task: str, length: int) -> str:
    """A task in one line, without the sections that follow its opening, such as a pipeline stage's inputs."""
    return shorten(task.lstrip().partition("\n\n# ")[0], length)


def shorten(text: str, length: int) -> str:
    """One line of at most `length` characters."""
    line = " ".join(text.split(maxsplit=length)[:length])
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"
