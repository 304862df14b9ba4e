"""Lists of words as the regular expressions that CEL's `matches` takes, and back."""

import re
from collections.abc import Sequence

from rules_app.checks.clauses.nodes import Agreed
from rules_app.checks.markup import UNSPACED

_ANY_CASE = "(?i)"
_BOUNDARY = r"\b"
_APOSTROPHE = "['’]"
_JUST_BEFORE = r" *(?:\w+ +){0,2}"
_LATER = r"[^.!?]*[.!?]*\s*"
_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
_PIECE = re.compile(r"\['’\]|\\.|.", re.DOTALL)


def pattern(words: Sequence[str]) -> str:
    return _ANY_CASE + _either(words)


def words_in(written: str) -> tuple[str, ...] | None:
    """The words of which `pattern` makes exactly this."""
    words = _read(written.removeprefix(_ANY_CASE))
    return words if words and pattern(words) == written else None


def objections(agreed: Agreed) -> list[str]:
    """What a message that says yes must not match."""
    found = []
    if agreed.negations:
        found.append(pattern(agreed.negations) + _JUST_BEFORE + _either(agreed.words, start=False))
    if agreed.reservations:
        found.append(pattern(agreed.words) + _LATER + _either(agreed.reservations))
    return found


def agreed_in(wanted: str, unwanted: list[str]) -> Agreed | None:
    """The reverse of `pattern` and `objections`."""
    negations: tuple[str, ...] = ()
    reservations: tuple[str, ...] = ()
    for each in unwanted:
        if _JUST_BEFORE in each:
            negations = words_in(each.partition(_JUST_BEFORE)[0]) or ()
        else:
            reservations = _read(each.partition(_LATER)[2])
    agreed = Agreed(words_in(wanted) or (), negations, reservations)
    return agreed if agreed.words and objections(agreed) == unwanted else None


def _edge(letter: str) -> str:
    """Chinese and Japanese have no spaces between words, and so no boundaries."""
    return _BOUNDARY if re.fullmatch(rf"[^\W{UNSPACED}]", letter) else ""


def _either(words: Sequence[str], *, start: bool = True) -> str:
    """Boundaries that all the words share stand outside the brackets."""
    stems = [word[:-1] if word.endswith("*") and _edge(word[-2:-1]) else word for word in words]
    starts = [_edge(stem[0]) if start else "" for stem in stems]
    ends = [_edge(stem[-1]) if stem == word else "" for stem, word in zip(stems, words, strict=True)]
    first, last = (edges[0] if len(set(edges)) == 1 else "" for edges in (starts, ends))
    bodies = (re.sub("['’]", _APOSTROPHE, _SPECIAL.sub(r"\\\g<0>", stem)) for stem in stems)
    parts = (
        before.removeprefix(first) + body + after.removeprefix(last)
        for before, body, after in zip(starts, bodies, ends, strict=True)
    )
    return f"{first}({'|'.join(parts)}){last}"


def _read(either: str) -> tuple[str, ...]:
    """A guess, which the caller checks by writing it out again."""
    pieces = _PIECE.findall(either)
    closed = pieces[-1:] == [_BOUNDARY]
    words, word, ended = [], "", False
    for piece in [*pieces, "|"]:
        if piece == "|":
            goes_on = not (closed or ended) and _edge(word[-1:])
            words.append(word + "*" if goes_on else word)
            word, ended = "", False
        elif piece == _BOUNDARY:
            ended = bool(word)
        elif piece not in "()":
            word += "'" if piece == _APOSTROPHE else piece[-1]
    return tuple(words) if all(words) else ()
