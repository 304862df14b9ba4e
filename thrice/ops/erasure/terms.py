"""Finds a name, an address or a quote in a text, however it is spelled there.

Letter case, accents, escapes and the signs between words do not matter: "José Díaz" is found in `jose-diaz`,
in `JOSE%20DIAZ` and in `Jos\\u00e9\\nD\\u00edaz`. A long term is also found where an ellipsis cuts it short.
"""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from rules_app.language.common_words import GRAMMAR, is_common

ERASED = "[erased]"
# How much of a term must stand before an ellipsis for that to count as a quote of it.
_SHORTEST_CUT = 30
# With fewer letters or digits, a term turns up inside other words and numbers by chance.
_DISTINCT = 5

# Scripts that put no space round a name, or that attach endings to it.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_ACCENT = "\u0300-\u036f\u064b-\u0652"
# An invisible accent. It pads a decoded escape, so that a position in the folded text is one in the original.
_PADDING = "\u034f"
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_ACCENT}\u0900-\u0963\u0966-\u0dff])"
_WORD = re.compile(rf"[{_UNSPACED}]|{_LETTER}+")
_REST_OF_WORD = re.compile(f"{_LETTER}*")
_ACCENTS = re.compile(f"[{_ACCENT}]+")
_ESCAPE = re.compile(r"\\+ud[89ab]\w\w\\+ud[c-f]\w\w|\\+u[\da-f]{4}|(?:%[89a-f][\da-f])+", re.IGNORECASE)
_ESCAPED_SIGN = r"\\+[nrt]|%[23][\da-f]|%40|%0a"
_ENDS_IN_ESCAPED_SIGN = re.compile(rf"(?:{_ESCAPED_SIGN})$")
_CUT = re.compile(r"([^\W_]*)…")
_GOES_ON = re.compile(r"[-_][^\W_]")
_WORD_BEFORE = re.compile(r"([^\W\d_]+) $")
_WORD_AFTER = re.compile(r" ([^\W\d_]+)")
_SENTENCE_START = re.compile(r"(?:^|[.!?]\s|\n)$")
_HASH = re.compile(r"[\da-f]{16,}|\w{60,}")


class _Table(dict[int, str | None]):
    """For `str.translate`. It works out each character's replacement when that is first needed."""

    def __init__(self, replace: Callable[[str], str | None]) -> None:
        self._replace = replace

    def __missing__(self, code: int) -> str | None:
        return self.setdefault(code, self._replace(chr(code)))


def _plain(character: str) -> str:
    """One character for another: the same letter in lower case, without its accents."""
    if character in "…ßẞ":
        return character.lower()
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", character).casefold())
    return plain.translate(_ALIKE) if len(plain) == 1 else character.lower()[0]


_ALIKE = str.maketrans("ıłøđيك’", "ilodیک'")
_PLAIN = _Table(_plain)
_LETTERS_ONLY = _Table(lambda character: character.casefold() if character.isalnum() else None)


def _decoded(escape: re.Match[str]) -> str:
    try:
        meant = unquote(escape[0]) if escape[0][0] == "%" else json.loads(f'"{_one_backslash(escape[0])}"')
    except ValueError:
        return escape[0]
    return str(meant).ljust(len(escape[0]), _PADDING)


def _one_backslash(escape: str) -> str:
    return re.sub(r"\\+", r"\\", escape)


def is_erased(text: str) -> bool:
    return text == ERASED or text.startswith("erased-")


def folded(text: str) -> str:
    """The text as terms are compared with it. It has the same length."""
    return (_ESCAPE.sub(_decoded, text) if "\\u" in text or "%" in text else text).translate(_PLAIN)


def squeezed(text: str) -> str:
    """Only the folded letters and digits. If a term's `key` is not in this, the term is not in the text."""
    return folded(text).translate(_LETTERS_ONLY)


class Match(NamedTuple):
    start: int
    end: int
    term: "Term"
    # False where it is likely something else, as "Martin" is in "Martinez".
    whole: bool
    # It is this person only if the same run names them for certain, as with a first name alone.
    weak: bool = False


@dataclass(frozen=True)
class Term:
    text: str
    # The full names that this is one word of. Empty for a term that was given.
    part_of: frozenset[str] = frozenset()
    # The folded names in the set-up that hold it, as a model's name holds "Claude".
    set_up: frozenset[str] = frozenset()

    @property
    def given(self) -> frozenset[str]:
        return self.part_of or frozenset([self.text])

    @cached_property
    def letters(self) -> str:
        return squeezed(self.text)

    @cached_property
    def key(self) -> str:
        opening = re.findall(r"[^\W_]+", self._folded[:_SHORTEST_CUT])
        return squeezed(max(opening, key=len, default=""))

    @property
    def searchable(self) -> bool:
        return len(self.letters) >= (2 if re.search(f"[{_UNSPACED}]", self.letters) else 3)

    @cached_property
    def name_parts(self) -> list[str]:
        """The words of what looks like a full name, since a reply says "Dear Maria"."""
        words = self.text.split()
        is_a_name = 2 <= len(words) <= 4 and self.letters.isalpha()
        return [word for word in words if len(squeezed(word)) > 1] if is_a_name else []

    def matches(self, text: str, plain: str) -> Iterator[Match]:
        """`plain` is the text, `folded`."""
        at = 0
        while opening := self._pattern(self._words[0][1]).search(plain, at):
            at = opening.start() + 1
            if (end := self._end(plain, opening)) and (match := self._match(plain, opening.start(), end)):
                if not self.part_of or (match.whole and _is_written_as_a_name(text[match.start : match.end])):
                    whole = match.whole and not self._is_something_else(text, plain, match)
                    yield match._replace(whole=whole, weak=bool(self.part_of))
                at = end

    def is_in_a_record(self, text: str) -> bool:
        """Whether the first and last name are two fields of one record, or stand as in "Lopez, Maria"."""
        if len(self.name_parts) < 2:
            return False
        first, last = (self._pattern(self._words[at][1]).pattern for at in (0, -1))
        pairs = (
            rf"""["']{one}\\*["'][^{{}}]{{0,80}}["']{other}\\*["']"""
            for one, other in ((first, last), (last, first))
        )
        return bool(re.search("|".join([*pairs, rf"\b{last}, ?{first}\b"]), folded(text)))

    def _is_something_else(self, text: str, plain: str, match: Match) -> bool:
        before, after = text[max(0, match.start - 30) : match.start], text[match.end : match.end + 30]
        if any(name in plain for name in self.set_up) and len(text.split()) == 1:
            return True
        if self.part_of:
            # Another person's name, or the word that opens "Will it ship?".
            neighbour = word[1] if (word := _WORD_BEFORE.search(before)) else ""
            another = neighbour.istitle() and not is_common(squeezed(neighbour))
            following = word[1] if (word := _WORD_AFTER.match(after)) else ""
            opens = self._is_plain_words and following in GRAMMAR and _SENTENCE_START.search(before)
            return another or bool(opens) or (following.istitle() and following != "I")
        if self.letters[-1].isdigit():
            return bool(_GOES_ON.match(after))
        return self._is_plain_words and text[match.start : match.end].islower() and " " in text

    @cached_property
    def _is_plain_words(self) -> bool:
        """As the name "Mark Price" is."""
        return len(self._words) < 4 and all(is_common(word) for _, word in self._words)

    @cached_property
    def _folded(self) -> str:
        return _ACCENTS.sub("", folded(self.text))

    @cached_property
    def _words(self) -> list[tuple[str, str]]:
        """Each word, after the signs that stand before it."""
        return list(zip(_WORD.split(self._folded), _WORD.findall(self._folded), strict=False))

    @cached_property
    def _is_number(self) -> bool:
        """People group the digits of a phone, a card or an IBAN in any way."""
        return len(self.letters) < 35 and sum(map(str.isdigit, self.letters)) >= 7

    def _pattern(self, word: str) -> re.Pattern[str]:
        return _word_pattern(word, self._is_number)

    def _end(self, plain: str, opening: re.Match[str]) -> int:
        """Where the term ends that begins with `opening`, or 0 if the text only begins like it."""
        at = opening.end()
        for signs, word in self._words[1:]:
            after_signs = _after_signs(plain, at, signs)
            if found := self._pattern(word).match(plain, after_signs):
                at = found.end()
                continue
            cut = _CUT.match(plain, after_signs)
            long_enough = after_signs - opening.start() >= _SHORTEST_CUT
            return cut.end() if cut and long_enough and word.startswith(cut[1]) else 0
        closing = _WORD.split(self._folded)[-1].strip()
        return at + len(closing) * plain.startswith(closing, at)

    def _match(self, plain: str, start: int, end: int) -> Match | None:
        """A match inside a longer word takes in that word."""
        before = plain[max(0, start - 60) : start]
        joins_left = _letters_at(plain[start], 0) and not _ENDS_IN_ESCAPED_SIGN.search(before)
        left = _letters_at(before[::-1], 0) if joins_left else 0
        right = _letters_at(plain, end) if _letters_at(plain[end - 1], 0) else 0
        short = len(self.letters) < _DISTINCT
        if not (left or right):
            opening = self._words[0][0].strip()
            start -= len(opening) * before.endswith(opening)
            return Match(start, end, self, not (short and self.letters.isdigit()))
        # A handle, as in maria.lopez82@example.com.
        if self.name_parts and not left and plain[end : end + right].isdigit():
            return Match(start, end + right, self, True)
        # A short name can still have an ending, as in the German "Annas".
        by_chance = short and (left or right > 2 or self.letters.isdigit())
        if by_chance or _HASH.fullmatch(plain, start - left, end + right):
            return None
        return Match(start - left, end + right, self, False)


def _is_written_as_a_name(word: str) -> bool:
    """As "Will" is, and "will" is not. Three capitals, as in "MIA", are more likely a code."""
    return not (word[0].islower() or (word.isupper() and len(word) < 4))


def _letters_at(plain: str, at: int) -> int:
    """How many letters follow one another from this position."""
    found = _REST_OF_WORD.match(plain, at)
    return len(found[0]) if found else 0


@lru_cache(maxsize=4096)
def _word_pattern(word: str, spaced: bool) -> re.Pattern[str]:
    accents = f"[{_ACCENT}]*+"
    letters = [
        f"(?:ß|s{accents}s)" if letter == "ss" else re.escape(letter)
        for letter in re.findall("ss|.", word.replace("ß", "ss"))
    ]
    return re.compile((accents + "[-. ()/]{0,2}" * spaced).join(letters) + accents)


def _after_signs(plain: str, at: int, own: str) -> int:
    """Skips what may part two words: space, the usual joiners, and the signs that the term has there."""
    signs = re.escape("".join(sorted(set(own))))
    found = re.compile(rf"(?:{_ESCAPED_SIGN}|[-\s_.,+()/\\\u200c{_PADDING}{signs}])*+").match(plain, at)
    return found.end() if found else at


def with_parts(texts: Iterable[str], set_up: Iterable[str] = ()) -> list[Term]:
    """The terms that can be searched for, and each word of those that are full names."""
    given = [term for term in map(Term, dict.fromkeys(texts)) if term.searchable]
    parts = {
        word: frozenset(term.text for term in given if word in term.name_parts)
        for term in given
        for word in term.name_parts
    }
    names = [folded(name) for name in set_up]
    return [
        Term(text, part_of, frozenset(name for name in names if squeezed(text) in squeezed(name)))
        for text, part_of in [*((term.text, frozenset[str]()) for term in given), *parts.items()]
    ]


def find(terms: Iterable[Term], text: str) -> list[Match]:
    """In the order of the text. Of two matches that overlap, the earlier or longer one takes in the other."""
    plain = folded(text)
    letters = plain.translate(_LETTERS_ONLY)
    found = [match for term in terms if term.key in letters for match in term.matches(text, plain)]
    kept: list[Match] = []
    for match in sorted(found, key=lambda match: (match.start, -match.end, not match.whole, match.weak)):
        if kept and match.start < kept[-1].end:
            kept[-1] = kept[-1]._replace(end=max(match.end, kept[-1].end))
        else:
            kept.append(match)
    return kept


def replace(text: str, matches: Iterable[Match], stand_in: Callable[[str], str]) -> str:
    pieces, at = [], 0
    for match in matches:
        pieces += [text[at : match.start], stand_in(text[match.start : match.end])]
        at = match.end
    return "".join([*pieces, text[at:]])
