"""Background work that compares changed rules with the others, and new corrections with the rules.

Similarity only finds the candidates. Only workers import this, since it needs numpy.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from django.db import transaction
from django.db.models import F, Q, QuerySet

from rules_app import pairing, repeats, scopes
from rules_app.language.conflicts import opposes
from rules_app.language.encoders import Encoder, Vectors
from rules_app.language.notes import gist
from rules_app.models import Correction, Repeat, Rule, RuleReading
from rules_app.patterns import intake, similarity
from rules_app.patterns.sides import Sides
from rules_app.patterns.similarity import Reading
from thrice.core.statements import Prepared, which_exist

BATCH = 50
_CANDIDATES = 20


def waiting() -> bool:
    return any(which_exist(_WORK))


def compare_again() -> None:
    """Has every rule wait for its turn again, after a change of encoder or of method."""
    RuleReading.objects.all().delete()


def compare_all(encoder: Encoder, renew: Callable[[], bool]) -> None:
    if not waiting():
        return
    active = {rule.pk: rule for rule in _active().select_related("reading")}
    index = _Index(rule for rule in active.values() if hasattr(rule, "reading"))
    while batch := list(_changed_rules().order_by("pk")[:BATCH]):
        for rule, reading in zip(batch, _read([rule.text for rule in batch], encoder), strict=True):
            related = pairing.related(rule, list(active.values()), index.nearest(reading))
            with transaction.atomic():
                if not renew():
                    return
                pairing.store(rule, related)
                stored = {"vector": reading.packed, "encoder": reading.encoder, "read_under": encoder.name}
                RuleReading.objects.update_or_create(rule=rule, defaults={"version": rule.version, **stored})
            active[rule.pk] = rule
            index.put(rule.pk, reading)
    while corrections := list(_unmatched().select_related("run").order_by("pk")[:BATCH]):
        readings = _read([intake.text_of(correction) for correction in corrections], encoder)
        alike = [index.same_lesson(reading, encoder) for reading in readings]
        with transaction.atomic():
            if not renew():
                return
            for correction, ids in zip(corrections, alike, strict=True):
                _match(correction, [active[pk] for pk in ids])


class _Index:
    """The readings of the active rules."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._readings: dict[int, Reading] = {}
        self._vectors: dict[int, Vectors] = {}
        for rule in rules:
            self.put(rule.pk, Reading(gist(rule.text), rule.reading.encoder, bytes(rule.reading.vector)))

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
        scores = similarity.scores([reading, *(self._readings[pk] for pk in keys)], encoder, [0])[0, 1:]
        return [keys[at] for at in np.argsort(-scores) if scores[at] >= similarity.SURELY_THE_SAME]


def _read(texts: Sequence[str], encoder: Encoder) -> list[Reading]:
    return similarity.read([gist(text) for text in texts], encoder)


def _active() -> QuerySet[Rule]:
    return Rule.objects.filter(status=Rule.Status.ACTIVE)


def _changed_rules() -> QuerySet[Rule]:
    return _active().filter(Q(reading=None) | Q(reading__version__lt=F("version")))


def _unmatched() -> QuerySet[Correction]:
    return Correction.objects.filter(matched=False, by_person=True)


_WORK = Prepared(_changed_rules), Prepared(_unmatched)


def _strengthened(correction: Correction) -> Rule | None:
    """A reviewer who adds a correction to an older rule has said that it is the same mistake."""
    older = Rule.objects.filter(versions__number=1, versions__created_at__lt=correction.created_at)
    return older.filter(pk=correction.rule_id).first() if correction.rule_id else None


def _match(correction: Correction, alike: list[Rule]) -> None:
    """A rule that applies to the run is preferred to a closer one that does not."""
    Correction.objects.filter(pk=correction.pk).update(matched=True)
    if strengthened := _strengthened(correction):
        cause = repeats.cause_for(correction.run, strengthened)
        Repeat.objects.update_or_create(
            correction=correction, defaults={"rule": strengthened, "cause": cause}
        )
        return
    earlier = Rule.objects.filter(versions__number=1, versions__created_at__lte=correction.created_at)
    existed = set(
        earlier.filter(pk__in=[rule.pk for rule in alike])
        .exclude(pk=correction.rule_id or 0)
        .values_list("pk", flat=True)
    )
    note = intake.text_of(correction)
    sided = [(rule, opposes(note, rule.text)) for rule in alike if rule.pk in existed]
    matches = [
        (rule, against)
        for rule, against in sided
        if (scopes.fits(rule, correction.run) if against else Sides([rule.text]).can_tell(note))
    ]
    if matches:
        rule, against = min(matches, key=lambda match: not scopes.fits(match[0], correction.run))
        cause = Repeat.Cause.CONTRADICTS if against else repeats.cause_for(correction.run, rule)
        Repeat.objects.get_or_create(correction=correction, defaults={"rule": rule, "cause": cause})
