"""Regular expressions that people write, run in bounded time."""

import re
import sys
from collections.abc import Iterator
from functools import lru_cache

import regex

from thrice.core.errors import Invalid

SECONDS = 0.25
# The `regex` module keeps 500 compiled, and one request may go through thousands in turn.
MOST_KEPT = 10_000
_LARGEST_KEPT_BYTES = 16_000
_LONGEST = 1000
# Counted repeats are unrolled when compiled, so nested ones can take any amount of memory.
_MOST_REPEATS = 100_000
_COUNTED = re.compile(r"(?<!\\)(?:\\\\)*\{\s*(\d+)")
_RECURSIVE = re.compile(r"(?<!\\)(?:\\\\)*\(\?(?:R|[+-]?\d|&|P[>&])")


class TooSlow(Exception):
    def __init__(self) -> None:
        super().__init__(
            f"The regular expression took more than {SECONDS:g} seconds, so nothing could be shown."
        )


def compiled(expression: str) -> "regex.Pattern[str]":
    return _kept(expression) or regex.compile(expression)


@lru_cache(maxsize=MOST_KEPT)
def _kept(expression: str) -> "regex.Pattern[str] | None":
    """None for a valid one that is too large to keep."""
    repeats = 1
    for count in _COUNTED.findall(expression[:_LONGEST]):
        repeats *= max(1, int(count))
    if len(expression) > _LONGEST or repeats > _MOST_REPEATS:
        raise Invalid("This regular expression is too large.")
    if _RECURSIVE.search(expression):
        raise Invalid("A regular expression may not call itself, since that can take any amount of memory.")
    try:
        pattern = regex.compile(expression)
    except (regex.error, OverflowError, RecursionError, ValueError, KeyError) as error:
        raise Invalid(f"This is not a valid regular expression: {error}.") from error
    return pattern if sys.getsizeof(pattern) <= _LARGEST_KEPT_BYTES else None


def matches_empty(expression: str) -> bool:
    """Whether it matches an empty text. Raises `Invalid` if it cannot be used."""
    try:
        return find(expression, "") is not None
    except TooSlow as error:
        raise Invalid(str(error)) from None


def find(expression: str, text: str) -> str | None:
    """The first match."""
    try:
        found = compiled(expression).search(text, timeout=SECONDS, concurrent=True)
    except TimeoutError:
        raise TooSlow from None
    return found[0] if found else None


def spans(expression: str, text: str) -> Iterator[tuple[int, int]]:
    """Where each match starts and ends."""
    pattern = compiled(expression)
    try:
        # The first is found by itself, since that is often all that is wanted. The rest share one time limit.
        if first := pattern.search(text, timeout=SECONDS, concurrent=True):
            yield first.span()
            yield from [found.span() for found in pattern.finditer(text, timeout=SECONDS)][1:]
    except TimeoutError:
        raise TooSlow from None
