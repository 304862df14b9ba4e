"""A reviewer says where a correction belongs."""

from django.db import transaction

from rules_app.models import Correction, Evidence, Pattern
from rules_app.patterns import counting, intake, regrouping
from thrice.core.errors import Invalid
from thrice.core.roles import Actor, Right


@transaction.atomic
def place(actor: Actor, correction: Correction, pattern: Pattern | None) -> Pattern:
    """Makes the correction evidence for this pattern or, with none, for a new one."""
    actor.require(Right.CURATE)
    if pattern and (pattern.agent != correction.run.agent or pattern.measured):
        raise Invalid(f"Pattern {pattern.pk} does not gather {correction.run.agent}'s notes.", "pattern")
    piece = intake.from_correction(correction)
    target = (
        counting.locked(pattern.pk)
        if pattern
        else Pattern.objects.create(agent=piece.agent, text=piece.lesson)
    )
    left = _take_away(correction)
    [piece.opposes] = regrouping.sides_in(target, [piece])
    piece.pattern, piece.placed_by, piece.waiting = target, actor.name, True
    piece.save()
    target.arranged = True
    counting.regrouped(target)
    if left and left != target:
        counting.regrouped(left, target)
    return target


@transaction.atomic
def read_again(correction: Correction) -> None:
    """The correction's words have changed, so grouping takes it up afresh."""
    if left := _take_away(correction):
        counting.regrouped(left)


def _take_away(correction: Correction) -> Pattern | None:
    """Deletes its evidence, and returns the pattern that held it, locked."""
    pieces = Evidence.objects.filter(correction=correction)
    left = Pattern.objects.select_for_update().filter(pk__in=pieces.values("pattern")).first()
    pieces.delete()
    return left
