"""Groups notes by average linkage, around the groups that must stay as they are."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from rules_app.language.encoders import Vectors
from rules_app.patterns.grouping.similarity import NEAR_MISS, SAME_LESSON, SURELY_THE_SAME

# A group that people made may hold very different wordings. So a note's score for it is the mean, or its
# best match less this discount, whichever is higher.
_ONE_MATCH_DISCOUNT = 0.4
_NEAR_MISSES = 3


@dataclass(frozen=True)
class Anchor:
    """A group that can gain notes but loses none, and is never merged with another anchor."""

    key: int
    rows: Sequence[int]
    # A person has had a say on it. They saw the older notes and left them out, so it takes only new ones.
    touched: bool = False
    decided: bool = False
    # The rows that a person has said do not belong in it.
    refuses: Collection[int] = ()


@dataclass
class Cluster:
    anchor: Anchor | None = None
    # Without the anchor's own.
    rows: list[int] = field(default_factory=list)

    @property
    def all_rows(self) -> list[int]:
        return [*(self.anchor.rows if self.anchor else ()), *self.rows]


def cluster(
    scores: Vectors, free: Sequence[int], anchors: Sequence[Anchor] = (), old: Collection[int] = ()
) -> list[Cluster]:
    """Joins the most alike groups first, so the order in which notes came does not matter.

    Notes are rows of `scores`. `free` are those to be placed, and `old` those of them that are not new.
    """
    clusters = [*(Cluster(anchor) for anchor in anchors), *(Cluster(rows=[row]) for row in free)]
    # Each pair's score less the score that it needs. A pair that must stay apart is at minus infinity,
    # which every average that it enters inherits.
    margins = np.full((len(clusters), len(clusters)), -np.inf)
    first = len(anchors)
    margins[first:, first:] = scores[np.ix_(free, free)] - SAME_LESSON
    is_old = np.array([row in old for row in free], dtype=bool)
    for number, anchor in enumerate(anchors):
        own = scores[np.ix_(anchor.rows, free)]
        alike = np.maximum(own.mean(axis=0), own.max(axis=0) - _ONE_MATCH_DISCOUNT)
        alike -= SURELY_THE_SAME if anchor.decided else SAME_LESSON
        left_out = (is_old & anchor.touched) | np.isin(free, list(anchor.refuses))
        margins[number, first:] = margins[first:, number] = np.where(left_out, -np.inf, alike)
    np.fill_diagonal(margins, -np.inf)
    sizes = [len(each.all_rows) for each in clusters]
    while free:
        kept, joined = sorted(divmod(int(margins.argmax()), len(clusters)))
        if margins[kept, joined] < 0:
            break
        together = sizes[kept] + sizes[joined]
        average = (margins[kept] * sizes[kept] + margins[joined] * sizes[joined]) / together
        margins[kept] = margins[:, kept] = average
        margins[joined] = margins[:, joined] = -np.inf
        sizes[kept] = together
        clusters[kept].rows += clusters[joined].rows
        clusters[joined].rows = []
    return [each for each in clusters if each.all_rows]


def near_misses(scores: Vectors, clusters: Sequence[Cluster]) -> Iterator[tuple[int, int, float]]:
    """A cluster's number, the row of a note from a smaller cluster that nearly joined it, and its score."""
    sizes = np.full(len(scores), np.inf)
    for each in clusters:
        if not (each.anchor and each.anchor.decided):
            sizes[each.all_rows] = len(each.all_rows)
    for number, each in enumerate(clusters):
        alike = np.where(sizes <= len(each.all_rows), scores[each.all_rows].mean(axis=0), 0)
        alike[each.all_rows] = 0
        for row in np.argsort(-alike)[:_NEAR_MISSES].tolist():
            if alike[row] >= NEAR_MISS:
                yield number, row, float(alike[row])
