"""How a text and a query are cut into words. The databases only store the result, so both find the same."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import regex
from py_rust_stemmers import SnowballStemmer

# Raise it when a text's entries change, and every workspace rebuilds its indexes.
VERSION = 2
MAX_TERMS, MAX_LENGTH = 20, 200
# These belong to a word, as in `get_user`, `#launch` and `100%`. So do currency signs and emoji.
SIGNS = "_#$%@+"
# Put in front of a stem, so that no query takes it for a word of the text.
STEM = "~"
# Thai, Lao, kana and Chinese characters have no spaces. Each is a word, and a query for several a phrase.
UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f"
# PostgreSQL's `tsvector` may not pass 1 MB, and a word with signs is in it several times.
_ENTRY_BYTES, _ENDINGS = 80_000, 8
# Each entry of a long text repeats the end of the one before, so that a phrase is whole in one of them.
_OVERLAP = 4000
_SIGN = regex.compile(rf"[{SIGNS}\p{{Sc}}\p{{So}}]")
# Arabic and Persian keyboards give different characters for the same letters and digits.
_VARIANTS = "\u064a\u0649\u0643" + "".join(
    chr(zero + digit) for zero in (0x660, 0x6F0) for digit in range(10)
)
_USUAL = str.maketrans(_VARIANTS, "\u06cc\u06cc\u06a9" + "0123456789" * 2)
# Accents, Arabic vowel marks and the stroke that stretches a word, and the selectors of an emoji's style.
_IGNORED = regex.compile(r"(?<=[a-z])[\u0300-\u036f]+|[\u0640\u064b-\u0652\ufe00-\ufe0f]")
_PUNCTUATION = regex.compile(r"[^\p{L}\p{N}\p{M}\p{Sc}\p{So}" + SIGNS + "]")
# A table for UTF-8 that lowers ASCII letters, and puts a space for ASCII punctuation.
_ASCII = re.sub(rf"[^a-z0-9{SIGNS}\x80-\xff]".encode(), b" ", bytes(range(256)).lower())
_NO_SIGNS = bytes.maketrans(SIGNS.encode(), b" " * len(SIGNS))
_QUERY = re.compile(r'["“”„]([^"“”„]*)(["“”„]?)|[^\s"“”„]+')
# A pasted sentence has these around its words.
_OF_A_SENTENCE = "'‘’.,;:!?()[]{}«»。，、！？؟،"
_STEMMER = SnowballStemmer("english")


@dataclass(frozen=True)
class Entry:
    """A row of an index."""

    # The words in their order, with no signs.
    words: str
    # What else finds it: stems, and the words that have signs.
    others: list[str]


@dataclass(frozen=True)
class Term:
    """A word of a query, or a quoted phrase. A row must have every term."""

    typed: str
    # These stand side by side.
    words: tuple[str, ...] = ()
    # These may stand anywhere.
    signed: tuple[str, ...] = ()
    # Whether the last word may go on.
    open: bool = True
    # Any word with this stem will do too.
    stem: str = ""
    # It has punctuation that no index holds, as `--force` has, and that is looked for in the text itself.
    literal: str = ""


def tokens(text: str) -> list[str]:
    """Its words in lower case, without accents and with their signs."""
    return _spaced(text).split()


def entries(texts: Iterable[str]) -> Iterator[Entry]:
    """At least one. No phrase leads from one text into the next."""
    whole = f" {STEM} ".join(map(_spaced, texts)).encode()
    if len(whole) > _ENTRY_BYTES:
        whole = b" ".join(word[: MAX_LENGTH * 4] for word in whole.split())
    start = 0
    while (end := whole.find(b" ", start + _ENTRY_BYTES)) > 0:
        yield _entry(whole[start:end])
        start = whole.find(b" ", end - _OVERLAP)
    yield _entry(whole[start:])


def terms(query: str) -> list[Term]:
    found = []
    for each in _QUERY.finditer(query):
        quoted = each[1] is not None
        if typed := (each[1] if quoted else each[0]).strip()[:MAX_LENGTH]:
            # A quote that is not closed is still being typed, and one that was cut may end within a word.
            found.append(_term(typed, quoted, open=not each[2] or len(typed) == MAX_LENGTH))
    return list(dict.fromkeys(found))[:MAX_TERMS]


def stem(word: str) -> str:
    return str(_STEMMER.stem_word(word))


def _term(typed: str, quoted: bool, open: bool) -> Term:
    cut = tokens(typed)
    signed = tuple(word[:MAX_LENGTH] for word in cut if _SIGN.search(word))
    plain = tuple(_SIGN.sub(" ", " ".join(cut)).split())
    if not cut:
        return Term(typed, literal=typed)
    bare = typed.rstrip(_OF_A_SENTENCE).lstrip(_OF_A_SENTENCE.replace(".", "")) or typed
    literal = bare if _PUNCTUATION.search(bare[0] + bare[-1]) else ""
    if len(cut) == 1 and signed:
        return Term(typed, (), signed, open, literal=literal)
    has_forms = not quoted and len(cut) == 1 and cut[0].isascii() and cut[0].isalpha()
    return Term(typed, plain, signed, open, stem(cut[0]) if has_forms else "", literal)


def _spaced(text: str) -> str:
    spaced = text.encode(errors="replace").translate(_ASCII).decode()
    # Most texts that are not ASCII have only a few such words, and folding is slow.
    return spaced if text.isascii() else " ".join(map(_folded, spaced.split()))


def _folded(word: str) -> str:
    if word.isascii():
        return word
    word = unicodedata.normalize("NFKC", word).casefold().translate(_USUAL)
    word = unicodedata.normalize("NFC", _IGNORED.sub("", unicodedata.normalize("NFD", word)))
    return re.sub(f"([{UNSPACED}])", r" \1 ", _PUNCTUATION.sub(" ", word))


def _entry(spaced: bytes) -> Entry:
    text = spaced.decode(errors="ignore")
    unusual = [word for word in set(text.split()) if not word.isalnum() and _SIGN.search(word)]
    plain = spaced.translate(_NO_SIGNS).decode(errors="ignore")
    if any(not word.isascii() for word in unusual):
        plain = _SIGN.sub(" ", plain)
    words = plain.split()
    english = [word for word in set(words) if word.isascii() and word.isalpha() and len(word) < MAX_LENGTH]
    stems = {
        STEM + each for word, each in zip(english, _STEMMER.stem_words(english), strict=True) if each != word
    }
    return Entry(" ".join(words), sorted(stems.union(*map(_endings, unusual))))


def _endings(word: str) -> set[str]:
    """A query matches from the start of a word, and `user_id` should find `get_user_id` too."""
    signs = list(_SIGN.finditer(word))
    starts = sorted({0, *(at for sign in signs for at in sign.span())})
    endings = {word[at : at + MAX_LENGTH] for at in starts[:_ENDINGS] if at <= signs[-1].start()}
    return endings | {sign[0] for sign in signs}
