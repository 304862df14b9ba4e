"""Tell when two statements cannot both be followed. Similarity cannot: opposites look alike."""

from itertools import product

from rules_app.language.opposites import choices
from rules_app.language.quantities import Quantity, quantities
from rules_app.language.stance import Demand, demands
from rules_app.language.words import coverage, is_unspaced, overlap, terms

_SAME_CIRCUMSTANCE = 0.75
_DOING = terms("run perform enable")


def conflict(a: str, b: str) -> str | None:
    """A short reason why the statements clash, or None when their wording shows no clash."""
    return _conflict(a, b, same_topic=False)


def opposes(a: str, b: str) -> bool:
    """Whether two statements already known to share a topic take opposite sides.

    Less cautious than `conflict`: a difference of circumstance does not make them allies.
    """
    return _conflict(a, b, same_topic=True) is not None


def may_differ(a: str, b: str) -> bool:
    """Whether two statements that look alike show any sign of a clash, however weak.

    Such a pair is not worth an alarm, but neither may be offered for retirement as a copy of the other.
    """
    if opposes(a, b):
        return True
    amounts = [{(each.value, each.unit) for each in quantities(text)} for text in (a, b)]
    if any(amounts):
        return amounts[0] != amounts[1]
    sides = [{demand.forbids for demand in demands(text)} for text in (a, b)]
    if sides[0].isdisjoint(sides[1]):
        return any(sides)
    # "Use the blue logo" and "Use the green logo". Two bans can always both be obeyed.
    return False in sides[0] & sides[1] and len(terms(a) - terms(b)) == len(terms(b) - terms(a)) == 1


def _conflict(a: str, b: str, *, same_topic: bool) -> str | None:
    if demands(a) == demands(b) and quantities(a) == quantities(b):
        return None
    for first, second in product(quantities(a), quantities(b)):
        repeated = _also_sets(b, first) or _also_sets(a, second)
        if not repeated and _measure_the_same(first, second) and first.excludes(second):
            return f"The numbers differ: {_describe(first)} and {_describe(second)}."
    for one, other in product(demands(a), demands(b)):
        if one.forbids != other.forbids:
            ban, wish = (one, other) if one.forbids else (other, one)
            if _rules_out(ban, wish, same_topic=same_topic):
                return "One asks for what the other forbids."
        elif not one.forbids and (rest := choices(one, a, other, b)) and _circumstances_meet(*rest):
            return "They ask for opposite things."
    return None


def _rules_out(ban: Demand, wish: Demand, *, same_topic: bool) -> bool:
    if ban.prerequisite or (ban.tells and wish.employs):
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
    return same_topic or (_is_mainly_about(wish.subject, ban.subject) and _circumstances_meet(ban, wish))


def _is_mainly_about(wish: frozenset[str], ban: frozenset[str]) -> bool:
    """A long instruction can mention a banned word in passing."""
    return coverage(wish, ban) >= (0.25 if any(map(is_unspaced, ban)) else 0.5)


def _covers(wish: frozenset[str], ban: frozenset[str]) -> bool:
    """One more word can narrow a ban ("no long titles"); character pairs get slack, as they span words."""
    return coverage(ban, wish) >= (0.7 if any(map(is_unspaced, ban)) else 1)


def _circumstances_meet(a: Demand, b: Demand) -> bool:
    if not a.circumstance or not b.circumstance or a.everywhere or b.everywhere:
        return True
    shared = max(coverage(a.circumstance, b.circumstance), coverage(b.circumstance, a.circumstance))
    return shared >= _SAME_CIRCUMSTANCE


def _measure_the_same(a: Quantity, b: Quantity) -> bool:
    if a.unit and b.unit and a.unit != b.unit:
        return False
    if not a.subject or not b.subject:
        return bool(a.unit) and a.unit == b.unit and a.subject == b.subject
    nested = a.subject <= b.subject or b.subject <= a.subject
    return overlap(a.subject, b.subject) >= (0.5 if nested else 0.8)


def _also_sets(text: str, quantity: Quantity) -> bool:
    return any(
        (other.value, other.unit, other.bound) == (quantity.value, quantity.unit, quantity.bound)
        for other in quantities(text)
    )


def _describe(quantity: Quantity) -> str:
    return quantity.wording if quantity.bound == "exactly" else f"{quantity.bound} {quantity.wording}"
