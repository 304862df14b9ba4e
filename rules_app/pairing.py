"""Judges a rule against those that resemble it: do they conflict, or is one of them redundant?"""

from collections.abc import Mapping, Sequence

from django.db.models import Q

from rules_app import scopes
from rules_app.checks.clashes import clash
from rules_app.language.conflicts import conflict, may_differ
from rules_app.language.ngrams import rank, similarity
from rules_app.language.opposites import share_a_scale
from rules_app.language.words import coverage, terms
from rules_app.models import Rule, RulePair
from thrice.core import clock
from thrice.core.text import fingerprint

_CANDIDATES = 10
_SAME_WORDS = 0.25
_SAME_SUBJECT = 0.45
_DUPLICATE = 0.7


def related(rule: Rule, others: Sequence[Rule], alike: Mapping[int, float]) -> list[RulePair]:
    """Unsaved pairs. `alike` gives, by rule id, the scores of the nearest rules by meaning."""
    together = [other for other in others if other.pk != rule.pk and scopes.overlap(rule, other)]
    by_words = {
        together[index].pk
        for index, score in rank(rule.text, [other.text for other in together])[:_CANDIDATES]
        if score >= _SAME_WORDS
    }
    by_words |= {other.pk for other in together if share_a_scale(rule.text, other.text)}
    pairs = []
    for other in (
        other for other in together if other.pk in alike or other.pk in by_words or _clash(rule, other)
    ):
        older, newer = sorted((rule, other), key=lambda each: each.pk)
        pair = RulePair(
            older=older,
            newer=newer,
            fingerprint=fingerprint(older.text, newer.text, older.check_spec, newer.check_spec),
        )
        pair.reason = _clash(older, newer) or conflict(older.text, newer.text) or ""
        score = max(alike.get(other.pk, 0), similarity(older.text, newer.text))
        if not (pair.reason or may_differ(older.text, newer.text)):
            _mark_redundant(pair, score)
        # A pair on one subject is kept even if nothing shows, for a model to give its opinion on.
        if pair.reason or pair.redundant or score >= _SAME_SUBJECT:
            pairs.append(pair)
    return pairs


def store(rule: Rule, pairs: list[RulePair]) -> None:
    """Replaces the rule's pairs, keeping what was said about any whose wording is the same."""
    known = {
        (old.older_id, old.newer_id): old for old in RulePair.objects.filter(Q(older=rule) | Q(newer=rule))
    }
    for pair in pairs:
        old = known.pop((pair.older_id, pair.newer_id), None)
        pair.pk, pair.found_at = old.pk if old else None, clock.now()
        if old and old.fingerprint == pair.fingerprint:
            pair.save(update_fields=["overlaps", "reason", "redundant", "redundancy"])
        else:
            pair.save()
    # A pair with a retired rule is judged again if that rule comes back.
    apart = RulePair.objects.filter(pk__in=[old.pk for old in known.values()])
    apart.filter(older__status=Rule.Status.ACTIVE, newer__status=Rule.Status.ACTIVE).update(overlaps=False)


def _clash(a: Rule, b: Rule) -> str:
    return clash(a.checker, b.checker) if a.check_spec and b.check_spec else ""


def _mark_redundant(pair: RulePair, score: float) -> None:
    older, newer = pair.older, pair.newer
    said, now_said = terms(older.text), terms(newer.text)
    says_more = len(said) > 1 and coverage(said, now_said) == 1 and len(now_said) > len(said)
    if says_more and scopes.covers(newer, older) and pair.ranked[0] is newer:
        pair.redundant, pair.redundancy = older, RulePair.Redundancy.SUPERSEDED
    elif score >= _DUPLICATE:
        # The one with the narrower scope can go; of two equals, the learned one or else the later copy.
        order = (
            (older, newer)
            if (older.origin, newer.origin) == (Rule.Origin.LEARNED, Rule.Origin.PERSON)
            else (newer, older)
        )
        pair.redundant = next(
            (each for each in order if scopes.covers(pair.other_than(each), each)), order[0]
        )
        pair.redundancy = RulePair.Redundancy.DUPLICATE
