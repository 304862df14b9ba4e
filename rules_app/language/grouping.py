"""Group evidence by meaning, one piece at a time. See docs/benchmarks.md."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from statistics import fmean

from rules_app.language.centres import CentreMatrix
from rules_app.language.drafts import representative
from rules_app.language.encoders import Encoder, NgramEncoder, Vectors
from rules_app.language.groups import Group, Reading, pack, unpack
from rules_app.language.ngrams import similarity
from rules_app.language.sides import dissenters, takes_the_other_side
from runs_app.advice import lesson_of

__all__ = ["Group", "GroupIndex", "Placement", "Reading", "dissenters", "read", "representative"]

_SHORTLIST = 5
_WORDING_WEIGHT = 0.25
_JOIN_BY_MODEL = 0.36
_JOIN_BY_NGRAMS = 0.35
# A group's key and its score.
_Match = tuple[int, float]


@dataclass(frozen=True)
class Placement:
    """Where a reading belongs: in the group with this key, or in a new one when the key is None."""

    key: int | None
    opposes: bool = False
    score: float = 0.0


def read(texts: Sequence[str], encoder: Encoder) -> list[Reading]:
    """Encode each text's lesson, by n-grams where the encoder cannot read it."""
    lessons = [lesson_of(text) for text in texts]
    distinct = list(dict.fromkeys(lessons))
    readings: dict[str, Reading] = {}
    for reader in (encoder, NgramEncoder()):
        legible = [lesson for lesson in distinct if lesson not in readings and reader.can_read(lesson)]
        for lesson, vector in zip(legible, reader.encode(legible), strict=True):
            readings[lesson] = Reading(lesson, reader.name, pack(vector))
    return [readings[lesson] for lesson in lessons]


class GroupIndex:
    """One agent's groups by key. Build it once for a batch, and `put` each group that changes."""

    def __init__(self, groups: Mapping[int, Group] | None = None) -> None:
        self._groups: dict[int, Group] = {}
        self._matrices: dict[str, CentreMatrix] = {}
        for key, group in (groups or {}).items():
            self.put(key, group)

    def __getitem__(self, key: int) -> Group:
        return self._groups[key]

    def put(self, key: int, group: Group) -> None:
        self.remove(key)
        self._groups[key] = group
        for encoder, centre in group.centres.items():
            if encoder not in self._matrices:
                self._matrices[encoder] = CentreMatrix(len(centre.mean))
            self._matrices[encoder].put(key, centre.mean)

    def remove(self, key: int) -> None:
        for encoder in self._groups.pop(key, Group()).centres:
            self._matrices[encoder].remove(key)

    def place(self, reading: Reading) -> Placement:
        """Decide where a reading belongs. Nothing changes until the caller puts the group back."""
        lessons = (reading.lesson,)
        return self._best(self._matches(reading.encoder, unpack(reading.vector), lessons), lessons)

    def alike(self, group: Group) -> list[Placement]:
        """The groups on the same topic as this one, best first: another agent's, or ones to merge with."""
        best: dict[int, float] = {}
        for key, score in self._near(group):
            best[key] = max(score, best.get(key, score))
        ranked = sorted(best.items(), key=lambda match: -match[1])
        return [self._best([match], group.supporting.lessons) for match in ranked]

    def most_alike(self, group: Group, at_least: float) -> Placement:
        """The first that `alike` would give, if it scores this much."""
        return self._best(self._near(group, at_least), group.supporting.lessons)

    def merge_target(self, key: int, untouched: Collection[int]) -> Placement:
        """Another untouched group that this one has grown to resemble, if there is one."""
        matches = (match for match in self.alike(self[key]) if match.key != key and match.key in untouched)
        return next(matches, Placement(None))

    def _best(self, matches: Iterable[_Match], lessons: Sequence[str]) -> Placement:
        key, score = max(matches, key=lambda match: match[1], default=(None, 0.0))
        return Placement(key, key is not None and takes_the_other_side(lessons, self[key]), score)

    def _near(self, group: Group, at_least: float = 0) -> Iterator[_Match]:
        for encoder, centre in group.centres.items():
            yield from self._matches(encoder, centre.mean, group.supporting.lessons, at_least)

    def _matches(
        self, encoder: str, vector: Vectors, lessons: tuple[str, ...], at_least: float = 0
    ) -> Iterator[_Match]:
        if encoder not in self._matrices or not lessons:
            return
        hashed = encoder == NgramEncoder.name
        needed = max(at_least, _JOIN_BY_NGRAMS if hashed else _JOIN_BY_MODEL)
        for key, cosine in self._matrices[encoder].nearest(vector, _SHORTLIST):
            if _score(cosine, wording=1) < needed:
                return
            group = self._groups[key]
            wording = _wording(lessons, group.supporting.lessons + group.opposing.lessons)
            only_hashes_collide = hashed and not wording
            if (score := _score(cosine, wording)) >= needed and not only_hashes_collide:
                yield key, score


def _score(cosine: float, wording: float) -> float:
    return (1 - _WORDING_WEIGHT) * cosine + _WORDING_WEIGHT * wording


@lru_cache(maxsize=16_384)
def _wording(these: tuple[str, ...], those: tuple[str, ...]) -> float:
    """A group keeps only its first few lessons, so the same two lists meet again and again."""
    return fmean(similarity(a, b) for a, b in product(these, those))
