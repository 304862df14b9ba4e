"""Tells the notes that are for a lesson from those against it, and says when their wording shows neither."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rules_app.language import lexicon
from rules_app.language.conflicts import opposes
from rules_app.language.identification import ENGLISH, READABLE, language_of
from rules_app.language.words import fold, words

_COMPARED = 40


@dataclass(frozen=True)
class Sides:
    """Some of the notes that a pattern has for its lesson, and against it."""

    supporting: Sequence[str]
    opposing: Sequence[str] = ()

    def is_against(self, note: str) -> bool | None:
        """None if its wording clashes with neither side. A third value clashes with both, and is against."""
        against, in_favour = (
            sum(opposes(note, other) for other in side) / max(1, len(side))
            for side in (self.supporting, self.opposing)
        )
        return against >= in_favour if against or in_favour else None

    def can_tell(self, note: str) -> bool:
        """Whether a note that shows no clash can be trusted to agree, or may hide a negation."""
        if any(words(note) == words(other) for other in self.supporting):
            return True
        if language_of(note) not in READABLE:
            return False
        # Outside English only the plain negations are known, so the note must be negated as another is.
        return any(
            language_of(note) == language_of(other) == ENGLISH or _negated(note) == _negated(other)
            for other in self.supporting
            if language_of(other) in READABLE
        )


def dissenters(notes: Sequence[str]) -> list[bool]:
    """For each of a group's notes, oldest first, whether it is on the smaller side."""
    counts = Counter(notes)
    common = [note for note, _ in counts.most_common(_COMPARED)]
    rivals = {note: {other for other in common if other != note and opposes(note, other)} for note in counts}
    anchor = max(common, key=lambda note: len(rivals[note]), default=None)
    if anchor is None or not any(rivals.values()):
        return [False] * len(notes)
    if not rivals[anchor]:
        return [bool(rivals[note]) for note in notes]

    foes = {note for note in counts if anchor in rivals[note]}
    allies = {note for note in counts if note not in foes and rivals[note] & foes}

    def standing(camp: set[str]) -> tuple[int, int]:
        leader = max(camp, key=lambda note: (counts[note], -notes.index(note)))
        united = [note for note in camp if leader not in rivals[note]]
        return sum(counts[note] for note in united), -min(map(notes.index, united))

    minority = min(foes, allies, key=standing)
    # With three values of one setting, such as three days of the week, only one of them is the lesson.
    lesson = max(counts.keys() - minority, key=lambda note: standing({note}))
    return [note in minority or lesson in rivals[note] for note in notes]


def carried_over(before: Sequence[bool], read: Sequence[bool | None]) -> list[bool]:
    """The sides of notes that move together, given their old sides and what their wording shows of the new.

    A note whose wording shows nothing keeps its stand towards the others.
    """
    turned = [old != new for old, new in zip(before, read, strict=True) if new is not None]
    # Evidence against, moved by itself, is taken to be for the lesson that it is moved to.
    turn = sum(turned) * 2 > len(turned) if turned else all(before)
    return [old != turn if new is None else new for old, new in zip(before, read, strict=True)]


def unreadable(supporting: Sequence[str]) -> list[bool]:
    """For each of a group's notes that show no clash, whether it might say the opposite all the same."""
    counts = Counter(supporting)
    if len(counts) < 2:
        return [False] * len(supporting)
    lesson = max(counts, key=lambda note: (language_of(note) in READABLE, counts[note]))
    return [not Sides([lesson]).can_tell(note) for note in supporting]


def _negated(note: str) -> bool:
    return bool(lexicon.NEGATION.search(fold(note)))
