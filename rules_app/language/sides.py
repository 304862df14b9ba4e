"""Within one topic, tell the evidence for a lesson from the evidence against it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product

from rules_app.language.conflicts import opposes
from rules_app.language.groups import Group

_COMPARED = 40


def takes_the_other_side(lessons: Sequence[str], group: Group) -> bool:
    """Whether newcomers oppose the group. Those whose wording shows no side go with the majority."""
    against = _clashes(lessons, group.supporting.lessons)
    in_favour = _clashes(lessons, group.opposing.lessons)
    if against and in_favour:
        return against / len(group.supporting.lessons) > in_favour / len(group.opposing.lessons)
    return bool(against) or (not in_favour and group.outvoted)


def dissenters(lessons: Sequence[str]) -> list[bool]:
    """For each of a group's lessons, oldest first, whether it is on the smaller side.

    Placing evidence one piece at a time lets whichever came first define the lesson. This looks at
    all of it again, and is for groups on which no reviewer has yet decided anything.
    """
    counts = Counter(lessons)
    common = [lesson for lesson, _ in counts.most_common(_COMPARED)]
    rivals = {lesson: {other for other in common if opposes(lesson, other)} for lesson in counts}
    anchor = max(common, key=lambda lesson: len(rivals[lesson]), default=None)
    if anchor is None or not any(rivals.values()):
        return [False] * len(lessons)
    if not rivals[anchor]:
        return [bool(rivals[lesson]) for lesson in lessons]

    foes = {lesson for lesson in counts if anchor in rivals[lesson]}
    allies = {lesson for lesson in counts if lesson not in foes and rivals[lesson] & foes}

    def standing(camp: set[str]) -> tuple[int, int]:
        return sum(counts[lesson] for lesson in camp), -min(map(lessons.index, camp))

    minority = min(foes, allies, key=standing)
    return [lesson in minority for lesson in lessons]


def _clashes(these: Iterable[str], those: Iterable[str]) -> int:
    return sum(opposes(a, b) for a, b in product(these, those))
