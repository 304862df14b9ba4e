"""Tell when two statements cannot both be followed. Similarity cannot: opposites look alike."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product

from rules_app.language import lexicon
from rules_app.language.duplicates import negates
from rules_app.language.opposites import choices, pull_apart, reverse_each_other, swap_steps
from rules_app.language.quantities import Quantity, quantities
from rules_app.language.stance import Demand, demands, is_observation, is_report
from rules_app.language.statements import Statement, statements
from rules_app.language.tokens import without_code
from rules_app.language.values import differing_values
from rules_app.language.words import LONGEST_TEXT, coverage, fold, is_unspaced, overlap, terms

_FORBIDDEN = "One asks for what the other forbids."
_OPPOSITE = "They ask for opposite things."
_SAME_CIRCUMSTANCE = 0.75
_ANY_WORK = terms("work changes code everything early often automatically immediately proactively")
_DOING = terms("run perform enable")
_ASKING = terms("ask request told tell instructed says wants")
_APPROVAL = _ASKING | terms("approval permission confirmation consent")


def conflict(a: str, b: str) -> str | None:
    """A short reason why two rules clash, or None when their wording shows no clash."""
    ours, theirs = statements(a), statements(b)
    # A statement that both rules make is no conflict, even if one of them adds an exception to it.
    shared = set(ours) & set(theirs)
    for one, other in product(*([each for each in side if each not in shared] for side in (ours, theirs))):
        if not one.applies_with(other):
            reason = _thresholds_clash(one, other)
        else:
            reason = (
                _amounts_clash(one.prose, other.prose, same_topic=False)
                or _demands_clash(one, other, same_topic=False)
                or _wordings_clash(one, other)
            )
        if reason:
            return reason
    return None


def opposes(a: str, b: str) -> bool:
    """Whether two notes already known to share a topic take opposite sides.

    Less cautious than `conflict`: a difference of circumstance does not make them allies. But notes
    often tell what happened, and two mistakes do not oppose each other for differing in a detail.
    """
    a, b = a[:LONGEST_TEXT], b[:LONGEST_TEXT]
    first, second = (Statement(text, without_code(text)) for text in (a, b))
    if _amounts_clash(first.prose, second.prose, same_topic=True) or _demands_clash(
        first, second, same_topic=True
    ):
        return True
    if _lean_apart(a, b):
        return True
    ours, theirs = (
        {each for each in statements(text) if not is_observation(fold(each.prose))} for text in (a, b)
    )
    return any(
        one.applies_with(other) and _wordings_clash(one, other)
        for one, other in product(ours - theirs, theirs - ours)
    )


def _lean_apart(a: str, b: str) -> bool:
    """Opposite degrees or orders of steps. As rules, both can often be met, so they do not conflict."""
    ours, theirs = set(statements(a)), set(statements(b))
    return any(
        (one.applies_with(other) and pull_apart(one.prose, other.prose))
        or (_share_a_case(one, other) and swap_steps(_with_its_timing(one), _with_its_timing(other)))
        for one, other in product(ours - theirs, theirs - ours)
    )


def _share_a_case(a: Statement, b: Statement) -> bool:
    return a.applies_with(b) or all(_with_its_timing(each) != each.prose for each in (a, b))


def _with_its_timing(statement: Statement) -> str:
    """The statement with an opening such as "Before booking," moved to its end."""
    opening = statement.setting.strip()
    is_timing = fold(opening).startswith(("before ", "after "))
    return f"{statement.prose.rstrip('.!')} {opening}" if is_timing else statement.prose


def _wordings_clash(a: Statement, b: Statement) -> str | None:
    """Two statements that are the same but for a negation, an opposite or a value."""
    if negates(a.text, b.text):
        reason = _FORBIDDEN
    elif reverse_each_other(a.text, b.text):
        reason = _OPPOSITE
    elif values := differing_values(a.text, b.text):
        reason = f"They differ in one value: {values[0]} and {values[1]}."
    else:
        return None
    return None if _tells_what_happened(a) or _tells_what_happened(b) else reason


def _tells_what_happened(statement: Statement) -> bool:
    said = fold(statement.prose)
    return is_report(said) and not lexicon.HOUSE_CUSTOM.match(said)


def _thresholds_clash(a: Statement, b: Statement) -> str | None:
    """As in "If it costs over 50 euros, ask first" and the same with 80."""
    same_demand = terms(a.prose) == terms(b.prose) and demands(a.prose) == demands(b.prose)
    return _amounts_clash(a.setting, b.setting, same_topic=False) if same_demand else None


def _amounts_clash(a: str, b: str, *, same_topic: bool) -> str | None:
    for first, second in product(quantities(a), quantities(b)):
        if (
            _also_sets(b, first)
            or _also_sets(a, second)
            or (same_topic and (first.observed or second.observed))
        ):
            continue
        if _measure_the_same(first, second, same_topic=same_topic) and first.excludes(second):
            return f"The numbers differ: {_describe(first)} and {_describe(second)}."
    return None


@lru_cache(maxsize=8192)
def _demands_of(statement: Statement) -> Sequence[Demand]:
    if statement.names_a_command:
        return ()
    found, setting = demands(statement.prose), terms(statement.setting)
    if not setting:
        return found
    timed = bool(lexicon.TIMING.search(fold(statement.setting)))
    return [
        replace(each, circumstance=each.circumstance | setting, timed=each.timed or timed) for each in found
    ]


def _demands_clash(a: Statement, b: Statement, *, same_topic: bool) -> str | None:
    if demands(a.prose) == demands(b.prose):
        return None
    for one, other in product(_demands_of(a), _demands_of(b)):
        if (one.slight or other.slight) and not same_topic:
            continue
        if one.forbids != other.forbids:
            ban, wish = (one, other) if one.forbids else (other, one)
            if _rules_out(ban, wish, same_topic=same_topic):
                return _FORBIDDEN
        elif (
            not one.forbids and (rest := choices(one, a.prose, other, b.prose)) and _circumstances_meet(*rest)
        ):
            return _OPPOSITE
    return None


def _rules_out(ban: Demand, wish: Demand, *, same_topic: bool) -> bool:
    if (ban.prerequisite and not _overrides(wish, ban)) or (ban.tells and wish.employs):
        return False
    if wish.action and not wish.action & (ban.subject | _DOING):
        return False
    # "Don't retry on a timeout" bans nothing but a verb, so its circumstance is part of the subject.
    if ban.circumstance and ban.subject == wish.action:
        return _covers(wish.subject | wish.circumstance, ban.subject | ban.circumstance)
    if same_topic and ban.action and ban.action <= wish.subject <= ban.subject:
        return True
    if not _covers(wish.subject, ban.subject):
        return False
    if same_topic:
        return True
    if _is_an_exception(ban, wish):
        return False
    if ban.subject <= wish.mentioned or (ban.of_a_thing and ban.subject <= wish.action):
        return False
    return _is_mainly_about(wish.subject, ban.subject) and _circumstances_meet(ban, wish)


def _overrides(wish: Demand, ban: Demand) -> bool:
    """Whether the wish holds even when what would lift the ban is missing.

    An agent can run the tests and then push, but it cannot see to it that it is asked to push.
    """
    if wish.unaided:
        return bool(wish.circumstance & _APPROVAL and ban.prerequisite & _APPROVAL)
    if wish.circumstance & ban.prerequisite:
        return False
    if ban.prerequisite & _APPROVAL:
        needs_a_word = ban.excepts or bool(ban.prerequisite & _ASKING)
        return not wish.circumstance & _APPROVAL and (wish.insists or (needs_a_word and wish.timed))
    return ban.excepts and wish.insists


def _is_an_exception(ban: Demand, wish: Demand) -> bool:
    """Whether one only narrows the other, as "Do not write tests for trivial getters" does "Write tests"."""
    if any(map(is_unspaced, ban.subject)):
        return False
    if ban.prefers and wish.circumstance and not ban.circumstance:
        return True
    if wish.spares and wish.subject != ban.subject:
        return True
    # One can "Always commit" and "Never commit to main", or "Always commit the lock file" only when asked.
    is_bare_verb = len(ban.subject) == 1 and not (ban.of_a_thing or wish.of_a_thing)
    if is_bare_verb and ban.prerequisite and not wish.subject <= ban.subject | _ANY_WORK:
        return True
    is_the_banned_thing = not is_bare_verb and (wish.of_a_thing or wish.subject == ban.subject)
    if ban.circumstance and not wish.circumstance and not is_the_banned_thing:
        return True
    narrowed_by = ban.circumstance - wish.circumstance - wish.subject
    return len(narrowed_by) > (0 if wish.circumstance else 1) and not (wish.insists or wish.everywhere)


def _is_mainly_about(wish: frozenset[str], ban: frozenset[str]) -> bool:
    """A long instruction can mention a banned word in passing."""
    return coverage(wish, ban) >= (0.25 if any(map(is_unspaced, ban)) else 0.5)


def _covers(wish: frozenset[str], ban: frozenset[str]) -> bool:
    """One more word can narrow a ban ("no long titles"); character pairs get slack, as they span words."""
    return coverage(ban, wish) >= (0.7 if any(map(is_unspaced, ban)) else 1)


def _circumstances_meet(a: Demand, b: Demand) -> bool:
    if a.order and b.order and a.order != b.order and not (a.prerequisite or b.prerequisite):
        return False
    if not a.circumstance or not b.circumstance or a.everywhere or b.everywhere:
        return True
    shared = max(coverage(a.circumstance, b.circumstance), coverage(b.circumstance, a.circumstance))
    return shared >= _SAME_CIRCUMSTANCE


def _measure_the_same(a: Quantity, b: Quantity, *, same_topic: bool) -> bool:
    if a.unit and b.unit and a.unit != b.unit:
        return False
    if not a.subject or not b.subject:
        return bool(a.unit) and a.unit == b.unit and a.subject == b.subject
    if a.subject <= b.subject or b.subject <= a.subject:
        return overlap(a.subject, b.subject) >= 0.5
    # In a rule, one word can be all that tells two limits apart: "delayed flights", "cancelled flights".
    return same_topic and overlap(a.subject, b.subject) >= 0.8


def _also_sets(text: str, quantity: Quantity) -> bool:
    return any(
        (other.value, other.unit, other.bound) == (quantity.value, quantity.unit, quantity.bound)
        for other in quantities(text)
    )


def _describe(quantity: Quantity) -> str:
    return quantity.wording if quantity.bound == "exactly" else f"{quantity.bound} {quantity.wording}"
