"""Reviewers moving evidence between patterns. They can undo each move, and grouping never does."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from rules_app.inbox import decisions
from rules_app.inbox.decisions import Trail
from rules_app.models import (
    DATA_POINTS_NEEDED,
    STANDING_NOTES,
    Comment,
    Decision,
    Evidence,
    NearMiss,
    Pattern,
)
from rules_app.patterns import counts
from rules_app.patterns.grouping import sides
from thrice.core import audit
from thrice.core.errors import Conflict, Invalid
from thrice.core.roles import Actor, Right

REVERSAL = "evidence.moved"
# What a move changes in a piece of evidence, besides its pattern.
_PLACEMENT = ("opposes", "unsure", "placed_by", "model_checked")
_COMPARED = 8


@dataclass(frozen=True)
class Moved:
    target: Pattern
    decision: Decision


def move(
    actor: Actor,
    source: Pattern,
    evidence_ids: Collection[int],
    target: Pattern | None,
    *,
    opposes: bool | None = None,
) -> Moved:
    """Moves evidence to a pattern, or with no target splits it off.

    In its own pattern, it is confirmed there on the side given.
    """
    with decisions.deciding(actor, Right.CURATE) as trail:
        source, target = _locked(source, target)
        pieces = list(source.evidence.filter(pk__in=evidence_ids).defer("vector").order_by("pk"))
        if not pieces or len(pieces) != len(set(evidence_ids)):
            raise Invalid("Choose evidence that is in this pattern.", "evidence")
        if target is None and len(pieces) == source.evidence.count() and source.undecided:
            raise Invalid(
                "That is all of this pattern’s evidence. Leave some, or reject the pattern.", "evidence"
            )
        new = target is None
        target = target or Pattern.objects.create(
            agent=source.agent, text=pieces[0].lesson, category=source.category
        )
        _move(actor, trail, pieces, source, target, opposes, looked_at=True)
        what = f"The evidence from run {pieces[0].run_id}" if len(pieces) == 1 else "The evidence"
        if new:
            said = f"{what} is taken out, and starts pattern {target.pk}. {standing(source)}"
        else:
            against = "against" if all(piece.opposes for piece in pieces) else "in"
            said = f"{what} now counts {against} pattern {target.pk}. {standing(target)}"
        return Moved(target, trail.finish(said, f"pattern-{source.pk}"))


def merge(actor: Actor, source: Pattern, target: Pattern) -> Moved:
    """Moves all of the source's evidence. Unless it has been decided, its comments and links follow."""
    if source.pk == target.pk:
        raise Invalid("Choose another pattern.", "target")
    with decisions.deciding(actor, Right.CURATE) as trail:
        source, locked = _locked(source, target)
        assert locked
        pieces = list(source.evidence.defer("vector").order_by("pk"))
        if not pieces:
            raise Conflict(f"Pattern {source.pk} has no evidence left to merge.")
        _move(actor, trail, pieces, source, locked, None, looked_at=False)
        against = ", as evidence against it" if all(piece.opposes for piece in pieces) else ""
        said = f"Pattern {source.pk} is merged into pattern {locked.pk}{against}. {standing(locked)}"
        return Moved(locked, trail.finish(said, f"pattern-{source.pk}"))


def accept(actor: Actor, pattern: Pattern, evidence_id: int) -> Moved:
    """Yes to "also this?"."""
    offered = _offered(actor, pattern, evidence_id).evidence
    if offered.pattern is None or offered.pattern == pattern:
        raise Conflict("This note has been moved since it was offered.")
    return move(actor, offered.pattern, [offered.pk], pattern)


def dismiss(actor: Actor, pattern: Pattern, evidence_id: int) -> Decision:
    """No to "also this?"."""
    with decisions.deciding(actor, Right.CURATE) as trail:
        miss = _offered(actor, pattern, evidence_id)
        trail.watch(miss, "dismissed")
        NearMiss.objects.filter(pk=miss.pk).update(dismissed=True)
        # Otherwise grouping might dissolve the pattern, and the answer with it.
        Pattern.objects.filter(pk=pattern.pk).update(arranged=True)
        audit.record(actor, "near_miss.dismissed", pattern, evidence=evidence_id)
        return trail.finish(f"That note stays out of pattern {pattern.pk}.", f"pattern-{pattern.pk}")


def standing(pattern: Pattern) -> str:
    """A sentence on how far a pattern has come."""
    if pattern.status == Pattern.Status.GATHERING:
        return f"Pattern {pattern.pk} has {pattern.data_points} of {DATA_POINTS_NEEDED} data points."
    if pattern.undecided:
        return f"Pattern {pattern.pk} is ready, with {pattern.data_points} data points."
    return f"Pattern {pattern.pk} was already {pattern.status}."


def sides_in(target: Pattern, pieces: Sequence[Evidence]) -> list[bool]:
    """For each piece that comes from elsewhere, whether it speaks against the target's lesson."""
    held = target.evidence.filter(STANDING_NOTES, unsure="").defer("vector").order_by("pk")
    supporting, opposing = (
        [each.wording for each in held.filter(opposes=side)[:_COMPARED]] for side in (False, True)
    )
    if target.status == Pattern.Status.APPROVED:
        supporting.append(target.text)
    known = sides.Sides(supporting, opposing)
    read = [known.is_against(piece.wording) if piece.kind in Evidence.NOTES else None for piece in pieces]
    return sides.carried_over([piece.opposes for piece in pieces], read)


@transaction.atomic
def move_back(
    actor: Actor, source: dict[str, Any], target: dict[str, Any], seats: list[list[Any]], comments: list[int]
) -> None:
    """Undoes `_move`. Each of `seats` has a piece's id, its new side and its old `_PLACEMENT`."""
    held = Pattern.everything.select_for_update().order_by("pk").in_bulk([source["pk"], target["pk"]])
    there = dict(Evidence.objects.filter(pattern=target["pk"]).values_list("pk", "opposes"))
    if any(there.get(pk) != side for pk, side, _ in seats):
        raise Conflict("This cannot be undone, because the evidence has been moved or changed since.")
    for before in (source, target):
        pattern = held[before["pk"]]
        if _decided_at(pattern) != before["decided_at"]:
            raise Conflict(f"This cannot be undone, because pattern {pattern.pk} has been decided on since.")
    home = held[source["pk"]]
    for pk, _, seat in seats:
        Evidence.objects.filter(pk=pk).update(pattern=home, **dict(zip(_PLACEMENT, seat, strict=True)))
    Comment.objects.filter(pk__in=comments, item_id=target["pk"]).update(item_id=home.pk)
    NearMiss.objects.filter(pattern=home, evidence__pattern=home).delete()
    for before in (source, target):
        pattern = held[before["pk"]]
        pattern.status, pattern.merged_into = before["status"], None
        pattern.arranged = before["arranged"] or _is_still_arranged(pattern)
        pattern.save()
    for pattern in held.values():
        counts.regrouped(pattern, home)


def _is_still_arranged(pattern: Pattern) -> bool:
    """Someone may have put another note in, or kept one out, since the move that is undone."""
    placed, kept_out = pattern.evidence.exclude(placed_by=""), pattern.near_misses.filter(dismissed=True)
    return placed.exists() or kept_out.exists()


def _locked(source: Pattern, target: Pattern | None) -> tuple[Pattern, Pattern | None]:
    wanted = {source.pk, (target or source).pk}
    held = counts.lock_all(wanted)
    if held.keys() != wanted:
        raise Conflict("Someone has just merged one of these patterns away.")
    if any(pattern.measured for pattern in held.values()):
        raise Conflict("A measured pattern's evidence follows from its outcomes, and cannot be moved.")
    if target and target.agent != source.agent:
        raise Invalid(f"Pattern {target.pk} belongs to {target.agent}. Patterns are kept by agent.", "target")
    return held[source.pk], held[target.pk] if target else None


def _move(
    actor: Actor,
    trail: Trail,
    pieces: list[Evidence],
    source: Pattern,
    target: Pattern,
    opposes: bool | None,
    *,
    looked_at: bool,
) -> None:
    """Unsure evidence stays unsure, unless the reviewer has `looked_at` each piece."""
    if opposes is not None:
        against = [opposes] * len(pieces)
    else:
        against = [piece.opposes for piece in pieces] if target == source else sides_in(target, pieces)
    trail.on_undo(
        REVERSAL,
        source=_before(source),
        target=_before(target),
        seats=[
            [piece.pk, side, [getattr(piece, name) for name in _PLACEMENT]]
            for piece, side in zip(pieces, against, strict=True)
        ],
        comments=list(Comment.objects.filter(kind="pattern", item_id=source.pk).values_list("pk", flat=True)),
    )
    for piece, side in zip(pieces, against, strict=True):
        piece.pattern, piece.opposes = target, side
        if looked_at or not piece.unsure:
            piece.unsure, piece.placed_by = "", actor.name
    Evidence.objects.bulk_update(pieces, ["pattern", *_PLACEMENT], batch_size=200)
    if looked_at and target != source:
        NearMiss.objects.bulk_create(
            [NearMiss(pattern=source, evidence=piece, dismissed=True) for piece in pieces],
            update_conflicts=True,
            unique_fields=["pattern", "evidence"],
            update_fields=["dismissed"],
        )
    side_given = {} if opposes is None else {"opposes": opposes}
    audit.record(
        actor, REVERSAL, target, source=source.pk, evidence=[each.pk for each in pieces], **side_given
    )
    for pattern in dict.fromkeys((target, source)):
        pattern.arranged = True
        counts.regrouped(pattern, target)


def _before(pattern: Pattern) -> dict[str, Any]:
    kept = {name: getattr(pattern, name) for name in ("pk", "status", "arranged")}
    return kept | {"decided_at": _decided_at(pattern)}


def _decided_at(pattern: Pattern) -> str:
    return pattern.decided_at.isoformat() if pattern.decided_at else ""


def _offered(actor: Actor, pattern: Pattern, evidence_id: int) -> NearMiss:
    actor.require(Right.CURATE)
    if miss := pattern.near_misses.filter(evidence=evidence_id).first():
        return miss
    raise Conflict("This note is no longer offered for this pattern.")
