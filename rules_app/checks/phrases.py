"""Finds words in a text as a reader sees them, however they were encoded, typeset or emphasised."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, lru_cache
from typing import NamedTuple

import regex

from rules_app.checks import markup
from rules_app.checks.markup import UNSPACED, Span
from thrice.core import regexes

_TYPESET = str.maketrans("‘’ʼ‛“”„‐‑‒–−", "''''\"\"\"-----")
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
# Wide, bold or joined forms of letters, digits and punctuation. Symbols keep theirs, or ™ would join a word.
_HAS_A_PLAIN_FORM = regex.compile(r"[\p{L}\p{M}\p{Nd}\p{P}\p{Zs}\uff00-\uffef]+")
_NOT_ASCII = regex.compile(r"[ -~]?[^\x00-\x7f]+")
_LETTER = rf"[^\W{UNSPACED}]"
_ESCAPES_AND_SETS = re.compile(r"\\[pPN]\{[^}]*\}|\\x..|\\u....|\\.|\[[^\]]*\]|\(\?(?:P?<\w+>|[a-z]*[:)])")
_CAPITAL = regex.compile(r"\p{Changes_When_Casefolded}")
_searchables: ContextVar[dict[str, "Searchable"] | None] = ContextVar("searchables", default=None)


def plain(text: str) -> str:
    """Without invisible characters, with accents composed, and with plain quotes, hyphens and spaces."""
    visible = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return _HAS_A_PLAIN_FORM.sub(lambda run: unicodedata.normalize("NFKC", run[0]), visible).translate(
        _TYPESET
    )


class _Folded:
    """A text in its plain form, which knows where each of its characters came from."""

    def __init__(self, source: str, hidden: list[Span]) -> None:
        self._pieces: list[tuple[int, int, str | None]] = []
        at = 0
        for start, end, put in sorted([*((*span, "") for span in hidden), *_changes(source)]):
            if start >= at:
                self._pieces += [(at, start, None), (start, end, put)]
                at = end
        self._pieces.append((at, len(source), None))
        self.text = "".join(source[start:end] if put is None else put for start, end, put in self._pieces)

    @cached_property
    def caseless(self) -> str | None:
        return _caseless(self.text)

    @cached_property
    def _origins(self) -> tuple[list[int], list[int]]:
        starts: list[int] = []
        ends: list[int] = []
        for start, end, put in self._pieces:
            starts += range(start, end) if put is None else [start] * len(put)
            ends += range(start + 1, end + 1) if put is None else [end] * len(put)
        return starts, ends

    def origin(self, start: int, end: int) -> Span:
        return self._origins[0][start], self._origins[1][end - 1]

    def spans(self, expression: str) -> Iterator[Span]:
        """Where its matches are in the source."""
        return (self.origin(start, end) for start, end in regexes.spans(expression, self.text) if start < end)


def _changes(text: str) -> Iterator[tuple[int, int, str]]:
    for run in _NOT_ASCII.finditer(text):
        if plain(run[0]) != run[0]:
            for letter in regex.finditer(r"\X", text, pos=run.start(), endpos=run.end()):
                if (put := plain(letter[0])) != letter[0]:
                    yield *letter.span(), put


def _caseless(text: str) -> str | None:
    """One spelling for all that `(?i)` takes as equal. None if it has a capital too new for this Python."""
    folded = text.replace("İ", "i").replace("ı", "i").casefold()
    return folded if folded.isascii() or not _CAPITAL.search(folded) else None


class _Phrase(NamedTuple):
    expression: str
    # Its plain form. Empty for punctuation or a symbol by itself, which is looked for as it is.
    wanted: str
    # A text without this in it cannot match, and that is far quicker to tell than to search it.
    cue: str = ""


@lru_cache(maxsize=50_000)
def _phrase(phrase: str) -> _Phrase:
    if not any(map(str.isalnum, wanted := plain(phrase).strip())):
        styled = phrase.replace("\ufe0f", "") or phrase
        return _Phrase("".join(re.escape(mark) + r"[\ufe0f\p{Emoji_Modifier}]*" for mark in styled), "")
    before = f"(?<!{_LETTER})" if regex.match(_LETTER, wanted[0]) else ""
    after = f"(?!{_LETTER})" if regex.match(_LETTER, wanted[-1]) else ""
    body = r"\s+".join(map(re.escape, wanted.split()))
    return _Phrase(f"(?i){before}{body}{after}", wanted, _caseless(max(wanted.split(), key=len)) or "")


@lru_cache(maxsize=regexes.MOST_KEPT)
def _for_plain_form(expression: str) -> tuple[str, str] | None:
    """If it spells out a word: the expression with its accents composed, and the emphasis that it names."""
    spelt = _ESCAPES_AND_SETS.sub(" ", expression)
    if not regex.search(r"(?:\p{L}\p{M}*){2}", spelt) or re.search(r"\(\?<?!|\[\^", expression):
        return None
    return unicodedata.normalize("NFC", expression), "".join(re.findall(r"\\\*|[_~]", expression))


class Searchable:
    """A text to look for phrases and expressions in. Every span is a place in the text as it was given."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _with_emphasis(self) -> _Folded:
        return _Folded(self.text, [])

    @cached_property
    def _bare(self) -> _Folded:
        return _Folded(self.text, [span for pair in markup.emphasis(self.text) for span in pair])

    def _for(self, wanted: str) -> _Folded:
        """Whoever looks for an asterisk or an underscore must be shown them."""
        return self._with_emphasis if "*" in wanted or "_" in wanted or "~" in wanted else self._bare

    def phrase(self, phrase: str) -> Iterable[Span]:
        """In any case, but not inside a longer word. Punctuation or a symbol by itself is taken as it is."""
        expression, wanted, cue = _phrase(phrase)
        if not wanted:
            return regexes.spans(expression, self.text)
        folded = self._for(wanted)
        return folded.spans(expression) if folded.caseless is None or cue in folded.caseless else ()

    def edge(self, wanted: str, *, at_end: bool, any_case: bool = False) -> Span | None:
        """Where the text starts or ends with it. With `any_case`, a closing full stop may follow too."""
        folded, wanted = self._for(wanted), plain(wanted).strip().replace("\r\n", "\n")
        body = r"\r?\n".join(map(re.escape, wanted.split("\n")))
        if any_case:
            body = rf"(?i:{body})[.!。 ]*" if at_end else rf"(?i:{body})"
            body = f"(?<!{_LETTER}){body}(?!{_LETTER})"
        found = regex.search(rf"(?r){body}(?=\s*\Z)" if at_end else rf"\A\s*\K{body}", folded.text)
        return folded.origin(*found.span()) if found and wanted else None

    def matches(self, expression: str) -> Iterator[Span]:
        """An expression that spells out a word also finds it in the plain form.

        Any other is about characters, and so is one that says what must not be there.
        """
        yield from regexes.spans(expression, self.text)
        if plain_form := _for_plain_form(expression):
            composed, emphasis = plain_form
            folded = self._for(emphasis)
            if (folded.text, composed) != (self.text, expression):
                yield from folded.spans(composed)


def searchable(text: str) -> Searchable:
    known = _searchables.get()
    if known is None:
        return Searchable(text)
    return known.get(text) or known.setdefault(text, Searchable(text))


@contextmanager
def reading_once() -> Iterator[None]:
    """Within it, a text is brought to its plain form once, however many checks read it."""
    token = _searchables.set(_searchables.get() or {})
    try:
        yield
    finally:
        _searchables.reset(token)
