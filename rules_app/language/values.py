"""Tell when two instructions are the same but for one value, in a place where only one fits.

"Deploy on Monday" and "Deploy on Thursday" choose a day. "Run the linter" and "Run the tests" differ
as little, but choose nothing, and neither does "Reply to French customers". So it matters both what
the word is and where it stands.
"""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise, product

from rules_app.language import lexicon
from rules_app.language.alternatives import TIMES, Kind, Value, values_of
from rules_app.language.synonyms import sense
from rules_app.language.tokens import Token, tokens, without_code
from rules_app.language.words import fold, is_unspaced, stem, vocabulary


def _stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, vocabulary(words)))


_SKIPPED = vocabulary(
    "a an the our your my only always just please der die das den dem le la les el los las immer toujours"
)
_CHOOSING = _stems(
    """
    use uses using used prefer choose pick select target require follow adopt stick
    verwende benutze nutze utilise utilisez usa utiliza use используй используйте
    """
)
_ADDRESSING = _stems("ask contact call cc")
_IS = vocabulary("is are be = ist sind est sont es son é è")
_BY_MEANS = vocabulary("to into with as by via through from at against mit an à avec con com per par por")
_WITHIN = vocabulary("in on under inside off auf im am en em sur dans на в по به")
_CONDITIONS = vocabulary(
    """
    if when whenever unless while before after for about that which who until
    wenn für bei si quand pour para cuando если для
    """
)
_NO_NOUNS = (
    _BY_MEANS | _CONDITIONS | vocabulary("first only everywhere exclusively now today throughout going")
)
_BEFORE_A_VERB = _IS | vocabulary("to and then must should you we") | {""}
_PLACING = _stems(
    """
    store keep put place save write written file track log post publish schedule host run test deploy work live go
    belong create open define implement develop commit base branch build hold held meet
    """
)
_PROCESSING = _stems("format build install lint manage bundle compile parse validate test render deploy")
# Any number of things can be supported or mentioned, so these verbs choose nothing.
_ADMITTING = _stems("support accept allow understand handle may can could also compatible familiar available")
_CONSULTING = _stems("refer see read consult check reply respond add include mention comply conform link be")
_BENEFITS = _stems(
    """
    readability clarity performance speed safety security consistency simplicity maintainability efficiency
    emphasis quality better improve reduce avoid prevent ensure help make keep
    """
)
_NAMED_THINGS = _stems("team branch channel folder directory queue bucket time timezone format region server")
_NUMBERED = _stems("version port release level api schema sdk edition standard")
_VERSION = re.compile(r"v?\d+(?:\.(?:\d+|x))*")
_REST_OF_SENTENCE = re.compile(
    r",? (?:instead of|rather than|but|and never|and not|and do not|and don't) .*|, (?:not|never|no) .*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Slot:
    """Some adjoining words of a sentence, and what stands around them."""

    before: tuple[Token, ...]
    value: tuple[Token, ...]
    after: tuple[Token, ...]

    def __str__(self) -> str:
        return " ".join(token.text for token in self.value)

    @cached_property
    def leading(self) -> list[str]:
        counted = (token for token in self.before if not token.word.isdigit())
        return [token.word for token in counted if token.word not in _SKIPPED or token.literal]

    @property
    def governor(self) -> str:
        """The word that it hangs on: "on" in "on the main branch"."""
        return self.leading[-1] if self.leading else ""

    @property
    def described(self) -> Token | None:
        """The noun that it only describes: "customers" in "French customers"."""
        if not self.after or not self.after[0].key or not self.after[0].word[:1].isalpha():
            return None
        return None if self.after[0].word in _NO_NOUNS else self.after[0]

    def follows(self, verbs: frozenset[str]) -> bool:
        """Whether one of these stands before it, in a verb's place: first, or after "to" or "must" or the like."""
        return any(
            stem(word) in verbs and (previous in _BEFORE_A_VERB or previous.endswith(("s", "ly")))
            for previous, word in pairwise(["", *self.leading])
        )

    @property
    def is_one_of_many(self) -> bool:
        return not _ADMITTING.isdisjoint(map(stem, self.leading))

    @property
    def is_circumstance(self) -> bool:
        """It says when the rule holds. In "The port for tests is 80" that part is over before it."""
        for word in reversed(self.leading):
            if word in _CONDITIONS:
                return word not in ("for", "fur", "pour", "para") or not self._hangs_on_a_later_word()
        return False

    def _hangs_on_a_later_word(self) -> bool:
        return self.governor in _IS | _BY_MEANS | _WITHIN or stem(self.governor) in _CHOOSING

    @property
    def is_defined(self) -> bool:
        """As in "The currency is EUR" and "EUR is the currency"."""
        following = [token.word for token in self.after[:2]]
        return self.governor in _IS or (not self.leading and following in (["is", "the"], ["is", "our"]))

    @property
    def is_destination(self) -> bool:
        return self.governor in _WITHIN and (self.follows(_PLACING) or not _IS.isdisjoint(self.leading[-2:]))

    @property
    def has_purpose(self) -> bool:
        """As in "Use X for parsing". Many things can be used "for readability"."""
        around = [token.word for token in self.after]
        purpose = bool(around) and around[0] in ("for", "to", "as", "fur", "zum", "als", "pour", "para")
        return purpose and _BENEFITS.isdisjoint(map(stem, around))


def differing_values(a: str, b: str) -> tuple[str, str] | None:
    """The value that each of two sentences chooses, if that is all the difference between them."""
    one, other = _wish(a), _wish(b)
    if not one or not other:
        return None
    slots = _known_values(one, other) or _other_values(one, other)
    return (str(slots[0]), str(slots[1])) if slots else None


@lru_cache(maxsize=8192)
def _wish(sentence: str) -> tuple[Token, ...]:
    """Without what it rejects. Nothing for a ban, since two bans can always both be obeyed."""
    wanted = _REST_OF_SENTENCE.sub("", sentence)
    said = fold(without_code(wanted))
    if lexicon.NEGATION.search(said) or lexicon.UNSPACED_CONDITION.search(said):
        return ()
    if lexicon.REMOVAL.match(said) and not re.search(" (?:with|using|via) ", said):
        return ()
    return tuple(token for token in tokens(wanted) if not token.is_punctuation)


def _slot(sentence: tuple[Token, ...], start: int, end: int) -> _Slot:
    return _Slot(sentence[:start], sentence[start:end], sentence[end:])


def _known_values(one: tuple[Token, ...], other: tuple[Token, ...]) -> tuple[_Slot, _Slot] | None:
    for (value, slot, rest), (rival, rival_slot, rival_rest) in product(_choices(one), _choices(other)):
        if value.kind != rival.kind or value == rival:
            continue
        less, more = sorted((rest, rival_rest), key=len)
        if less == more or (
            value.kind.convention and less < more and (not less or len(more) <= 2 * len(less))
        ):
            return slot, rival_slot
    return None


@lru_cache(maxsize=8192)
def _choices(sentence: tuple[Token, ...]) -> list[tuple[Value, _Slot, frozenset[str]]]:
    """Each listed value that the sentence chooses, with what else it says."""
    named = [(value, at) for at, token in enumerate(sentence) for value in values_of(token.text)]
    found = []
    for value, at in named:
        slot = _slot(sentence, at, at + 1)
        # "Convert tabs to spaces" and "Use npm or pnpm" name two of a kind.
        of_its_kind = [
            (each, _slot(sentence, place, place + 1)) for each, place in named if each.kind == value.kind
        ]
        if all(each == value and _chooses(where, value.kind) for each, where in of_its_kind):
            rest = (token for token in sentence if value not in values_of(token.text))
            found.append((value, slot, _said([token for token in rest if token.key not in value.kind.topic])))
    return found


def _chooses(slot: _Slot, kind: Kind) -> bool:
    if slot.is_circumstance or slot.is_one_of_many:
        return False
    # Word order says little in a script without spaces.
    if any(is_unspaced(token.word) for token in slot.before + slot.after) or slot.value[0].is_flag:
        return True
    if kind.name in TIMES:
        if slot.described and slot.governor not in _BY_MEANS | _WITHIN | {"every", "each"}:
            return False
        return not slot.follows(_CHOOSING) or stem(slot.governor) in _CHOOSING
    if stem(slot.governor) in _CHOOSING:
        return True
    if slot.described and slot.described.key not in kind.topic:
        # A command, as in "Run npm test".
        return kind.convention and (
            slot.governor in ("run", "with", "via", "=") and slot.value[0].text.islower()
        )
    if slot.governor in _WITHIN:
        return slot.is_destination or not kind.place
    is_command = kind.convention and slot.governor == "run" and bool(slot.described)
    is_complement = slot.follows(_stems("make paint colour color book mark set")) and not kind.place
    return slot.is_defined or slot.governor in _BY_MEANS or is_command or is_complement


def _said(sentence: list[Token] | tuple[Token, ...]) -> frozenset[str]:
    """What is left to compare: content, and the small words that turn a meaning round."""
    return frozenset(
        token.key if token.literal and not token.text.isalpha() else sense(token.word)
        for token in sentence
        if token.word in ("before", "after", "without", "unless")
        or (token.key and token.key not in _CHOOSING and token.word not in _SKIPPED | _IS | {"run"})
    )


def _other_values(one: tuple[Token, ...], other: tuple[Token, ...]) -> tuple[_Slot, _Slot] | None:
    """Values that no list has: names, versions, flags, paths."""
    first, second = _only_difference(one, other), _only_difference(other, one)
    if not first or not second or _said(first.before + first.after) != _said(second.before + second.after):
        return None
    if any(slot.is_circumstance or slot.is_one_of_many for slot in (first, second)):
        return None
    if set(values_of(str(first))) & set(values_of(str(second))):
        return None
    if first.value[0].is_flag or second.value[0].is_flag:
        clash = _flags_clash(first, second)
    elif _is_version(first) and _is_version(second):
        shorter, longer = sorted(
            (str(slot).lstrip("v").removesuffix(".x") for slot in (first, second)), key=len
        )
        clash = not f"{longer}.".startswith(f"{shorter}.")
    elif str(first).casefold() == str(second).casefold():
        clash = all(slot.follows(_CHOOSING) or _takes_one(slot) for slot in (first, second))
    else:
        clash = _takes_one(first) and _takes_one(second)
    return (first, second) if clash else None


def _only_difference(sentence: tuple[Token, ...], other: tuple[Token, ...]) -> _Slot | None:
    """The words that the other sentence lacks, with the rest of the name that they belong to."""
    spelled = {token.text for token in other if token.literal}
    said = _said(other)
    plain = _said([token for token in other if not token.literal])

    def is_shared(token: Token) -> bool:
        if token.literal:
            return token.text in spelled or _said([token]) <= plain
        return _said([token]) <= said

    places = [at for at, token in enumerate(sentence) if not is_shared(token)]
    if not places or places[-1] - places[0] > 3:
        return None
    start, end = places[0], places[-1] + 1
    if sentence[start].text.istitle():
        while start > 1 and sentence[start - 1].text.istitle():
            start -= 1
        while end < len(sentence) and sentence[end].text.istitle():
            end += 1
    return _slot(sentence, start, end)


def _flags_clash(one: _Slot, other: _Slot) -> bool:
    """Most flags can be given together. Variants of one cannot, nor can two ways to spell out one command."""
    if not (one.value[0].is_flag and other.value[0].is_flag):
        return False
    short, long = sorted((str(slot).casefold().replace("--no-", "--") for slot in (one, other)), key=len)
    if short == long or long.startswith(f"{short}-"):
        return True
    return all(
        slot.before and slot.before[-1].literal and (slot.follows(_CHOOSING) or "with" in slot.leading)
        for slot in (one, other)
    )


def _is_version(slot: _Slot) -> bool:
    """As in "Python 3.12" and "port 8080", but not "step 2", which names one thing among several."""
    if not slot.before or not _VERSION.fullmatch(str(slot)):
        return False
    name = next((token for token in reversed(slot.before) if token.word[:1].isalpha() or token.is_flag), None)
    if name is None:
        return False
    is_product = (
        name.literal or values_of(name.text) or (name is not slot.before[0] and name.text[0].isupper())
    )
    is_set = slot.follows(_CHOOSING | _PLACING | _stems("pin upgrade set listen")) or bool(
        _IS & {*slot.leading}
    )
    return bool(name.key in _NUMBERED or str(slot)[0] == "v" or is_product) and (is_set or "." in str(slot))


def _takes_one(slot: _Slot) -> bool:
    chosen = stem(slot.governor) in _CHOOSING
    is_setting = any(lexicon.SETTING.search(token.word) for token in slot.before + slot.after)
    is_set = slot.governor == "to" and slot.follows(_stems("set default"))
    if not _is_particular(slot):
        if is_set or (is_setting and (slot.is_defined or (chosen and not slot.described))):
            return True
        word = slot.value[0].word
        # A tool's name is one word, with no article and no English ending.
        is_tool = len(slot.value) == 1 and slot.before and slot.before[-1].word == slot.governor
        is_means = (chosen and slot.has_purpose) or (
            slot.governor in ("with", "using") and slot.follows(_PROCESSING)
        )
        return bool(is_tool and is_means and not slot.described and not word.endswith(("s", "ing", "ion")))
    if chosen:
        is_named = bool(slot.described) and slot.before[-1].word == "the" and len(slot.after) == 1
        return (
            slot.has_purpose or is_setting or is_named or slot.governor == "using" or _has_purpose_later(slot)
        )
    if slot.described and slot.described.key not in _NAMED_THINGS:
        return False
    if slot.governor in _BY_MEANS:
        return is_set or not slot.follows(_CONSULTING | _CHOOSING) or "be" in slot.leading[1:]
    is_addressed = stem(slot.governor) in _ADDRESSING and not slot.value[0].literal
    return slot.is_defined or slot.is_destination or is_addressed


def _has_purpose_later(slot: _Slot) -> bool:
    """As in "Use the Acme template for invoices"."""
    return bool(slot.described) and _Slot(slot.before, slot.value, slot.after[1:]).has_purpose


def _is_particular(slot: _Slot) -> bool:
    """A name, a piece of code, a date or an address, as against an ordinary word."""
    return all(
        token.literal or token.text[0].isupper() or re.search(r"\d[-/:]\d|[^\W\d]-?\d", token.text)
        for token in slot.value
    )
