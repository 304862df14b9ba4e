"""A call's labels are its target and its topic. This decides when two of either are the same."""

import json
import unicodedata
from functools import lru_cache
from typing import Any

import regex

from rules_app.language.words import fold, is_unspaced

MAX_TARGET_LENGTH = 200
MAX_TOPIC_LENGTH = 4000
# The share of the longer topic's words that the shorter must have.
_MOST_OF = 0.8
# C++, C# and 3.12 are one word each.
_WORD = regex.compile(
    r"\d+(?:[.,:/-]\d+)+|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー]+|[\p{L}\p{M}\p{N}]+[+#]*"
)
_FILLERS = frozenset(
    ["a", "an", "the", "of", "for", "on", "in", "about", "and", "to", "our", "your", "is", "are"]
)
# These change what the next word means, so they stay attached to it.
_BINDING = frozenset(["from", "no", "not", "never", "without", "before", "after", "over", "than"])


def as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def target(written: str) -> str:
    """`#General `, `general` and `GENERAL/` are one target."""
    folded = " ".join(unicodedata.normalize("NFKC", written).casefold().split())
    return (folded.strip("#@/ ") or folded)[:MAX_TARGET_LENGTH]


# Each call is compared with every topic in its window, while other calls of the tool wait.
@lru_cache(maxsize=4096)
def topic(written: str) -> frozenset[str]:
    """The words that name it, without case, accents, punctuation, order, fillers or an English plural."""
    found = _WORD.findall(regex.sub(r"'s\b", "", fold(written).replace("n't", " not")))
    named: set[str] = set()
    bound = ""
    for place, word in enumerate(found, 1):
        # The A of "vitamin A" is no filler.
        if word in _FILLERS and place < len(found):
            continue
        if word in _BINDING and place < len(found):
            bound += f"{word}_"
        else:
            named.add(bound + _singular(word))
            bound = ""
    return frozenset(named or fold(written).split())


def same_topic(one: frozenset[str], other: frozenset[str]) -> bool:
    """Whether the longer has all the shorter's words and few others, none a number or a negation."""
    shorter, longer = sorted((one, other), key=len)
    telling = any(regex.search(r"[\d_]", word) or is_unspaced(word) for word in longer - shorter)
    return bool(shorter) and shorter <= longer and len(shorter) >= _MOST_OF * len(longer) and not telling


def _singular(word: str) -> str:
    """The same for a word and its regular plural, though not always a word itself."""
    if len(word) < 4 or word == "news" or not word.isascii():
        return word
    return regex.sub(r"(?<=ch|sh|ss|x)es?$|(?<!s)s$", "", regex.sub(r"(?<=..)ies?$", "y", word))
