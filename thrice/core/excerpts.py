"""Cuts the place where a search matched out of a text, and says which words to mark."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from thrice.core.derived import words
from thrice.core.derived.words import Term
from thrice.core.text import shared_start

_BEFORE, _LENGTH = 40, 200
# Each part of an excerpt, and whether it is marked.
Excerpt = list[tuple[str, bool]]


def held(text: str, terms: Sequence[Term]) -> list[Term]:
    """The terms that the text has."""
    lower = text.lower()
    return [term for term in terms if next(_places(text, term, lower), None)]


def excerpt(text: str, terms: Sequence[Term]) -> Excerpt:
    """On one line. Empty if the text has none of the terms."""
    lower = text.lower()
    firsts = [place for term in terms if (place := next(_places(text, term, lower), None))]
    if not firsts:
        return []
    first = min(firsts)[0]
    start = text.find(" ", first - _BEFORE, first) + 1 or first - _BEFORE if first > _BEFORE else 0
    shown = " ".join(text[start : start + _LENGTH].split())
    shown = "…" * bool(start) + shown + "…" * (len(text) > start + _LENGTH)
    parts, at = [], 0
    for begin, end in sorted(place for term in terms for place in _places(shown, term, shown.lower())):
        if end > at:
            parts += [(shown[at:begin], False), (shown[max(at, begin) : end], True)]
            at = end
    return [part for part in (*parts, (shown[at:], False)) if part[0]]


def _places(text: str, term: Term, lower: str) -> Iterator[tuple[int, int]]:
    root, pattern = _pattern(term)
    if root not in lower:
        return
    for found in pattern.finditer(text):
        word = found[0].lower()
        if not term.stem or word.startswith(term.words[0]) or words.stem(word) == term.stem:
            yield found.span()


@lru_cache(maxsize=100)
def _pattern(term: Term) -> tuple[str, re.Pattern[str]]:
    """A string that is quick to look for and that a match must hold, and the pattern of a match."""
    parts = [term.literal.lower()] if term.literal else list(term.words or term.signed)
    if term.stem and not term.literal:
        # The stem of "policy" is "polici".
        parts = [parts[0][: shared_start(parts[0], term.stem.removesuffix("i")) or 1]]
    letter = rf"[^\W_{words.UNSPACED}]"
    start = f"(?<!{letter})" if re.match(letter, parts[0]) else ""
    end = (f"{letter}*" if term.open else f"(?!{letter})") if re.match(letter, parts[-1][-1]) else ""
    return parts[0], re.compile(start + r"[\W_]{0,20}".join(map(re.escape, parts)) + end, re.IGNORECASE)
