"""Where a correction belongs, when a reviewer says so or its words change."""

from django.db import transaction

from rules_app.language.ngrams import similarity
from rules_app.models import Correction, Evidence, Pattern
from rules_app.patterns import counts, intake, moves
from rules_app.patterns.grouping.sides import Sides
from thrice.core.errors import Conflict, Invalid
from thrice.core.roles import Actor, Right

# With this much of its wording left, an edited note has only been touched up.
_TOUCHED_UP = 0.6


@transaction.atomic
def place(actor: Actor, correction: Correction, pattern: Pattern | None) -> Pattern:
    """Makes the correction evidence for this pattern or, with none, for a new one."""
    actor.require(Right.CURATE)
    if pattern and (pattern.agent != correction.run.agent or pattern.measured):
        raise Invalid(f"Pattern {pattern.pk} does not gather {correction.run.agent}'s notes.", "pattern")
    old, held = _locked(correction, pattern)
    if pattern and pattern.pk not in held:
        raise Conflict("This pattern has just been merged into another.")
    piece = _afresh(correction, old)
    target = held[pattern.pk] if pattern else Pattern.objects.create(agent=piece.agent, text=piece.lesson)
    if old:
        # Its own earlier words must not decide its side.
        Evidence.objects.filter(pk=old.pk).update(pattern=None)
    [piece.opposes] = moves.sides_in(target, [piece])
    piece.pattern, piece.placed_by, piece.waiting = target, actor.name, True
    piece.save()
    target.arranged = True
    counts.regrouped(target)
    if old and old.pattern_id and old.pattern_id != target.pk:
        counts.regrouped(held[old.pattern_id], target)
    return target


@transaction.atomic
def read_again(correction: Correction) -> None:
    """Its words have changed. It keeps its place if it is alone there, or still says the same."""
    old, held = _locked(correction, None)
    if old is None:
        return
    piece, home = _afresh(correction, old), held.get(old.pattern_id or 0)
    piece.waiting = intake.holds_a_lesson(piece) and not correction.rule_id
    if home and _says_the_same(old.text, piece.text):
        piece.pattern, piece.opposes = home, old.opposes
        piece.unsure, piece.placed_by = old.unsure, old.placed_by
    elif home and piece.waiting and home.undecided and home.evidence.count() == 1:
        piece.pattern = home
    piece.save()
    if home:
        counts.regrouped(home)


def _says_the_same(before: str, after: str) -> bool:
    known = Sides([before])
    return similarity(before, after) >= _TOUCHED_UP and known.can_tell(after) and not known.is_against(after)


def _locked(correction: Correction, also: Pattern | None) -> tuple[Evidence | None, dict[int, Pattern]]:
    """Locks the correction's evidence, its pattern and `also`. Returns the first, and the others by id."""
    pieces = Evidence.objects.filter(correction=correction).defer("vector")
    held = counts.lock_all([pk for pk in (*pieces.values_list("pattern", flat=True), also and also.pk) if pk])
    old = pieces.select_for_update().first()
    if old and old.pattern_id and old.pattern_id not in held:
        # A worker has just moved it.
        held[old.pattern_id] = counts.locked(old.pattern_id)
    return old, held


def _afresh(correction: Correction, old: Evidence | None) -> Evidence:
    """New evidence under the old one's id, since decisions and answers to "also this?" refer to that."""
    piece = intake.from_correction(correction)
    if old:
        piece.pk, piece.created_at = old.pk, old.created_at
    return piece
