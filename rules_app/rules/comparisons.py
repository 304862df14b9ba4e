"""The worker's job that compares each changed rule with the others, and each new correction with the rules.

It stores a `RulePair` for two rules that conflict, are duplicates or share a topic, and a `Repeat` for a
correction that a rule already covers. Embeddings only find the candidates; `relations` judges them.
Only workers import this module, since it needs numpy.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter

import numpy as np
from django.db import transaction
from django.db.models import Q

from rules_app.language.conflicts import opposes
from rules_app.language.encoders import Encoder, EncoderUnavailable, Vectors
from rules_app.language.headings import compared
from rules_app.language.ngrams import similarity
from rules_app.language.notes import gist
from rules_app.language.pairs import Judgement
from rules_app.language.statements import negated
from rules_app.models import Correction, Repeat, Rule, RulePair, RuleReading
from rules_app.patterns import intake
from rules_app.patterns.grouping import embeddings
from rules_app.patterns.grouping.sides import Sides
from rules_app.patterns.grouping.similarity import SURELY_THE_SAME, Reading, read, scores
from rules_app.rules import repeats, scopes, uncompared
from rules_app.rules.relations import Entry, RuleIndex
from thrice.core import clock, set_aside
from thrice.core.models import Loop
from thrice.core.text import fingerprint

BATCH = 50
_CANDIDATES = 20
_SAME_TOPIC = 0.45
_MOST_ON_ONE_TOPIC = 10
_FINDINGS = ["overlaps", "reason", "redundant", "redundancy"]


def waiting() -> bool:
    return uncompared.rules().exists() or uncompared.corrections().exists()


def compare_again() -> None:
    """Queues every rule for comparison again, after a change of encoder or of method."""
    RuleReading.objects.all().delete()


def compare_all(encoder: Encoder, renew: Callable[[], bool]) -> None:
    """`renew` extends the worker's lock. The job stops as soon as that fails."""
    if not waiting():
        return
    comparer = _Comparer(encoder, renew)
    for rows, work in ((uncompared.rules, comparer.rules), (uncompared.corrections, comparer.corrections)):
        while not comparer.stopped and (ids := [*rows().order_by("pk").values_list("pk", flat=True)[:BATCH]]):
            set_aside.in_batch(Loop.COMPARISON, rows().model, ids, work, unless=(EncoderUnavailable,))


class _Comparer:
    def __init__(self, encoder: Encoder, renew: Callable[[], bool]) -> None:
        self._encoder, self._renew, self.stopped = encoder, renew, False
        usable = set_aside.skip(Loop.COMPARISON, Rule.objects.filter(status=Rule.Status.ACTIVE))
        self._active = {rule.pk: rule for rule in usable.select_related("reading")}
        self._index = _Index(rule for rule in self._active.values() if hasattr(rule, "reading"))

    def rules(self, ids: list[int]) -> None:
        batch = list(uncompared.rules().filter(pk__in=ids).order_by("pk"))
        # A rule that is taken alone meets no other that waits, which may be the one that raises. Those
        # meet it in their own turn.
        absent = {*map(int, set_aside.resting(Loop.COMPARISON, Rule))}
        if len(ids) == 1:
            absent.update(uncompared.rules().values_list("pk", flat=True))
        readings = _read([(rule.agent, _stated(rule)) for rule in batch], self._encoder)
        for rule, reading in zip(batch, readings, strict=True):
            others = [other for pk, other in self._active.items() if pk not in absent]
            related = _pairs_of(rule, others, self._index.nearest(reading))
            stored = {"vector": reading.packed, "encoder": reading.encoder, "read_under": self._encoder.name}
            with transaction.atomic():
                if not self._may_go_on():
                    return
                _store_pairs(rule, related)
                RuleReading.objects.update_or_create(rule=rule, defaults={"version": rule.version, **stored})
            self._active[rule.pk] = rule
            self._index.put(rule.pk, reading)

    def corrections(self, ids: list[int]) -> None:
        batch = list(uncompared.corrections().filter(pk__in=ids).select_related("run").order_by("pk"))
        notes = [(each.run.agent, intake.text_of(each)) for each in batch]
        readings = _read(notes, self._encoder)
        alike = [self._index.same_lesson(reading, self._encoder) for reading in readings]
        with transaction.atomic():
            if self._may_go_on():
                for correction, (_, note), rules in zip(batch, notes, alike, strict=True):
                    _record_repeat(correction, note, [self._active[pk] for pk in rules])

    def _may_go_on(self) -> bool:
        self.stopped = not self._renew()
        return not self.stopped


class _Index:
    """The embeddings of the active rules, by rule id."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._readings: dict[int, Reading] = {}
        self._vectors: dict[int, Vectors] = {}
        for rule in rules:
            with set_aside.catching(Loop.COMPARISON, Rule, rule.pk):
                stored = rule.reading
                self.put(rule.pk, Reading(gist(_stated(rule)), stored.encoder, bytes(stored.vector)))

    def put(self, pk: int, reading: Reading) -> None:
        self._readings[pk], self._vectors[pk] = reading, reading.vectors[0]

    def nearest(self, reading: Reading) -> dict[int, float]:
        """By rule id, the highest cosines."""
        keys = [pk for pk, other in self._readings.items() if other.encoder == reading.encoder]
        if not keys:
            return {}
        cosines = np.array([self._vectors[pk] for pk in keys]) @ reading.vectors[0]
        return {keys[at]: float(cosines[at]) for at in np.argsort(-cosines)[:_CANDIDATES]}

    def same_lesson(self, reading: Reading, encoder: Encoder) -> list[int]:
        """The ids of the rules that surely teach what this note does, or its opposite. Best first."""
        keys = list(self.nearest(reading))
        alike = scores([reading, *(self._readings[pk] for pk in keys)], encoder, [0])[0, 1:]
        return [keys[at] for at in np.argsort(-alike) if alike[at] >= SURELY_THE_SAME]


def _read(texts: Sequence[tuple[str, str]], encoder: Encoder) -> list[Reading]:
    """Each text comes after the slug of its agent."""
    readings: dict[tuple[str, str], Reading] = {}
    for agent in {agent for agent, _ in texts}:
        own = [each for each in texts if each[0] == agent]
        found = read([gist(text) for _, text in own], embeddings.for_agent(encoder, agent))
        readings.update(zip(own, found, strict=True))
    return [readings[each] for each in texts]


def _record_repeat(correction: Correction, note: str, alike: list[Rule]) -> None:
    """A rule that applies to the run is preferred to a closer one that does not."""
    Correction.objects.filter(pk=correction.pk).update(matched=True)
    # A reviewer who adds a correction to an older rule has said that it is the same mistake.
    older = Rule.objects.filter(versions__number=1, versions__created_at__lt=correction.created_at)
    if correction.rule_id and (strengthened := older.filter(pk=correction.rule_id).first()):
        found = {"rule": strengthened, "cause": repeats.cause_for(correction.run, strengthened)}
        Repeat.objects.update_or_create(correction=correction, defaults=found)
        return
    earlier = Rule.objects.filter(versions__number=1, versions__created_at__lte=correction.created_at)
    others = [rule.pk for rule in alike if rule.pk != correction.rule_id]
    existed = set(earlier.filter(pk__in=others).values_list("pk", flat=True))
    sided = [(rule, opposes(note, _stated(rule))) for rule in alike if rule.pk in existed]
    matches = [
        (rule, against)
        for rule, against in sided
        if (
            scopes.fits(rule, correction.run) and _side_is_known(rule)
            if against
            else Sides([_stated(rule)]).can_tell(note)
        )
    ]
    if matches:
        rule, against = min(matches, key=lambda match: not scopes.fits(match[0], correction.run))
        cause = Repeat.Cause.CONTRADICTS if against else repeats.cause_for(correction.run, rule)
        Repeat.objects.get_or_create(correction=correction, defaults={"rule": rule, "cause": cause})


def _stated(rule: Rule) -> str:
    """As a note would say it: "use emoji" under "Never" is "Never use emoji"."""
    words = compared(rule.heading, rule.text)
    return words if words == rule.text else words.replace(": ", " ", 1)


def _side_is_known(rule: Rule) -> bool:
    """Any other heading, such as "Off limits", may turn the words into their opposite."""
    return not rule.heading or negated(_stated(rule))


def _pairs_of(rule: Rule, others: Sequence[Rule], alike: Mapping[int, float]) -> list[RulePair]:
    """Unsaved pairs. `alike` gives, by rule id, the scores of the nearest rules by meaning.

    Those scores never make a conflict or a duplicate. They only keep a pair whose wording shows neither,
    so that the review model can give its opinion on it.
    """
    ordered = sorted([rule, *(other for other in others if other.pk != rule.pk)], key=attrgetter("pk"))
    place = {each.pk: at for at, each in enumerate(ordered)}
    judged = RuleIndex(map(Entry.of, ordered)).around(place[rule.pk])
    pairs = [_pair(rule, ordered[at], found) for at, found in judged.items() if found]
    closeness = {
        at: max(alike.get(ordered[at].pk, 0), similarity(rule.text, ordered[at].text))
        for at in sorted({*judged, *(place[pk] for pk in alike if pk in place)})
        if not judged.get(at) and ordered[at] is not rule and scopes.overlap(rule, ordered[at])
    }
    closest = sorted(closeness, key=lambda at: -closeness[at])[:_MOST_ON_ONE_TOPIC]
    return pairs + [_pair(rule, ordered[at], Judgement()) for at in closest if closeness[at] >= _SAME_TOPIC]


def _store_pairs(rule: Rule, pairs: list[RulePair]) -> None:
    """Replaces the rule's pairs, keeping what people and models said about any whose wording is the same."""
    known = {
        (old.older_id, old.newer_id): old for old in RulePair.objects.filter(Q(older=rule) | Q(newer=rule))
    }
    for pair in pairs:
        old = known.pop((pair.older_id, pair.newer_id), None)
        pair.pk, pair.found_at = old.pk if old else None, clock.now()
        if old and old.fingerprint == pair.fingerprint:
            # Pruning ignores pairs found before a person last kept the rule, so only a new finding is dated.
            is_news = pair.redundant_id is not None and old.redundant_id is None
            pair.save(update_fields=[*_FINDINGS, "found_at"] if is_news else _FINDINGS)
        else:
            pair.save()
    # Pairs that were not found again are closed, unless a model saw a conflict in the same wording.
    # One with a retired rule is left alone, since it is judged again if that rule comes back.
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
    return fingerprint(_stated(older), _stated(newer), older.check_spec, newer.check_spec)


def _dispensable(pair: RulePair) -> Rule:
    """The one with the narrower scope can go; of two equals, the learned one or else the later copy."""
    older, newer = pair.older, pair.newer
    only_older_is_learned = (older.origin, newer.origin) == (Rule.Origin.LEARNED, Rule.Origin.PERSON)
    order = (older, newer) if only_older_is_learned else (newer, older)
    return next((each for each in order if scopes.covers(pair.other_than(each), each)), order[0])
