"""The limits on a run's metadata: the sender's own labels, such as a release."""

import json
from typing import Any

from thrice.core.errors import Invalid

MAX_ENTRIES = 50
MAX_NAME = 100
MAX_VALUE = 2000
LIMITS = (
    f"Metadata may have {MAX_ENTRIES} entries, each with a name of 1 to {MAX_NAME} characters and a value "
    f"of {MAX_VALUE:,} at most."
)


def checked(given: dict[str, Any]) -> dict[str, Any]:
    """For a sender who is waiting, and can put it right."""
    kept, rest = split(given)
    if rest:
        raise Invalid(f"{LIMITS} “{next(iter(rest))[:MAX_NAME]}” does not fit.", "metadata")
    return kept


def split(given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The entries that are within the limits, and the rest."""
    kept: dict[str, Any] = {}
    rest: dict[str, Any] = {}
    for name, value in given.items():
        fits = name.strip() and len(name) <= MAX_NAME and len(as_text(value)) <= MAX_VALUE
        (kept if fits and len(kept) < MAX_ENTRIES else rest)[name] = value
    return kept, rest


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
