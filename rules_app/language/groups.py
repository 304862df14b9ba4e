"""What grouping remembers: a reading for each piece of evidence, and a small summary for each group."""

import base64
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from rules_app.language.encoders import NgramEncoder, Vectors

_EXAMPLES = 8


@dataclass(frozen=True)
class Reading:
    """A lesson with its vector, as little-endian float32, and the name of the encoder that made it."""

    lesson: str
    encoder: str
    vector: bytes = field(repr=False)

    @property
    def by_ngrams(self) -> bool:
        return self.encoder == NgramEncoder.name


@dataclass(frozen=True)
class Centre:
    """The sum of some unit vectors. Its mean times a vector is that vector's average cosine to them."""

    total: bytes = field(repr=False)
    count: int

    @property
    def mean(self) -> Vectors:
        return unpack(self.total) / np.float32(self.count)


@dataclass(frozen=True)
class Side:
    """How many pieces of evidence take one side, and the first few distinct lessons among them."""

    count: int = 0
    lessons: tuple[str, ...] = ()

    def adding(self, lesson: str) -> "Side":
        return Side(self.count + 1, tuple(dict.fromkeys((*self.lessons, lesson)))[:_EXAMPLES])


@dataclass(frozen=True)
class Group:
    """A summary that does not grow with its members, and can always be rebuilt from them.

    Both sides share the centre, since they share the topic. There is a centre for each encoder,
    because a reviewer may put together texts that different encoders read.
    """

    centres: Mapping[str, Centre] = field(default_factory=dict)
    supporting: Side = Side()
    opposing: Side = Side()

    @classmethod
    def of(cls, supporting: Iterable[Reading], opposing: Iterable[Reading] = ()) -> "Group":
        group = cls()
        for reading in supporting:
            group = group.adding(reading)
        for reading in opposing:
            group = group.adding(reading, opposes=True)
        return group

    def adding(self, reading: Reading, *, opposes: bool = False) -> "Group":
        centre = Centre(reading.vector, 1)
        if old := self.centres.get(reading.encoder):
            centre = Centre(pack(unpack(old.total) + unpack(reading.vector)), old.count + 1)
        centres = {**self.centres, reading.encoder: centre}
        if opposes:
            return Group(centres, self.supporting, self.opposing.adding(reading.lesson))
        return Group(centres, self.supporting.adding(reading.lesson), self.opposing)

    @property
    def outvoted(self) -> bool:
        """Whether the odd one out came first, so that the real lesson is on the opposing side."""
        return self.opposing.count > self.supporting.count

    def turned(self) -> "Group":
        return replace(self, supporting=self.opposing, opposing=self.supporting)

    def to_bytes(self) -> bytes:
        centres = {name: [base64.b64encode(c.total).decode(), c.count] for name, c in self.centres.items()}
        sides = [[side.count, side.lessons] for side in (self.supporting, self.opposing)]
        return json.dumps({"centres": centres, "sides": sides}).encode()

    @classmethod
    def from_bytes(cls, stored: bytes | memoryview) -> "Group":
        state = json.loads(bytes(stored))
        centres = {name: Centre(base64.b64decode(total), n) for name, (total, n) in state["centres"].items()}
        return cls(centres, *(Side(count, tuple(lessons)) for count, lessons in state["sides"]))


def pack(vector: Vectors) -> bytes:
    return vector.astype("<f4").tobytes()


def unpack(stored: bytes) -> Vectors:
    return np.frombuffer(stored, dtype="<f4")
