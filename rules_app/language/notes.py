"""Part the lesson in a note from what surrounds it: who did it, on which task, and in what setting."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache
from statistics import fmean

from rules_app.language import lexicon, moods
from rules_app.language.words import content_words, fold, stem, terms, words

LONGEST_NOTE = 800
# Words that occur in any account of a mistake, and so do not tell one lesson from another.
_NARRATION = re.compile(
    r"(?:^|\bthe )(?:assistant|agent|model|bot)(?:['’]s)?\b|\b(?:at|in|on) (?:step|turn|index)s? \d+,?"
    r"|\b(?:incorrectly|wrongly|mistakenly|fail(?:ed|s) to|(?:al|even )though|however|despite)\b"
    r"|^(?:write|leave out|include)(?= “)|(?<=”) instead of(?= “)",  # How an edit with no note is told.
    re.IGNORECASE,
)
# Verbs and people that most instructions have, so that sharing one is not sharing a point.
_GENERAL = terms("check verify ask tell user customer first")
_PARTICULARS = re.compile(
    r"\S+://\S+|\S*/\S+/\S+"  # An address or a path.
    r"|#?\b(?=[\w-]*\d[\w-]*\d)[A-Za-z\d_-]{5,}(?<![a-z]{3})\b"  # An id.
    r"|(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)+\b"  # A name of several words.
)
_IDENTIFIER = re.compile(r"\b(?:[A-Z]+[a-z]+){3,}\b")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# In a note this short, a number is the lesson ("280 characters"). In a longer one it is a detail.
_SHORT_NOTE = 12
_NUMBER = re.compile(r"\W*\d[\W\d]*")
# What follows is the point: "cancelled without asking", "never cancel an order that has shipped".
_REQUIREMENT = re.compile(r"\b(?:without|until|unless)\b|^(?:never|do not|don't) .*? (?:that|which)\b")
_SETTING = re.compile(r"\b(?:before|after|when|whenever|while|if|during|once)\b[^,.;]*")
_PLACE = re.compile(r"\b(?:in|on|to|for)\b(?!.*\b(?:in|on|to|for)\b)[^,.;\d]*\.?$")
_CLAUSE_END = re.compile(r"[,.;:!](?: |$)")
_PAST = re.compile(r"\b(?:\w+[^\We]ed|was|were|did|had|said|gave|got|made|told|took|sent)\b")
# The kinds of mistake that agents of any trade make, by the words that people use for them. An account of a
# mistake is mostly about its task, and these few words are often all that it says of its lesson.
_FAULTS = {
    "consent": r"confirm\w*|consent\w*|approval|permission|go-ahead|explicit yes|(?:not|never) agreed?",
    "identity": r"(?:un)?authenticat\w*|identity",
    "hand-off": r"escalat\w*|(?:human|live) (?:agent|operator)s?|to (?:a |the )?humans?|handed (?:off|over)",
    "counting": r"(?:mis)?count(?:s|ed|ing)?|how many|number of",
    "arithmetic": r"(?:mis)?calculat\w*|(?:mis)?comput(?:ed?|es|ing|ation)|arithmetic|add(?:ed|ing) up",
    "invention": r"hallucinat\w*|fabricat\w*|invent(?:ed|s|ing|ion)?|ma[dk]e[ -]up",
    "part for whole": r"incomplete|partial\w*|(?:full|complete|whole|entire) list|comprehensive|exhaustive",
    "looping": r"loop(?:s|ed|ing)?|repeatedly|over and over|same (?:call|action|query|command)",
}


@dataclass(frozen=True)
class Gist:
    """What is left of a note for comparing it with others."""

    text: str
    # The words that say what to do, if the rest of the text only says when or where. Otherwise all its words.
    point: str
    setting: frozenset[str]
    # A note that has only particulars stays whole, or any two such notes would look the same.
    verbatim: str = ""

    @property
    def terms(self) -> frozenset[str]:
        return terms(self.text)

    @cached_property
    def faults(self) -> frozenset[str]:
        return faults_in(self.text)

    @cached_property
    def asks_for(self) -> list[str]:
        """The words of its first clause, if it plainly orders something to be done. A ban has none."""
        clause = _CLAUSE_END.split(fold(self.text), maxsplit=1)[0]
        bans = lexicon.NEGATION.search(clause) or lexicon.REMOVAL.search(clause)
        return content_words(clause) if moods.is_order(f"{clause}.") and not bans else []


@lru_cache(maxsize=4096)
def gist(note: str, boilerplate: frozenset[str] = frozenset()) -> Gist:
    text = " ".join(word for word in _general(note).split() if not _is_among(word, boilerplate))
    point, setting = _point_and_setting(fold(text))
    specific = " ".join(word for word in content_words(point) if stem(word) not in _GENERAL)
    if not specific:
        return Gist(text, " ".join(content_words(text)), frozenset(), "" if terms(text) else note)
    return Gist(text, specific, terms(setting) - _GENERAL)


def boilerplate(notes: Collection[str]) -> frozenset[str]:
    """The stems that open a good part of these notes, such as the names of a team's agents.

    A word is kept if its notes have little else to say, since then it is their lesson.
    """
    said = [[stem(word) for word in content_words(_general(note))] for note in set(notes)]
    anywhere = Counter(word for note in said for word in set(note))
    opening = Counter(word for note in said for word in set(note[:3]))
    common = {
        word
        for word, count in anywhere.items()
        if count >= max(4, len(said) / 4) and opening[word] >= count / 2
    }
    return frozenset(
        word for word in common if fmean(len(set(note) - common) for note in said if word in note) >= 3
    )


def share_only_a_setting(a: Gist, b: Gist) -> bool:
    """Whether all that two notes have in common is when or where one of them applies."""
    shared = (a.terms & b.terms) - _GENERAL
    return bool(shared) and any(each.setting and not shared & terms(each.point) for each in (a, b))


def own_demands(a: Gist, b: Gist) -> tuple[str, str] | None:
    """For two instructions about one thing that each ask for something more, the extra words of each."""
    if not (a.asks_for and b.asks_for):
        return None
    shared = a.terms & b.terms
    first, second = (" ".join(word for word in each.asks_for if stem(word) not in shared) for each in (a, b))
    shares_a_number = any(term.isdigit() for term in shared)
    return (first, second) if shared and first and second and not shares_a_number else None


@lru_cache(maxsize=4096)
def _general(note: str) -> str:
    """Without the particulars of its task, and with names from code spelled out as words."""
    text = _PARTICULARS.sub(" ", _NARRATION.sub(" ", note[:LONGEST_NOTE]))
    found = _IDENTIFIER.sub(lambda name: _WORD_START.sub(" ", name[0]), text).replace("_", " ").split()
    return " ".join(word for word in found if len(found) <= _SHORT_NOTE or not _NUMBER.fullmatch(word))


def _is_among(word: str, stems: frozenset[str]) -> bool:
    return bool(stems) and any(stem(first) in stems for first in words(word)[:1])


def _point_and_setting(text: str) -> tuple[str, str]:
    if requirement := _REQUIREMENT.search(text):
        return text[requirement.end() :], text[: requirement.end()]
    if settings := _SETTING.findall(text):
        return _SETTING.sub(" ", text), " ".join(settings)
    # In an instruction, "in posts" is where it applies. In a report, "on old data" may be the mistake.
    if (place := _PLACE.search(text)) and not _PAST.search(text[: place.start()]):
        return text[: place.start()], place[0]
    return text, ""


_FAULT_WORDS = {name: re.compile(rf"\b(?:{words})\b", re.IGNORECASE) for name, words in _FAULTS.items()}


def faults_in(note: str) -> frozenset[str]:
    return frozenset(name for name, words in _FAULT_WORDS.items() if words.search(note))
