"""Tell when two instructions are the same but for one value, in a place where only one fits."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

from rules_app.language import lexicon
from rules_app.language.alternatives import Value, values_of
from rules_app.language.slots import Slot, chooses, is_for_its_usual_job, is_grammar, is_version, takes_one
from rules_app.language.synonyms import sense
from rules_app.language.tokens import Token, tokens, without_code
from rules_app.language.words import fold

_LONGEST_VALUE = 4
_REJECTED = re.compile(
    r",? (?:instead of|rather than|but|over(?! \d)|and (?:never|not|do not|don't)) .*|, (?:not|never|no) .*",
    re.IGNORECASE,
)
_DENIALS = frozenset({"no", "not", "never", "cannot"})
_TURNING_WORDS = _DENIALS | {"before", "after", "without", "unless"}
_CONDITION = re.compile(r" (?:when|if|unless) .*")


@dataclass(frozen=True)
class _Choice:
    value: Value
    slot: Slot
    # What else the sentence says.
    rest: frozenset[str]


class _Wish:
    """A sentence that asks for something."""

    def __init__(self, said: tuple[Token, ...]) -> None:
        self.tokens = said
        self.meanings = [_meaning(token) for token in said]
        self.content = frozenset(filter(None, self.meanings))

    @cached_property
    def choices(self) -> list[_Choice]:
        """Each listed value that it chooses. "Convert tabs to spaces" names two of a kind: no choice."""
        named = [
            (value, Slot.within(self.tokens, at, at + 1))
            for at, token in enumerate(self.tokens)
            for value in values_of(token.text)
        ]
        return [
            _Choice(value, slot, self._besides(value))
            for value, slot in named
            if all(each == value and chooses(at, value.kind) for each, at in named if each.kind == value.kind)
        ]

    def _besides(self, value: Value) -> frozenset[str]:
        return frozenset(
            meaning
            for token, meaning in zip(self.tokens, self.meanings, strict=True)
            if meaning and token.key not in value.kind.topic and value not in values_of(token.text)
        )

    def only_difference(self, other: "_Wish") -> Slot | None:
        """The adjoining words that the other lacks, with the rest of the name that they belong to."""
        places = [at for at, meaning in enumerate(self.meanings) if meaning and meaning not in other.content]
        if not places or places[-1] - places[0] >= _LONGEST_VALUE:
            return None
        start, end = places[0], places[-1] + 1
        if self.tokens[start].text.istitle():
            while start > 1 and self.tokens[start - 1].text.istitle():
                start -= 1
            while end < len(self.tokens) and self.tokens[end].text.istitle():
                end += 1
        return Slot.within(self.tokens, start, end)


def differing_values(a: str, b: str) -> tuple[str, str] | None:
    """The value that each of two sentences chooses, if that is all the difference between them."""
    one, other = _wish(a), _wish(b)
    if not one or not other:
        return None
    slots = _listed_values(one, other) or _other_values(one, other)
    return (str(slots[0]), str(slots[1])) if slots else None


@lru_cache(maxsize=8192)
def _wish(sentence: str) -> _Wish | None:
    """What the sentence asks for, less what it rejects. None for a ban: two bans never conflict."""
    wanted = _REJECTED.sub("", sentence)
    said = fold(without_code(wanted))
    if lexicon.NEGATION.search(_CONDITION.sub("", said)) or lexicon.UNSPACED_CONDITION.search(said):
        return None
    if lexicon.REMOVAL.match(said) and not re.search(" (?:with|using|via) ", said):
        return None
    return _Wish(tuple(token for token in tokens(wanted) if not token.is_punctuation))


def _meaning(token: Token) -> str:
    """What a token is compared by. Empty for grammar, except small words that reverse a meaning."""
    if token.literal and not (token.text.isalpha() and token.text.islower()):
        return token.text
    return "" if is_grammar(token) and token.word not in _TURNING_WORDS else sense(token.word)


def _listed_values(one: _Wish, other: _Wish) -> tuple[Slot, Slot] | None:
    for first, second in product(one.choices, other.choices):
        if first.value.kind != second.value.kind or first.value == second.value:
            continue
        if first.rest == second.rest or _is_a_case_of(first, second) or _is_a_case_of(second, first):
            return first.slot, second.slot
    return None


def _is_a_case_of(narrow: _Choice, wide: _Choice) -> bool:
    """As "Use pnpm in the frontend" is of the choice that "Use npm" makes."""
    kind = narrow.value.kind
    # A command that a rule only quotes would otherwise clash with every command of the other tool.
    if wide.slot.opens_a_command and not wide.slot.before:
        return False
    if (narrow.rest - wide.rest) & _DENIALS:
        return False
    is_near = wide.rest < narrow.rest and (not wide.rest or len(narrow.rest) <= 2 * len(wide.rest))
    return kind.convention and is_near and is_for_its_usual_job(narrow.slot, kind)


def _other_values(one: _Wish, other: _Wish) -> tuple[Slot, Slot] | None:
    """Values that no list has: names, versions, flags, paths."""
    if len(one.content ^ other.content) > 2 * _LONGEST_VALUE:
        return None
    first, second = one.only_difference(other), other.only_difference(one)
    if not first or not second or not _exclude_each_other(first, second):
        return None
    if any(slot.is_circumstance or slot.is_one_of_many for slot in (first, second)):
        return None
    around = [set(map(_meaning, slot.before + slot.after)) - {""} for slot in (first, second)]
    # "The default is ..." does not say the default of what.
    is_vague = around[0] == {"default"} and first.governor != second.governor
    return (first, second) if around[0] == around[1] and not is_vague else None


def _exclude_each_other(one: Slot, other: Slot) -> bool:
    if one.value[0].is_flag or other.value[0].is_flag:
        are_flags = all(
            slot.value[0].is_flag and all(token.literal or token.word.isdigit() for token in slot.value)
            for slot in (one, other)
        )
        return are_flags and _flags_clash(one, other)
    if is_version(one) and is_version(other):
        short, long = sorted((str(slot).lstrip("v").removesuffix(".x") for slot in (one, other)), key=len)
        return not f"{long}.".startswith(f"{short}.")
    if str(one).casefold() == str(other).casefold():
        is_code = all(token.literal for token in one.value + other.value)
        return is_code and all(slot.is_in_a_choice or takes_one(slot) for slot in (one, other))
    return takes_one(one) and takes_one(other) and set(values_of(str(one))).isdisjoint(values_of(str(other)))


def _flags_clash(one: Slot, other: Slot) -> bool:
    """Most flags can be given together. Variants of one cannot, nor can two ways to spell out one command."""
    short, long = sorted((str(slot).casefold().replace("--no-", "--") for slot in (one, other)), key=len)
    if short == long or long.startswith(f"{short}-"):
        return True
    return all(slot.before and slot.before[-1].literal and slot.is_in_a_choice for slot in (one, other))
