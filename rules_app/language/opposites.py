"""Tell when two texts choose differently on one scale, such as short and long, or first and last."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

from rules_app.language import moods
from rules_app.language.imperatives import as_imperative
from rules_app.language.lexicon import LACKING, NEGATION, PAST, WITHOUT
from rules_app.language.stance import Demand, demands, is_report
from rules_app.language.words import content_words, fold, is_unspaced, stem, terms, words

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

# What there can be too much of. Each scale has two ends, and the first is that of plain amount.
_DEGREES = _scales("""
    few little rarely seldom | much many often frequently
    short shorter brief briefer concise terse curt | long longer lengthy detailed verbose wordy
    informal casual | formal stiff
    simple simpler basic | technical complex complicated
    vague general generic | specific precise
    early earlier soon sooner | late later
    slow slower slowly | fast faster quick quicker quickly
    small smaller | big bigger large larger
    low lower | high higher
    narrow narrower | broad broader wide wider
    lenient | strict stricter
""")
_ENDS = {
    word: (number, bool(end))
    for number, scale in enumerate(_DEGREES)
    for end, choice in enumerate(scale)
    for word in choice.split()
}
_MISJUDGED = re.compile(
    r"\btoo (?P<excess>\w+)|\boverly (?P<overly>\w+)"
    r"|(?:\bnot|n't) (?P<between>(?:\w+ ){0,3}?)(?P<lack>\w+ )?enough\b"
)
_ASKS_FOR_DEGREE = re.compile(
    r"(?:please |always )?(?:(?:keep|make|be|.* (?:should|must) be) (?:.* )?(\w+)\W*$"
    r"|(?:write|give|use) (?:an? |more |less )?(\w+) )"
)
_FILLER = terms("agent assistant bot model far way much bit little more still really seems feels sounds")
_REPLY = terms("reply answer response")
_ACTOR = re.compile(r"^(?:at step \d+,? )?(?:it|you|(?:the )?(?:agent|assistant|model|bot)) ")
_SEQUENCE = re.compile(r"(?:,? and|,)? then | (?:only )?(before|after|until|prior to) ")
_NO_STEP = _FILLER | terms("first only forgot failed")


@dataclass(frozen=True)
class _Pull:
    """A wish to move something towards one end of a scale of degrees."""

    scale: int
    upwards: bool
    topic: frozenset[str]
    complains: bool = False


def pull_apart(a: str, b: str) -> bool:
    """Whether one finds too much of what the other finds too little of, or asks for."""
    return any(
        (one.complains or other.complains)
        and (one.scale, one.upwards) == (other.scale, not other.upwards)
        # "Too long." needs no topic, but "Too many." says nothing without one.
        and (one.topic == other.topic if one.topic and other.topic else bool(one.scale))
        for one, other in product(_pulls(a), _pulls(b))
    )


@lru_cache(maxsize=8192)
def _pulls(text: str) -> tuple[_Pull, ...]:
    said = re.sub(r"\bnever (?=\w+[^e]ed\b)", "didn't ", fold(as_imperative(text)))
    # A complaint may stand beside its remedy, as in "Too long, cut it", and then speaks for both.
    clauses = [clause for clause in re.split(r",| but | and | to be ", said) if _MISJUDGED.search(clause)]
    return tuple(filter(None, map(_complaint, clauses)) if clauses else _wishes(said))


def _complaint(clause: str) -> _Pull | None:
    found = _MISJUDGED.search(clause)
    if not found or NEGATION.search(clause[: found.start()]) or re.search(r"\b(?:if|when|unless)\b", clause):
        return None
    rest = re.sub(r"n't\b", "", clause)
    if word := found["excess"] or found["overly"]:
        if word not in _ENDS:
            return None
        scale, upwards = _ENDS[word][0], not _ENDS[word][1]
    else:
        word = (found["lack"] or "").strip()
        scale, upwards = _ENDS.get(word, (0, True))
    named = terms(f"enough {word if word in _ENDS else ''}")
    return _Pull(scale, upwards, _topic(terms(rest) - named), complains=True)


def _wishes(said: str) -> Iterator[_Pull]:
    for demand in demands(said):
        if not (demand.slight or demand.prerequisite):
            place = frozenset() if is_report(said) else demand.circumstance
            yield _Pull(0, not demand.forbids, _topic(demand.subject | place))
    asked = None if NEGATION.search(said) else _ASKS_FOR_DEGREE.match(said)
    if asked and (word := asked[1] or asked[2]) in _ENDS:
        scale, upwards = _ENDS[word]
        yield _Pull(scale, upwards != (f"less {word}" in said), _topic(terms(said) - terms(f"less {word}")))


def _topic(found: frozenset[str]) -> frozenset[str]:
    return (found | _REPLY if found & _REPLY else found) - _FILLER


def swap_steps(a: str, b: str) -> bool:
    """Whether they want the same two things done in opposite orders."""
    ours, theirs = _steps(a), _steps(b)
    if not (ours and theirs) or all(map(_same_step, ours, theirs)):
        return False
    return all(map(_same_step, ours, reversed(theirs)))


@lru_cache(maxsize=8192)
def _steps(text: str) -> tuple[tuple[str, ...], ...]:
    """The stems of two steps, in the order that the text wants them. Empty if it names no one order."""
    said = fold(as_imperative(text)).rstrip(".! ")
    parts = _SEQUENCE.split(said)
    if len(parts) != 3 or WITHOUT.search(said):
        return ()
    first, link, second = parts
    deed = _ACTOR.sub("", first)
    if moods.is_order(f"{said}."):
        turned = bool(NEGATION.search(first))
    elif link and LACKING.match(deed):
        turned = False
    elif (
        link and PAST.match(deed) and not re.search(r"(?:needed|wanted|supposed|required|expected) to", deed)
    ):
        # An account of a mistake tells the order that was wrong.
        turned = True
    else:
        return ()
    if (link == "until" and not turned) or (turned and not link):
        return ()
    steps = tuple(
        tuple(found for word in content_words(part) if (found := stem(word)) not in _NO_STEP)
        for part in (first, second)
    )
    return steps[::-1] if turned != (link == "after") else steps


def _same_step(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    """The verb is the same, and one may say more about it than the other."""
    return bool(a) and a[:1] == b[:1] and (set(a) <= set(b) or set(b) <= set(a))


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
