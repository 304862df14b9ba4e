"""Keeps a rule's pairs: those it conflicts with, those it repeats, and those on the same subject."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

from django.db.models import Q

from rules_app import scopes
from rules_app.language.ngrams import similarity
from rules_app.language.pairs import Judgement
from rules_app.models import Rule, RulePair
from rules_app.relations import Entry, RuleIndex
from thrice.core import clock
from thrice.core.text import fingerprint

_SAME_SUBJECT = 0.45
_MOST_ON_ONE_SUBJECT = 10
_FINDINGS = ["overlaps", "reason", "redundant", "redundancy"]


def related(rule: Rule, others: Sequence[Rule], alike: Mapping[int, float]) -> list[RulePair]:
    """Unsaved pairs. `alike` gives, by rule id, the scores of the nearest rules by meaning.

    Those scores never make a conflict or a duplicate. They only keep a pair in which nothing shows,
    for a review model to give its opinion on.
    """
    ordered = sorted([rule, *(other for other in others if other.pk != rule.pk)], key=attrgetter("pk"))
    place = {each.pk: at for at, each in enumerate(ordered)}
    judged = RuleIndex(map(Entry.of, ordered)).around(place[rule.pk])
    pairs = [_pair(rule, ordered[at], found) for at, found in judged.items() if found]
    scores = {
        at: max(alike.get(ordered[at].pk, 0), similarity(rule.text, ordered[at].text))
        for at in sorted({*judged, *(place[pk] for pk in alike if pk in place)})
        if not judged.get(at) and ordered[at] is not rule and scopes.overlap(rule, ordered[at])
    }
    closest = sorted(scores, key=lambda at: -scores[at])[:_MOST_ON_ONE_SUBJECT]
    return pairs + [_pair(rule, ordered[at], Judgement()) for at in closest if scores[at] >= _SAME_SUBJECT]


def store(rule: Rule, pairs: list[RulePair]) -> None:
    """Replaces the rule's pairs, keeping what people and models said about any whose wording is the same."""
    known = {
        (old.older_id, old.newer_id): old for old in RulePair.objects.filter(Q(older=rule) | Q(newer=rule))
    }
    for pair in pairs:
        old = known.pop((pair.older_id, pair.newer_id), None)
        pair.pk, pair.found_at = old.pk if old else None, clock.now()
        if old and old.fingerprint == pair.fingerprint:
            # Prune leaves out what was found before a person last kept the rule, so only news is dated anew.
            is_news = pair.redundant_id is not None and old.redundant_id is None
            pair.save(update_fields=[*_FINDINGS, "found_at"] if is_news else _FINDINGS)
        else:
            pair.save()
    # A pair with a retired rule is judged again if that rule comes back.
    left = RulePair.objects.filter(
        pk__in=[old.pk for old in known.values()],
        older__status=Rule.Status.ACTIVE,
        newer__status=Rule.Status.ACTIVE,
    )
    opinions = [
        old.pk
        for old in left.filter(model_sees_conflict=True).select_related("older", "newer")
        if old.fingerprint == _fingerprint(old.older, old.newer) and scopes.overlap(old.older, old.newer)
    ]
    if opinions:
        left.filter(pk__in=opinions).update(overlaps=True, reason="", redundant=None, redundancy="")
    left.exclude(pk__in=opinions).update(overlaps=False)


def _pair(rule: Rule, other: Rule, found: Judgement) -> RulePair:
    older, newer = sorted((rule, other), key=lambda each: each.pk)
    pair = RulePair(older=older, newer=newer, fingerprint=_fingerprint(older, newer), reason=found.conflict)
    if found.supersedes:
        pair.redundant, pair.redundancy = older, RulePair.Redundancy.SUPERSEDED
    elif found.duplicate:
        pair.redundant, pair.redundancy = _dispensable(pair), RulePair.Redundancy.DUPLICATE
    return pair


def _fingerprint(older: Rule, newer: Rule) -> str:
    return fingerprint(older.text, newer.text, older.check_spec, newer.check_spec)


def _dispensable(pair: RulePair) -> Rule:
    """The one with the narrower scope can go; of two equals, the learned one or else the later copy."""
    older, newer = pair.older, pair.newer
    only_older_is_learned = (older.origin, newer.origin) == (Rule.Origin.LEARNED, Rule.Origin.PERSON)
    order = (older, newer) if only_older_is_learned else (newer, older)
    return next((each for each in order if scopes.covers(pair.other_than(each), each)), order[0])
