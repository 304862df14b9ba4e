"""Tell whether words stand in a place where only one value fits.

"Deploy on Monday" chooses a day and "Reply in French" a language. "Run the linter" chooses nothing,
and neither does "Reply to French customers". So it matters both what a word is and where it stands.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from rules_app.language import lexicon
from rules_app.language.alternatives import TIMES, Kind, values_of
from rules_app.language.tokens import Token
from rules_app.language.words import stem, vocabulary


def _stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, vocabulary(words)))


_SKIPPED = vocabulary(
    """
    a an the our your my their only always just please der die das den dem le la les el los las immer toujours
    """
)
_CHOOSING = _stems(
    """
    use uses using used prefer choose pick select target require adopt assume stick gebruik użyj używaj
    använd verwende benutze nutze utilise utilisez usa utiliza use используй используйте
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
_IN_CHARGE = vocabulary("approves owns decides leads maintains signs handles reviews")
_ADVERBS = vocabulary("first only everywhere exclusively now today throughout going")
_NO_NOUNS = _IN_CHARGE | _BY_MEANS | _CONDITIONS | _ADVERBS
_FRAMING = _SKIPPED | _IS | {"run"}
_BEFORE_A_VERB = _IS | vocabulary("to and then must should you we") | {""}
_PLACING = _stems(
    """
    store keep put place save write written file track log post publish schedule host run test deploy work
    live go belong create open define implement develop commit base branch build hold held meet
    """
)
_PROCESSING = _stems("format build install lint manage bundle compile parse test render deploy")
# Any number of things can be supported or mentioned, so these verbs choose nothing.
_ADMITTING = _stems("support accept allow understand handle translate")
_OPTIONAL = vocabulary("may can could also too optionally compatible familiar available closed")
# One can do each of these with several things at once.
_CONSULTING = _stems(
    """
    refer see read consult check reply respond add include mention comply conform link be import subscribe
    integrate talk speak pay connect sync share compare verify validate learn inherit copy familiarise
    """
)
_TRYING = _stems("test ci")
_ANYWHERE = _stems("all new code everything project repo repository codebase work")
_BENEFITS = _stems(
    """
    readability clarity performance speed safety security consistency simplicity maintainability efficiency
    emphasis quality better improve reduce avoid prevent ensure help make keep optimize optimise simplify
    """
)
_NAMED_THINGS = _stems("team branch channel folder directory queue bucket time timezone format region server")
_NUMBERED = _stems("version port release level status return api schema sdk edition standard")
_NOT_LATIN = re.compile(r"(?=\w)[^\0-\u024f\u1e00-\u1eff]")
_VERSION = re.compile(r"v?\d+(?:\.(?:\d+|x))*")


@dataclass(frozen=True)
class Slot:
    """Some adjoining words of a sentence, and what stands around them."""

    before: tuple[Token, ...]
    value: tuple[Token, ...]
    after: tuple[Token, ...]

    @classmethod
    def within(cls, sentence: tuple[Token, ...], start: int, end: int) -> "Slot":
        return cls(sentence[:start], sentence[start:end], sentence[end:])

    def __str__(self) -> str:
        return " ".join(token.text for token in self.value)

    @cached_property
    def leading(self) -> list[str]:
        counted = (token for token in self.before if not token.word.isdigit())
        return [token.word for token in counted if token.word not in _SKIPPED or token.literal]

    @property
    def governor(self) -> str:
        """The word that it hangs on: "on" in "on the main branch"."""
        if len(self.before) > 2 and self.before[-1].word == "an" and self.before[-2].text.istitle():
            return "an"  # After a noun with a capital, it is the German for "to".
        return self.leading[-1] if self.leading else ""

    @property
    def described(self) -> Token | None:
        """The noun that it only describes: "customers" in "French customers"."""
        if not self.after or not self.after[0].key or not self.after[0].word[:1].isalpha():
            return None
        return None if self.after[0].word in _NO_NOUNS else self.after[0]

    def follows(self, verbs: frozenset[str]) -> bool:
        """Whether one of these is before it in a verb's place: first, or after "to", "must" or a plural."""
        return any(
            stem(word) in verbs
            and (previous in _BEFORE_A_VERB or previous.endswith(("s", "ly")) or word.endswith("s"))
            for previous, word in pairwise(["", *self.leading])
        )

    @property
    def is_chosen(self) -> bool:
        """It is the object of "use", "prefer" or the like."""
        return stem(self.governor) in _CHOOSING

    @property
    def is_in_a_choice(self) -> bool:
        """It is a later part of what is chosen, as a flag is in "Use git branch -d"."""
        return self.follows(_CHOOSING) or "with" in self.leading

    @property
    def opens_a_command(self) -> bool:
        """As in "Run npm test", or in a statement that is nothing but code."""
        is_all_code = not self.before and all(token.literal for token in self.value + self.after)
        is_run = is_all_code or self.governor in ("run", "with", "via", "=")
        return is_run and bool(self.described) and self.value[0].text.islower()

    @property
    def is_setting(self) -> bool:
        return any(lexicon.SETTING.search(token.word) for token in self.before + self.after)

    @property
    def is_one_of_many(self) -> bool:
        """As after "accept" or "may". In "the support address" and "Send support mail", it is no verb."""
        before = [token.word for token in self.before]
        if not _OPTIONAL.isdisjoint(before + [token.word for token in self.after[-1:]]):
            return True
        return any(
            stem(word) in _ADMITTING
            and (
                word.endswith(("s", "ed"))
                or previous.endswith(("s", "ly"))
                or previous in _BEFORE_A_VERB | {"please"}
            )
            for previous, word in pairwise(["", *before])
        )

    @property
    def is_tried_on(self) -> bool:
        """Code can be tested on Linux and on Windows, and against two versions of Python."""
        tried = not _TRYING.isdisjoint(map(stem, self.leading)) or "works" in self.leading
        return tried and not {"on", "against"}.isdisjoint(self.leading[-2:])

    @property
    def is_circumstance(self) -> bool:
        """The words say when the rule holds. The 80 in "The port for tests is 80" does not."""
        for word in reversed(self.leading):
            if word in _CONDITIONS:
                return word not in ("for", "fur", "pour", "para") or not self._hangs_on_a_later_word()
        return False

    def _hangs_on_a_later_word(self) -> bool:
        if self.governor == "for":
            return self.follows(_stems("schedule plan"))
        return self.governor in _IS | _BY_MEANS | _WITHIN or self.is_chosen

    @property
    def is_defined(self) -> bool:
        """As in "The currency is EUR" and "EUR is the currency"."""
        following = [token.word for token in self.after[:2]]
        if self.leading or not following:
            return self.governor in _IS
        return (
            following in (["is", "the"], ["is", "our"], ["is", "responsible"]) or following[0] in _IN_CHARGE
        )

    @property
    def is_destination(self) -> bool:
        return self.governor in _WITHIN and (self.follows(_PLACING) or not _IS.isdisjoint(self.leading[-2:]))

    @property
    def has_purpose(self) -> bool:
        """As in "Use X for parsing". Many things can be used "for readability" or "for new code"."""
        around = [token.word for token in self.after]
        purpose = bool(around) and around[0] in ("for", "to", "as", "fur", "zum", "als", "pour", "para")
        what_for = {token.key for token in self.after[1:] if token.key}
        return purpose and _BENEFITS.isdisjoint(map(stem, around)) and not what_for <= _ANYWHERE


def is_grammar(token: Token) -> bool:
    """Whether it only frames a choice, as "use" and "is" do."""
    return not token.key or token.key in _CHOOSING or token.word in _FRAMING


def chooses(slot: Slot, kind: Kind) -> bool:
    """Whether a listed value is chosen, and not only mentioned."""
    if slot.is_circumstance or slot.is_one_of_many:
        return False
    # The word lists here say little about a language in another script.
    if any(_NOT_LATIN.match(token.word) for token in slot.before + slot.after) or slot.value[0].is_flag:
        return True
    if kind.name in TIMES:
        if slot.described and slot.leading and slot.governor not in _BY_MEANS | _WITHIN | {"every", "each"}:
            return False
        return not slot.follows(_CHOOSING) or slot.is_chosen
    if slot.is_chosen:
        return True
    if slot.described and slot.described.key not in kind.topic:
        return kind.convention and slot.opens_a_command
    if slot.governor in _WITHIN:
        return slot.is_destination or not kind.place
    is_command = kind.convention and slot.opens_a_command
    is_complement = slot.follows(_stems("make paint colour color book mark set name")) and not kind.place
    return slot.is_defined or slot.governor in _BY_MEANS or is_command or is_complement


def is_for_its_usual_job(slot: Slot, kind: Kind) -> bool:
    """False for "spaces around operators", "SQLite for tests" and "publish to npm"."""
    if slot.governor in ("to", "from", "into"):
        return False
    if not slot.after or slot.after[0].literal or slot.after[0].word in _WITHIN | _ADVERBS:
        return True
    following = {token.key for token in slot.after if token.key}
    return slot.opens_a_command or following <= _ANYWHERE or not following.isdisjoint(kind.topic)


def is_version(slot: Slot) -> bool:
    """As in "Python 3.12" and "port 8080", but not "step 2", which names one thing among several."""
    if not slot.before or not _VERSION.fullmatch(str(slot)) or slot.is_tried_on:
        return False
    name = next((token for token in reversed(slot.before) if token.word[:1].isalpha() or token.is_flag), None)
    if name is None:
        return False
    is_product = (
        name.literal or values_of(name.text) or (name is not slot.before[0] and name.text[0].isupper())
    )
    is_set = slot.follows(_CHOOSING | _PLACING | _stems("pin upgrade set listen return")) or bool(
        _IS & {*slot.leading}
    )
    return bool(name.key in _NUMBERED or str(slot)[0] == "v" or is_product) and (is_set or "." in str(slot))


def takes_one(slot: Slot) -> bool:
    """Whether a value that no list has is the one choice for something."""
    if slot.governor == "to" and slot.follows(_stems("set default")):
        return True
    if slot.governor == "by" and slot.leading[0] == "sort":
        return True
    return _takes_one_name(slot) if _is_particular(slot) else _takes_one_word(slot)


def _takes_one_word(slot: Slot) -> bool:
    if slot.is_setting and (slot.is_defined or (slot.is_chosen and not slot.described)):
        return True
    # A tool's name is one word, with no article and no English ending.
    is_bare = len(slot.value) == 1 and bool(slot.before) and slot.before[-1].word == slot.governor
    if not is_bare or slot.described or str(slot).endswith(("s", "ing", "ion")):
        return False
    is_means = slot.governor in ("with", "using") and slot.follows(_PROCESSING)
    return is_means or (slot.is_chosen and slot.has_purpose)


def _takes_one_name(slot: Slot) -> bool:
    if slot.is_chosen and slot.described:
        # "Use the Acme template", or "Use Acme templates for invoices".
        whole = Slot(slot.before, slot.value, slot.after[1:])
        return whole.has_purpose or (slot.before[-1].word == "the" and not whole.after)
    if slot.is_chosen:
        return slot.has_purpose or slot.is_setting or slot.governor == "using"
    if slot.described and slot.described.key not in _NAMED_THINGS:
        return False
    if slot.is_tried_on or slot.leading[-2:] == ["in", "with"]:
        return False
    if slot.leading[:1] == ["name"] and slot.value[0].literal and not slot.after:
        return True
    if slot.governor in _BY_MEANS:
        return not slot.follows(_CONSULTING | _CHOOSING) or "be" in slot.leading[1:]
    return (
        slot.is_destination
        or slot.is_defined
        or (stem(slot.governor) in _ADDRESSING and not slot.value[0].literal)
    )


def _is_particular(slot: Slot) -> bool:
    """A name, a piece of code, a date or an address, as against an ordinary word."""
    return all(
        token.literal or token.text[0].isupper() or re.search(r"\d[-/:]\d|[^\W\d]-?\d", token.text)
        for token in slot.value
    )
