"""A reviewer says where a correction belongs."""

from django.db import transaction

from rules_app.models import Correction, Evidence, Pattern
from rules_app.patterns import evidence, services
from thrice.core.errors import Invalid
from thrice.core.roles import Actor, Right


@transaction.atomic
def place(actor: Actor, correction: Correction, pattern: Pattern | None) -> Pattern:
    """Makes the correction evidence for this pattern or, with none, for a new one."""
    actor.require(Right.CURATE)
    if pattern and (pattern.agent != correction.run.agent or pattern.measured):
        raise Invalid(f"Pattern {pattern.pk} does not gather {correction.run.agent}'s notes.", "pattern")
    read_again(correction)
    piece = evidence._from_correction(correction)
    piece.pattern = target = services.locked(pattern.pk) if pattern else services.start(piece)
    piece.save()
    services.regrouped(target)
    return target


@transaction.atomic
def read_again(correction: Correction) -> None:
    """The correction's words have changed, so grouping takes it up afresh."""
    for piece in Evidence.objects.filter(correction=correction):
        piece.delete()
        if piece.pattern_id:
            services.regrouped(services.locked(piece.pattern_id))
