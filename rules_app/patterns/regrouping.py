"""Reviewers' own grouping. A pattern that they have arranged is never merged or re-sided by itself."""

from collections.abc import Collection

from django.db import transaction

from rules_app.models import Comment, Evidence, Pattern
from rules_app.patterns import services as patterns
from thrice.core import audit
from thrice.core.errors import Conflict, Invalid
from thrice.core.roles import Actor, Right


@transaction.atomic
def move(
    actor: Actor,
    source: Pattern,
    evidence_ids: Collection[int],
    target: Pattern | None,
    *,
    opposes: bool | None = None,
) -> Pattern:
    """Moves evidence to a pattern, which may be its own to change its side. With no target, splits it off."""
    actor.require(Right.CURATE)
    held = (
        Pattern.objects.select_for_update()
        .order_by("pk")
        .in_bulk([source.pk, target.pk if target else source.pk])
    )
    if source.pk not in held or (target and target.pk not in held):
        raise Conflict("Someone has just merged one of these patterns away.")
    if any(pattern.measured for pattern in held.values()):
        raise Conflict("A measured pattern's evidence follows from its outcomes, and cannot be moved.")
    source = held[source.pk]
    moved = list(
        source.evidence.filter(pk__in=evidence_ids).only("lesson", "opposes", "pattern").order_by("pk")
    )
    if not moved or len(moved) != len(set(evidence_ids)):
        raise Invalid("Choose evidence that is in this pattern.", "evidence")
    if target is None:
        target = Pattern.objects.create(agent=source.agent, text=moved[0].lesson, category=source.category)
        # Evidence against, split off, is the evidence for a lesson of its own.
        opposes = False if all(piece.opposes for piece in moved) else opposes
    elif (target := held[target.pk]).agent != source.agent:
        raise Invalid(f"Pattern {target.pk} belongs to {target.agent}. Patterns are kept by agent.", "target")
    side = {} if opposes is None else {"opposes": opposes}
    Evidence.objects.filter(pk__in=evidence_ids).update(pattern=target, **side)
    audit.record(actor, "evidence.moved", target, source=source.pk, evidence=sorted(evidence_ids), **side)
    for pattern in {source, target}:
        pattern.arranged = True
        patterns.regrouped(pattern)
    return target


@transaction.atomic
def merge(actor: Actor, source: Pattern, target: Pattern) -> Pattern:
    """Moves all of the source's evidence and comments. The source goes, unless it has been decided."""
    if source.pk == target.pk:
        raise Invalid("Choose another pattern.", "target")
    target = move(actor, source, list(source.evidence.values_list("pk", flat=True)), target)
    Comment.objects.filter(kind="pattern", item_id=source.pk).update(item_id=target.pk)
    return target
