"""Background work that compares changed rules with the others, and new corrections with the rules.

Similarity only finds the candidates. Only workers import this, since it needs numpy.
"""

from collections.abc import Callable

from django.db import transaction
from django.db.models import F, Q, QuerySet

from rules_app import pairing, repeats, scopes
from rules_app.language.encoders import Encoder
from rules_app.language.grouping import Group, GroupIndex, Placement, Reading, read
from rules_app.models import Correction, Repeat, Rule, RuleReading
from rules_app.patterns import evidence
from thrice.core.statements import Prepared, which_exist

BATCH = 50
# Higher than for joining a pattern, where several members vouch for the match.
_SAME_MISTAKE = 0.42


def waiting() -> bool:
    return any(which_exist(_WORK))


def compare_all(encoder: Encoder, renew: Callable[[], bool], *, reread: bool) -> None:
    """`reread` also takes the rules whose vectors another model made."""
    if not (reread or waiting()):
        return
    changed = (
        _changed_rules() | _active().exclude(reading__read_under=encoder.name) if reread else _changed_rules()
    )
    active = {rule.pk: rule for rule in _active().select_related("reading")}
    index = GroupIndex(
        {pk: Group.of([_stored(rule)]) for pk, rule in active.items() if hasattr(rule, "reading")}
    )
    while batch := list(changed.order_by("pk")[:BATCH]):
        readings = read([rule.text for rule in batch], encoder)
        for rule, reading in zip(batch, readings, strict=True):
            index.remove(rule.pk)
            alike = {match.key: match.score for match in index.alike(Group.of([reading])) if match.key}
            related = pairing.related(rule, list(active.values()), alike)
            with transaction.atomic():
                if not renew():
                    return
                pairing.store(rule, related)
                stored = {"vector": reading.vector, "encoder": reading.encoder, "read_under": encoder.name}
                RuleReading.objects.update_or_create(rule=rule, defaults={"version": rule.version, **stored})
            active[rule.pk] = rule
            index.put(rule.pk, Group.of([reading]))
    while corrections := list(_unmatched().select_related("run").order_by("pk")[:BATCH]):
        readings = read([evidence.text_of(correction) for correction in corrections], encoder)
        with transaction.atomic():
            if not renew():
                return
            for correction, reading in zip(corrections, readings, strict=True):
                _match(correction, index.alike(Group.of([reading])), active)


def _active() -> QuerySet[Rule]:
    return Rule.objects.filter(status=Rule.Status.ACTIVE)


def _changed_rules() -> QuerySet[Rule]:
    return _active().filter(Q(reading=None) | Q(reading__version__lt=F("version")))


def _unmatched() -> QuerySet[Correction]:
    return Correction.objects.filter(matched=False, by_person=True)


_WORK = Prepared(_changed_rules), Prepared(_unmatched)


def _stored(rule: Rule) -> Reading:
    return Reading(rule.text, rule.reading.encoder, bytes(rule.reading.vector))


def _strengthened(correction: Correction) -> Rule | None:
    """A reviewer who adds a correction to an older rule has said that it is the same mistake."""
    older = Rule.objects.filter(versions__number=1, versions__created_at__lt=correction.created_at)
    return older.filter(pk=correction.rule_id).first() if correction.rule_id else None


def _match(correction: Correction, alike: list[Placement], active: dict[int, Rule]) -> None:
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
        earlier.filter(pk__in=[match.key for match in alike])
        .exclude(pk=correction.rule_id or 0)
        .values_list("pk", flat=True)
    )
    matches = [
        (active[match.key], match.opposes)
        for match in alike
        if match.key in existed
        and match.score >= _SAME_MISTAKE
        and (not match.opposes or scopes.fits(active[match.key], correction.run))
    ]
    if matches:
        rule, opposes = min(matches, key=lambda match: not scopes.fits(match[0], correction.run))
        cause = Repeat.Cause.CONTRADICTS if opposes else repeats.cause_for(correction.run, rule)
        Repeat.objects.get_or_create(correction=correction, defaults={"rule": rule, "cause": cause})
