"""Reads a tool's result as the value that a condition sees. No database here."""

from typing import Any

from thrice.core.errors import Refusal
from thrice.core.text import parse_json


def parsed(text: str | None) -> Any:
    """JSON is parsed, and any other text stays as it is."""
    if text is None:
        return None
    try:
        return parse_json(text)
    except Refusal:
        return text
