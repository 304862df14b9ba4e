"""Decides where each note of a neighbourhood belongs, and on which side. Nothing here is saved."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from rules_app.language.encoders import Encoder
from rules_app.models import Evidence
from rules_app.patterns.grouping import clustering, sides, similarity
from rules_app.patterns.grouping.clustering import Anchor
from rules_app.patterns.grouping.neighbourhood import Neighbourhood
from rules_app.patterns.grouping.sides import Sides

_COMPARED = 8


@dataclass(frozen=True)
class Stance:
    """Whether a note is against its pattern's lesson, and whether its wording leaves that in doubt."""

    opposes: bool
    unread: bool


@dataclass
class Group:
    # None if it needs a new pattern.
    pattern: int | None
    # Those that were loaded, oldest first.
    notes: list[Evidence]
    # Whether it has gained or lost a note, or one of them was waiting.
    changed: bool = False
    # By id, for the notes whose side was worked out anew.
    stances: dict[int, Stance] = field(default_factory=dict)
    near_misses: list[tuple[Evidence, float]] = field(default_factory=list)


def arrange(near: Neighbourhood, encoder: Encoder, *, keep_patterns: bool = False) -> list[Group]:
    """`keep_patterns` only places the arrivals, for when a weaker encoder stands in."""
    fixed = near.patterns if keep_patterns else near.touched | near.older
    readings = list(dict.fromkeys([*near.readings.values(), *near.background]))
    row_of = {reading: row for row, reading in enumerate(readings)}
    held: dict[int, list[Evidence]] = defaultdict(list)
    free: dict[int, list[Evidence]] = defaultdict(list)
    by_row: dict[int, Evidence] = {}
    for note in near.notes:
        row = row_of[near.readings[note.pk]]
        by_row.setdefault(row, note)
        stays = note.pattern_id in near.touched or note.pk not in near.arrivals
        if note.pattern_id and note.pattern_id in fixed and stays:
            held[note.pattern_id].append(note)
        else:
            free[row].append(note)
    anchors = [
        Anchor(
            pk,
            sorted({row_of[near.readings[note.pk]] for note in _trusted(notes)}),
            pk in near.touched,
            pk in near.decided,
            {row_of[near.readings[note]] for pattern, note in near.refused if pattern == pk},
        )
        # Of two that are as near, the larger takes a note.
        for pk, notes in sorted(held.items(), key=lambda item: -len(item[1]))
    ]
    old = {row for row, notes in free.items() if any(note.pk not in near.arrivals for note in notes)}
    scores = similarity.scores(readings, encoder, list(free))
    clusters = clustering.cluster(scores, list(free), anchors, old)
    groups = []
    for each in clusters:
        pattern = each.anchor.key if each.anchor else None
        notes = [*held.get(pattern or 0, []), *(note for row in each.rows for note in free[row])]
        groups.append(Group(pattern, sorted(notes, key=lambda note: note.pk)))
    _keep_ids(groups)
    before = Counter(note.pattern_id for note in near.notes)
    for group in groups:
        moved = any(note.pattern_id != group.pattern or note.pk in near.arrivals for note in group.notes)
        group.changed = moved or len(group.notes) != before[group.pattern]
        if group.changed:
            kept = held.get(group.pattern or 0, [])
            is_known = any(not note.unsure for note in kept)
            group.stances = _stances_beside(group, kept) if is_known else stances_by_majority(group.notes)
    for number, row, score in clustering.near_misses(scores, clusters):
        groups[number].near_misses.append((by_row[row], score))
    return groups


def _trusted(notes: list[Evidence]) -> list[Evidence]:
    return [note for note in notes if not note.unsure] or notes


def _keep_ids(groups: list[Group]) -> None:
    """A pattern lives on in the group that has most of its notes, so that links to it keep their meaning."""
    taken = {group.pattern for group in groups}
    claims = Counter(
        (note.pattern_id, number)
        for number, group in enumerate(groups)
        for note in group.notes
        if note.pattern_id and not group.pattern
    )
    for pattern, number in sorted(claims, key=lambda claim: (-claims[claim], claim)):
        if pattern not in taken and not groups[number].pattern:
            groups[number].pattern = pattern
            taken.add(pattern)


def stances_by_majority(notes: list[Evidence]) -> dict[int, Stance]:
    """Until a person has had a say, the lesson is what most of the tasks say, not what came first."""
    votes = [wording for _, wording in dict.fromkeys((note.task_key, note.wording) for note in notes)]
    against = dict(zip(votes, sides.dissenters(votes), strict=True))
    supporting = [wording for wording in votes if not against[wording]]
    unread = dict(zip(supporting, sides.unreadable(supporting), strict=True))
    return {note.pk: Stance(against[note.wording], unread.get(note.wording, False)) for note in notes}


def _stances_beside(group: Group, held: list[Evidence]) -> dict[int, Stance]:
    """The notes that the pattern held keep their sides, unless they could not be read."""
    trusted = _trusted(held)
    known = Sides(
        *(
            list(dict.fromkeys(note.wording for note in trusted if note.opposes == side))[:_COMPARED]
            for side in (False, True)
        )
    )
    settled = {note.pk for note in held if note.unsure != Evidence.Unsure.UNREAD}
    stances = {}
    for note in (note for note in group.notes if note.pk not in settled):
        opposes = bool(known.is_against(note.wording))
        stances[note.pk] = Stance(opposes, not (opposes or known.can_tell(note.wording)))
    return stances
