"""The outcome of one try of a tool: a result, or a fault that may or may not have changed something."""

import json
from dataclasses import dataclass
from typing import Any

from rules_app.checks.results import STRUCTURED
from runs_app.images.extraction import Extractor
from runs_app.images.files import File

MOST_BYTES = 64 * 1024
# Of a reply that holds an image: room for the largest, in base64.
MOST_BYTES_READ = 16 * 1024 * 1024
CUT = "\n[The reply was cut off at 64 KB.]"
_SAYS_WHETHER = ("ok", "success", "verified", "exists", "found")


@dataclass(frozen=True)
class Result:
    """The tool answered. An error means that it refused, and so changed nothing."""

    text: str
    is_error: bool = False
    # The error is in the set-up and not in the call, so no lesson may be drawn from it.
    outside: bool = False
    # What the markers in its text stand for.
    images: tuple[File, ...] = ()

    @classmethod
    def of(cls, text: str, extractor: Extractor, *, is_error: bool = False, cut: bool = False) -> "Result":
        """Takes the images out of a reply's text, and only then cuts it to size."""
        whole = extractor.text(text).encode()
        kept = whole[:MOST_BYTES].decode(errors="ignore") + (CUT if cut or len(whole) > MOST_BYTES else "")
        return cls(
            kept, is_error, images=tuple(file for name, file in extractor.files.items() if name in kept)
        )


class Fault(Exception):
    """No answer that can be trusted. `maybe_applied` is false only if the call certainly changed nothing.

    `passing` says that the fault may be temporary, so that another try is worth making.
    """

    def __init__(
        self, message: str, *, maybe_applied: bool, passing: bool = True, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.maybe_applied = maybe_applied
        self.passing = passing
        self.retry_after = retry_after


def as_json(text: str) -> Any:
    """A result's data, or its text if it has none."""
    content, _, last = text.rpartition("\n")
    if last.startswith(STRUCTURED) and isinstance(data := _parsed(last.removeprefix(STRUCTURED)), dict):
        return (said if isinstance(said := _parsed(content), dict) else {}) | data
    return _parsed(text)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def confirms(result: Result, must_contain: str) -> bool:
    """Whether a verifying call found what the mutating one claimed to have done."""
    if result.is_error:
        return False
    if must_contain:
        return must_contain in result.text
    said = as_json(result.text.strip())
    return bool(said) and not (
        isinstance(said, dict) and any(said.get(name) is False for name in _SAYS_WHETHER)
    )
