"""Split text into tokens that keep what `words` throws away: case, symbols and what is code."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b

from rules_app.language import lexicon
from rules_app.language.words import content_words, fold, is_unspaced, stem

CODE = re.compile(r"`+[^`]+`+")
_QUOTED = r"\"[^\"\n]{1,80}\"|“[^”\n]{1,80}”|„[^“\n]{1,80}“|«[^»\n]{1,80}»|「[^」\n]{1,80}」"
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f"
_HANGUL = "\uac00-\ud7a3"
# Weekdays and languages are one token, so that they can be looked up. Other Chinese characters stand alone.
_UNSPACED_TOKEN = (
    "(?:星期|[周週])[一二三四五六日天]|[月火水木金土日]曜日?|日本語|中国語|[英中日法德][语文語]|[欧美日]元"
    f"|[{_UNSPACED}]|[{_HANGUL}]+"
)
_LETTER = f"(?:[^\\W{_UNSPACED}{_HANGUL}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff\u200c])"
_WORD = rf"(?:(?<![\w-])(?:--?|~?/|\.{{1,2}}/?|[@#]))?{_LETTER}+(?:[-.'’/@:+]{_LETTER}+)*(?:\+\+|[#/])?"
_TOKEN = re.compile(rf"{CODE.pattern}|{_QUOTED}|{_UNSPACED_TOKEN}|{_WORD}|[<>!]=|\S")
_CODE_TOKEN = re.compile(r"[<>!=]=|=|[^\s=`]+")
_LOOKS_LIKE_CODE = re.compile(r"^(?:--?[^\W\d]|[~/.@#]\S)|[^\W\d][._@]\w\w|/$|\+\+$|\w#$|^[a-z]+[A-Z]")
_PUNCTUATION = frozenset(".,;:!*()-–—'‘’\"。、،؛")


@dataclass(frozen=True)
class Token:
    text: str
    # Code, a flag, a path or a quotation: its exact spelling is what it means.
    literal: bool = False
    # What the token is compared by. Empty for punctuation and for words such as "the".
    key: str = ""
    word: str = ""

    @property
    def is_punctuation(self) -> bool:
        return not self.literal and self.text in _PUNCTUATION

    @property
    def is_flag(self) -> bool:
        return self.literal and self.text.startswith("-") and len(self.text) > 1


@lru_cache(maxsize=8192)
def tokens(text: str) -> tuple[Token, ...]:
    found: list[Token] = []
    for piece in _TOKEN.findall(unicodedata.normalize("NFKC", text)):
        if CODE.fullmatch(piece):
            found += (_literal(part) for part in _CODE_TOKEN.findall(piece))
        elif len(piece) > 2 and piece[0] in '"“„«「':
            found.append(_literal(piece[1:-1]))
        else:
            found.append(_literal(piece) if _LOOKS_LIKE_CODE.search(piece) else _plain(piece))
    return tuple(found)


def without_code(text: str) -> str:
    """Puts a made-up word in the place of each literal, for code that reads only words.

    Otherwise `--no-verify` reads as a negation, `-d` as `-D`, and `--force` as part of `--force-with-lease`.
    """

    def replace(match: re.Match[str]) -> str:
        found = tokens(match[0])
        return " ".join(map(_stand_in, found)) if any(token.literal for token in found) else match[0]

    return _TOKEN.sub(replace, text)


def spelling(text: str) -> tuple[str, ...]:
    """Equal for two texts that differ only in spacing, a full stop, or the case of ordinary words."""
    return tuple(
        token.text if token.literal else token.text.casefold() for token in tokens(text.strip(" .。\n"))
    )


def _literal(text: str) -> Token:
    # `pnpm` in backticks is the same thing as pnpm without them.
    is_word = text.isalpha() and text.islower()
    return Token(text, literal=True, key=stem(fold(text)) if is_word else text, word=fold(text))


@lru_cache(maxsize=8192)
def _plain(text: str) -> Token:
    word = fold(text)
    if is_unspaced(word) or not word.isalpha():
        return Token(text, key="" if text in _PUNCTUATION else word, word=word)
    return Token(text, key=stem(word) if content_words(word) else "", word=word)


def _stand_in(token: Token) -> str:
    is_ordinary = content_words(token.word) == [token.word] and not lexicon.NEGATION.search(token.word)
    if token.text.isdigit() or (is_ordinary and len(token.text) > 1):
        return token.text
    digest = blake2b(token.text.encode(errors="replace"), digest_size=6).digest()
    # It is made of consonants, which `stem` leaves alone. The sign stops it being read as a unit.
    return "§" + "".join("bcfghjkmnpqrtvwxz"[byte % 17] for byte in digest)
