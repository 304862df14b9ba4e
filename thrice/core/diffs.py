"""The difference between two texts, as pieces that a template marks up. It takes bounded time."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import Match, SequenceMatcher
from itertools import accumulate, groupby
from typing import Literal, NamedTuple

from thrice.core.text import shared_start

# Words and single marks. Scripts written without spaces are compared by the character.
_PIECES = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+|\s+|.", re.DOTALL)
# Longer texts are compared by the line first.
_MOST_PIECES = 3000
# For one comparison: the steps that difflib may take, and the items that may be paired without it.
_STEPS = 1_000_000
_PAIRED = 500_000
_CONTEXT = 160


class Change(NamedTuple):
    kind: Literal["same", "removed", "added", "skipped"]
    text: str


class Stretch(NamedTuple):
    """Part of the old sequence and the part of the new one that stands in its place."""

    same: bool
    old: Sequence[str]
    new: Sequence[str]


def compare(old: str, new: str) -> list[Change]:
    aligner = Aligner()
    if max(len(_PIECES.findall(text, 0, 100 * _MOST_PIECES)) for text in (old, new)) <= _MOST_PIECES:
        return _by_word(old, new, aligner)
    changes = []
    for lines in aligner.align(old.splitlines(keepends=True), new.splitlines(keepends=True)):
        before, after = "".join(lines.old), "".join(lines.new)
        if lines.same:
            changes.append(Change("same", after))
            continue
        words = _by_word(before, after, aligner) if before and after and aligner.may_pair else []
        # Lines that have little in common read better whole.
        alike = 2 * sum(len(each.text) for each in words if each.kind == "same") > min(
            len(before), len(after)
        )
        changes += words if alike else [Change("removed", before), Change("added", after)]
    return [
        Change(kind, "".join(change.text for change in run))
        for kind, run in groupby((change for change in changes if change.text), lambda change: change.kind)
    ]


def fold(changes: list[Change]) -> list[Change]:
    """Replaces the middle of each long unchanged stretch with a mark."""
    folded: list[Change] = []
    for change in changes:
        if change.kind == "same" and len(change.text) > 4 * _CONTEXT:
            head, tail = change.text[:_CONTEXT], change.text[-_CONTEXT:]
            folded += [Change("same", head), Change("skipped", ""), Change("same", tail)]
        else:
            folded.append(change)
    return folded


class Aligner:
    """Uses difflib, which can take cubic time, within an allowance.

    Beyond it, the nth copy of an item is paired with its nth copy, and the most pairs that keep their order
    stand, as in patience diff. Beyond that too, all between the common start and end counts as changed.
    """

    def __init__(self) -> None:
        self._steps, self._paired = _STEPS, _PAIRED

    @property
    def may_pair(self) -> bool:
        return self._paired > 0

    def align(self, old: Sequence[str], new: Sequence[str]) -> list[Stretch]:
        if max(len(old), len(new)) <= _MOST_PIECES and (found := self._by_difflib(old, new)) is not None:
            return found
        start = shared_start(old, new)
        end = shared_start(old[start:][::-1], new[start:][::-1])
        before, after = old[start : len(old) - end], new[start : len(new) - end]
        head, tail = old[:start], old[len(old) - end :]
        stretches = [Stretch(True, head, head), *self._by_pairs(before, after), Stretch(True, tail, tail)]
        joined = []
        for same, run in groupby(
            (each for each in stretches if each.old or each.new), lambda each: each.same
        ):
            parts = list(run)
            olds, news = [x for each in parts for x in each.old], [x for each in parts for x in each.new]
            joined.append(Stretch(same, olds, news))
        return joined

    def _by_pairs(self, old: Sequence[str], new: Sequence[str]) -> Iterator[Stretch]:
        size = len(old) + len(new)
        pairs = _pairs_in_order(old, new) if size <= self._paired else []
        self._paired -= size
        a = b = 0
        for next_a, next_b in (*pairs, (len(old), len(new))):
            if next_a > a or next_b > b:
                before, after = old[a:next_a], new[b:next_b]
                plain = before == after or not (before and after)
                found = None if plain else self._by_difflib(before, after)
                yield from found or [Stretch(before == after, before, after)]
            yield Stretch(True, old[next_a : next_a + 1], new[next_b : next_b + 1])
            a, b = next_a + 1, next_b + 1

    def _by_difflib(self, old: Sequence[str], new: Sequence[str]) -> list[Stretch] | None:
        """None if that would take more than half of the steps that are left."""
        # Making a matcher costs about as much as a hundred steps.
        if (setting_up := 100 + len(old) + len(new)) > self._steps // 2:
            return None
        matcher, found = _Matcher(old, new, self._steps // 2), None
        with suppress(_TooLong):
            found = [Stretch(tag == "equal", old[a:b], new[c:d]) for tag, a, b, c, d in matcher.get_opcodes()]
        self._steps -= setting_up + matcher.taken
        return found


class _TooLong(Exception):
    pass


class _Matcher(SequenceMatcher[str]):
    def __init__(self, old: Sequence[str], new: Sequence[str], most_steps: int) -> None:
        super().__init__(None, old, new, autojunk=len(new) > 600)
        self.taken, self._most = 0, most_steps
        # A search visits each place in the new sequence of each item in its part of the old one.
        places = self.b2j  # type: ignore[attr-defined]
        self._costs = [0, *accumulate(1 + len(places.get(item, ())) for item in old)]

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        if self.taken + (cost := self._costs[-1 if ahi is None else ahi] - self._costs[alo]) > self._most:
            raise _TooLong
        self.taken += cost
        return super().find_longest_match(alo, ahi, blo, bhi)


def _by_word(old: str, new: str, aligner: Aligner) -> list[Change]:
    changes: list[Change] = []
    removed: list[str] = []
    added: list[str] = []
    stretches = aligner.align(_PIECES.findall(old), _PIECES.findall(new))
    for each in (*stretches, Stretch(True, [], [])):
        # A shared space between two changed words would chop one rewritten phrase into many.
        between_changes = (removed or added) and each.new == [" "] and each is not stretches[-1]
        if each.same and not between_changes:
            changes += [Change("removed", "".join(removed)), Change("added", "".join(added))]
            changes.append(Change("same", "".join(each.new)))
            removed, added = [], []
        else:
            removed += each.old
            added += each.new
    return [change for change in changes if change.text]


def _pairs_in_order(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The places of the pairs that stand: a longest increasing subsequence."""
    # Spaces are so many that a chain of them alone could be the longest.
    places = {copy: at for at, copy in enumerate(_numbered(new)) if copy[0] != " "}
    # For each length, the lowest place in `new` at which a chain of pairs so long ends.
    ends: list[int] = []
    links: list[tuple[int, int, int]] = []
    for a, copy in enumerate(_numbered(old)):
        if (b := places.get(copy)) is not None:
            length = bisect_left(ends, b)
            ends[length : length + 1] = [b]
            links.append((length, a, b))
    pairs: list[tuple[int, int]] = []
    for length, a, b in reversed(links):
        if length == len(ends) - len(pairs) - 1:
            pairs.append((a, b))
    return pairs[::-1]


def _numbered(items: Sequence[str]) -> Iterator[tuple[str, int]]:
    seen: Counter[str] = Counter()
    for item in items:
        seen[item] += 1
        yield item, seen[item]
