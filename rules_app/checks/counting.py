"""What the checks of length and structure count in a text. No database here."""

import json
import re
import unicodedata

from rules_app.checks.markup import UNSPACED

_FENCED = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)", re.DOTALL | re.MULTILINE)
_ITEM = re.compile(r"^([ \t]*)(?:[-*+•]|\d{1,4}[.)])[ \t\u00a0]+\S", re.MULTILINE)
_HEADING = re.compile(r"^ {0,3}(#{1,6})[ \t]+\S", re.MULTILINE)
_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")


def characters(text: str) -> int:
    """A letter and its accent are one, however they were encoded."""
    return len(unicodedata.normalize("NFC", text))


def words(text: str) -> int:
    """Pieces between spaces that hold a letter or digit. In Chinese and Japanese each character is one."""
    return sum(any(map(str.isalnum, piece)) for piece in _WORD.findall(text))


def items(text: str) -> int:
    """A JSON list's elements, or the outermost bullets and numbered lines."""
    try:
        if isinstance(listed := json.loads(text), list):
            return len(listed)
    except (ValueError, RecursionError):
        pass
    indents = [len(indent) for indent in _ITEM.findall(_FENCED.sub("", text))]
    return indents.count(min(indents, default=0))


def sections(text: str) -> int:
    """Markdown headings of the highest level, not counting a lone title above them."""
    levels = [len(marks) for marks in _HEADING.findall(_FENCED.sub("", text))]
    if len(levels) > 1 and levels[0] < min(levels[1:]):
        levels = levels[1:]
    return levels.count(min(levels, default=0))


def begins_with_block(text: str) -> bool:
    return bool(_HEADING.match(text) or _ITEM.match(text))
