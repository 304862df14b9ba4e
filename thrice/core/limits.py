"""The longest texts that may be written. Services apply them, so every way in has the same limits."""

import json
from typing import Any

from thrice.core.errors import TooLarge

# What a person or an agent says about a run: a note, a reason, a reflection or an expected answer.
NOTE = 100_000
# Any one value of the set-up, such as an agent's instructions or a tool's parameters.
SETTING = 500_000
# About a million tokens, for a task that is to be run or an output that was edited.
TASK = 4_000_000
# A text of a run that has happened elsewhere, which may hold an image.
STEP = 32_000_000
# The items of any list in a request to the API.
ITEMS = 10_000


def check(field: str, value: Any, most: int, stored: Any = None, *, what: str = "This") -> None:
    """A `stored` value from before there was a limit may be kept or edited, but may not grow."""
    if (length := _length(value)) > most and length > _length(stored):
        raise TooLarge(f"{what} may be {most:,} characters at most, and it has {length:,}.", field)


def _length(value: Any) -> int:
    if isinstance(value, dict | list):
        return len(json.dumps(value, ensure_ascii=False, default=str))
    return len(value) if isinstance(value, str) else 0
