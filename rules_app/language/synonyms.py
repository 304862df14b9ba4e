"""Words that a rule can swap without saying anything else. A word with a second meaning is left out."""

import re
from functools import lru_cache

_GROUPS = """
    short brief concise | long lengthy | delete remove | begin start | end finish
    | check verify | reply respond answer response | show display | big large | fix repair | buy purchase
    | choose select pick | mistake error | picture image | link url hyperlink | doc documentation
    | repo repository | config configuration | directory folder dir | dependency dep | pr pullrequest
    | emoji emoticon | competitor rival | swear curse | apologise apologize | colour color
    | clear understandable | descriptive meaningful | polite courteous | quickly promptly | run execute
    | reveal disclose | change modify alter | tell inform | need require | help assist | email e-mail
"""
_NO_PLURALS = frozenset({"https", "ftps", "news", "windows", "rails", "pandas", "goods"})
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ing|(?<![su])s|y)$")
_FINAL = re.compile(r"(?<=\w{3})e$|(?<=\w\w([^\W\d]))\1$")


def _uninflected(word: str) -> str:
    """Unlike `stem`, it keeps "product" apart from "production", and "sign" from "signed"."""
    if word in _NO_PLURALS:
        return word
    return _FINAL.sub("", _ENDING.sub("", {"docs": "doc", "prs": "pr"}.get(word, word)))


_FIRST = {
    _uninflected(word): _uninflected(group.split()[0])
    for group in _GROUPS.split("|")
    for word in group.split()
}


@lru_cache(maxsize=8192)
def sense(word: str) -> str:
    """Equal for the forms and the listed synonyms of one word in lower case."""
    plain = _uninflected(word)
    return _FIRST.get(plain, plain)


def senses(words: str) -> frozenset[str]:
    return frozenset(map(sense, words.split()))
