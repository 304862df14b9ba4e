"""Text as it arrives from outside: decoded, made storable and measured."""

import hashlib
import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import chardet
from pydantic_core import to_json

from thrice.core.errors import Invalid

MAX_NESTING = 100
TOO_DEEP = f"JSON may be nested {MAX_NESTING} levels deep at most."
# Parsed, 32 MB of tiny values would take gigabytes. This is enough for a collector's 8,192 spans.
MAX_VALUES = 1_500_000
# Up to the next comma or opening bracket that is not inside a string.
_VALUE = re.compile(r'(?:"[^"]*+"?|[^",\[{]++)*+(?:[,\[{]|\Z)')
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_ESCAPED_UNSTORABLE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")
_CONTAINERS = (dict, list, tuple)
_SLUG = re.compile(r"[a-z0-9][a-z0-9_.-]{0,99}")


class Crowded(Invalid):
    """JSON that holds too many values to be parsed."""


def encoding_of(data: bytes) -> str:
    """The codec that a person's file was saved with, as chardet judges it."""
    # By default chardet reads only the start, and would take a long file with one late accent for ASCII.
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(data, encoding_era=era, max_bytes=len(data) or 1, compat_names=False)
    if found["mime_type"] == "application/pdf":
        raise Invalid("This is a PDF, not a text file. Copy its text into one.", "file")
    if found["encoding"] is None:
        raise Invalid("This is not a text file. Save it as text, or unpack it if it is compressed.", "file")
    if not (data.isascii() or found["encoding"].startswith("utf")):
        _refuse_damaged_utf8(data)
    return found["encoding"]


def _refuse_damaged_utf8(data: bytes) -> None:
    """One bad byte makes chardet rule UTF-8 out, and any code page would garble all the other letters."""
    text = data.decode("utf-8", "replace")
    bad = text.count("\ufffd")
    if bad and len(text) - len(text.encode("ascii", "ignore")) > 2 * bad:
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise Invalid(
            f"Line {line} has a byte that is not UTF-8, unlike the rest. Retype it, and save as UTF-8.",
            "file",
        )


def decode(data: bytes) -> str:
    return data.decode(encoding_of(data), "replace")


def encoding_warnings(data: bytes) -> list[str]:
    """Only statistics tell old code pages apart, and a file with few accented letters can mislead them."""
    if data.isascii() or (encoding := encoding_of(data)).startswith("utf"):
        return []
    advice = "If letters look wrong, save it as UTF-8."
    return [f"This file is not UTF-8, and was read as {encoding}. {advice}"]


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


def finite_decoder(*, strict: bool = True) -> json.JSONDecoder:
    return json.JSONDecoder(
        parse_constant=lambda _: None, parse_float=lambda digits: storable_json(float(digits)), strict=strict
    )


def _finite(written: str) -> float:
    if not math.isfinite(number := float(written)):
        raise Invalid(f"{shorten(written, 40)} is no number that JSON can be relied on to hold.")
    return number


_FINITE = finite_decoder()
_EXACT = json.JSONDecoder(parse_constant=_finite, parse_float=_finite)


def parse_json(source: str | bytes, most: int = MAX_VALUES, *, exact: bool = False) -> Any:
    """Storable JSON of `most` values at most. NaN and the infinities are null, or with `exact` refused."""
    try:
        if len(source) > most:
            _limit_values(source, most)
        if isinstance(source, bytes):
            source = source.decode(json.detect_encoding(source), "surrogatepass")
        return made_storable((_EXACT if exact else _FINITE).decode(source), source)
    except RecursionError:
        raise Invalid(TOO_DEEP) from None
    except ValueError as error:
        # Python's advice on a whole number of thousands of digits is for programmers.
        raise Invalid(f"This is not valid JSON: {str(error).partition('; use sys.')[0]}.") from error


def made_storable(value: Any, source: str) -> Any:
    """As `storable_json` for a value with finite numbers, but copied only if its JSON text gives cause."""
    if ("\\" in source and _ESCAPED_UNSTORABLE.search(source)) or storable(source) is not source:
        return storable_json(value)
    if source.count("[") + source.count("{") > MAX_NESTING:
        count_values(value)
    return value


def count_values(value: Any) -> int:
    """In parsed JSON, which is refused if it is nested too deeply."""
    level, count = [value], 0
    for _ in range(MAX_NESTING + 1):
        count += len(level)
        if not (level := [each for each in level if type(each) in _CONTAINERS]):
            return count
        level = [item for each in level for item in (each.values() if type(each) is dict else each)]
    raise Invalid(TOO_DEEP)


def _limit_values(source: str | bytes, most: int) -> None:
    """Counts values without parsing them, by the commas and brackets that are outside strings."""
    text = source if isinstance(source, str) else source.decode(json.detect_encoding(source), "replace")
    if sum(map(text.count, ",[{")) <= most:
        return
    unescaped = text.replace("\\\\", "").replace('\\"', "")
    if any(islice(_VALUE.finditer(unescaped), most + 1, None)):
        # If it is also nested too deeply, this raises RecursionError, which gives the better message.
        with suppress(ValueError):
            json.loads(text[:100_000])
        raise Crowded(f"JSON may hold {most:,} values at most.")


def checked_slug(slug: str, field: str = "agent") -> str:
    if not _SLUG.fullmatch(slug):
        raise Invalid(
            "Use up to 100 lower-case letters, digits, hyphens, dots or underscores, as in support-bot.",
            field,
        )
    return slug


def json_bytes(value: Any) -> bytes:
    """Pydantic's writer takes a third of the time that Python's does, but refuses a lone surrogate."""
    try:
        return to_json(value)
    except ValueError:
        return json.dumps(value).encode()


def canonical_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(canonical_json(parts).encode()).hexdigest()


def estimate_tokens(text: str) -> int:
    """Four bytes of UTF-8 to a token: close for English, and it grows for scripts that cost more."""
    return math.ceil(len(text.encode("utf-8", "replace")) / 4)


def shared_start(one: Sequence[object], other: Sequence[object]) -> int:
    """How many characters, words or steps the two begin with in common."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (mine, theirs) in pairs if mine != theirs), min(len(one), len(other)))


def headline(task: str, length: int) -> str:
    """A task in one line, without the sections that follow its opening, such as a pipeline stage's inputs."""
    opening = task.lstrip().partition("\n\n# ")[0]
    # The markers of the images that came with it stand on lines of their own.
    return shorten(re.sub(r"(?m)\n\[image [^\]\n]*\]?$", "", opening), length)


def shorten(text: str, length: int) -> str:
    """One line of at most `length` characters."""
    line = " ".join(text.split(maxsplit=length)[:length])
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"
