"""Tell when two instructions choose differently on one scale, such as short and long."""

import re
from dataclasses import replace
from functools import lru_cache

from rules_app.language.lexicon import NEGATION, WITHOUT
from rules_app.language.stance import Demand
from rules_app.language.words import fold, is_unspaced, stem, terms, words

Scale = list[str]


def _scales(text: str) -> list[Scale]:
    """A scale on each line, with a bar between choices that exclude each other."""
    return [line.split("|") for line in fold(text).strip().splitlines()]


_QUALITIES = _scales("""
    short brief concise terse kurz brève breve 简短 简洁 簡潔 | long lengthy detailed verbose lang 详细 詳細
    formal förmlich formel vouvoyez siezen 正式 | informal casual colloquial tutoyez duzen 随意
    serious sober | playful humorous funny
    simple plain | technical ornate
    active | passive
    british | american
    singular | plural
    ascending | descending
    newest latest | oldest earliest
    cheapest | priciest
    public | private
    light | dark
    uppercase | lowercase
    manual | automatic
    synchronous | asynchronous
    absolute | relative
    mutable | immutable
    single | double
    accept approve grant | reject decline deny refuse
    increase raise | decrease reduce
""")
_MANNER = terms("tone style voice language spelling wording manner way units format order possible")
# Phrases that are opposites only in these settings. Each has the rest of its sentence in groups.
_REVERSALS = [
    (re.compile(pattern.format(one)), re.compile(pattern.format(other)))
    for pattern, one, other in (
        (r"((?:turn|switch)\b.*?) {}\b(.*)", "on", "off"),
        (r"(round\b.*?) {}\b(.*)", "up", "down"),
        (r"((?:show|quote|display|list|state|give)\b.* prices?) {}\b(.*)", "with", "without"),
        (r"(.*)\b{}\b(.*)", "including", "excluding"),
        (r"(.*)\b{} case\b(.*)", "title", "sentence"),
        (r"(.+) {}((?: a| per) \w+)?", "once", "twice"),
        (r"((?:put|place)\b.* at the) {}\b(.*)", "(?:top|start|beginning)", "(?:bottom|end)"),
        (r"(.* mit) {}( an)?", "sie", "du"),
    )
]


def reverse_each_other(a: str, b: str) -> bool:
    """As "Turn caching on" and "Turn caching off" do. Two bans never do: both can be obeyed."""
    return any((number, not side, rest) in _reversals(b) for number, side, rest in _reversals(a))


@lru_cache(maxsize=8192)
def _reversals(text: str) -> frozenset[tuple[int, bool, frozenset[str]]]:
    """For each reversal in it: which one, which side, and the terms around it."""
    said = fold(text).removeprefix("always ").rstrip(".! ")
    if NEGATION.search(said):
        return frozenset()
    return frozenset(
        (number, bool(side), terms(" ".join(match.groups(""))))
        for number, sides in enumerate(_REVERSALS)
        for side, pattern in enumerate(sides)
        if (match := pattern.fullmatch(said))
    )


def choices(one: Demand, text: str, other: Demand, other_text: str) -> tuple[Demand, Demand] | None:
    """If two wishes choose differently for one thing, what is left of each without its choice."""
    shared = scales_in(text) & scales_in(other_text)
    if not shared or bool(WITHOUT.search(fold(text))) != bool(WITHOUT.search(fold(other_text))):
        return None
    for number in sorted(shared):
        scale = _QUALITIES[number]
        first, second = _quality(scale, one, text), _quality(scale, other, other_text)
        if first and second and first != second:
            a, b = _without(one, first), _without(other, second)
            if _same_thing(a.subject, b.subject):
                return a, b
    return None


@lru_cache(maxsize=8192)
def scales_in(text: str) -> frozenset[int]:
    return frozenset(number for number, scale in enumerate(_QUALITIES) if _only_choice(scale, text))


def _only_choice(scale: Scale, text: str) -> frozenset[str]:
    """The whole word must be there too, since "informal" and "information" have one stem."""
    named = [choice for choice in scale if terms(choice) & terms(text)]
    named = [choice for choice in named if any(word in fold(text) for word in choice.split())]
    return terms(named[0]) if len(named) == 1 else frozenset()


def _quality(scale: Scale, wish: Demand, text: str) -> frozenset[str]:
    """The text "Keep posts short" chooses; "Flag short posts" only picks some out."""
    choice = _only_choice(scale, text)
    if not choice & wish.subject:
        return frozenset()
    as_manner = any(word.endswith("ly") and stem(word) in choice for word in words(text))
    chooses = not wish.action or wish.action & choice or as_manner or any(map(is_unspaced, wish.action))
    return choice if chooses else frozenset()


def _without(wish: Demand, choice: frozenset[str]) -> Demand:
    dropped = choice | _MANNER
    return replace(wish, subject=wish.subject - dropped, circumstance=wish.circumstance - dropped)


def _same_thing(a: frozenset[str], b: frozenset[str]) -> bool:
    """Character pairs get slack, as they span words."""
    return a == b or (bool(a and b) and any(map(is_unspaced, a | b)) and (a <= b or b <= a))
