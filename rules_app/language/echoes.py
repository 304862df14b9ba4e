"""Spot a lesson that only repeats what its run was told, and so is no fresh evidence."""

from collections.abc import Iterator
from itertools import pairwise

from rules_app.language.conflicts import conflict
from rules_app.language.words import coverage, sentences, terms, words

# The words with which a reflection frames a rule that it is repeating.
_FRAMING = terms("""
    according attempt careful follow forgot forward future going guideline instructed instruction learned
    lesson memory next note noted now remembered reminder rule said says stated states time told trial
""")
_REPEATED = 0.7


def echoes(lesson: str, given_text: str) -> bool:
    """Whether the lesson repeats the given rule or memory, or a sentence of it, and adds little."""
    return any(
        _repeats(lesson, passage) and not conflict(lesson, passage) for passage in _passages(given_text)
    )


def _repeats(lesson: str, passage: str) -> bool:
    said = terms(lesson) - _FRAMING
    if not said:
        return bool(words(lesson)) and words(lesson) == words(passage)
    # A rule's date or list number is no part of what it says.
    given = frozenset(term for term in terms(passage) - _FRAMING if term in said or not term.isdigit())
    if said <= given and len(said) > 2:
        return True
    # A rule of a word or two is easily contained by accident, so it must fill more of the lesson.
    return coverage(given, said) >= _REPEATED and coverage(said, given) >= (0.3 if len(given) > 2 else 0.5)


def _passages(text: str) -> Iterator[str]:
    for line in text.splitlines():
        parts = sentences(line)
        yield from parts
        yield from map(" ".join, pairwise(parts))
