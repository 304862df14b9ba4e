"""How sure it is that two notes teach the same lesson. See docs/benchmarks.md for the method."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from rules_app.language.encoders import Encoder, NgramEncoder, Vectors
from rules_app.language.ngrams import ngrams
from rules_app.language.notes import Gist, own_demands, share_only_a_setting

# From this score two notes are one lesson.
SAME_LESSON = 0.23
# A stricter score for joining a pattern that is decided, since no reviewer would see a wrong note there.
SURELY_THE_SAME = 0.30
# Close enough to ask a reviewer.
NEAR_MISS = 0.12

_MEANING_WEIGHT = 0.5
# In the mean of an agent's notes, those that are this alike share the weight of one note.
_ONE_VOICE = 0.7
# The mean is the agent's usual topic, and is subtracted: half of it at this many distinct notes.
_HALF_TRUST = 8
# A word's rarity is judged as if this many unrelated notes had been seen too.
_UNSEEN_NOTES = 20
# A long note shares more with others by chance, above all while little is known of what they all share.
_LENGTH_PENALTY, _EARLY_LENGTH_PENALTY = 0.06, 0.13
# The least cosine between the points of notes that share only a setting: if one has it, and if both do.
_SAME_POINT = (0.3, 0.45)
_SAME_TOPIC = 0.1
# For long notes that name the same kind of fault, and against those that name different kinds.
_SAME_FAULT, _OTHER_FAULT = 0.2, 0.15
# Two orders on one subject are different lessons if the cosine between the rest of their words is lower.
_RELATED_DEMANDS = 0.17


@dataclass(frozen=True)
class Reading:
    """A note as an encoder read it."""

    gist: Gist
    encoder: str
    # Two unit vectors, for the gist and for its point, as little-endian float16.
    packed: bytes = field(repr=False)

    @property
    def vectors(self) -> Vectors:
        return np.frombuffer(self.packed, dtype="<f2").astype(np.float32).reshape(2, -1)


def read(gists: Sequence[Gist], encoder: Encoder) -> list[Reading]:
    """By n-grams where the encoder cannot read the text."""
    readings: dict[Gist, Reading] = {}
    for reader in (encoder, NgramEncoder()):
        legible = [
            each for each in dict.fromkeys(gists) if each not in readings and reader.can_read(each.text)
        ]
        vectors = reader.encode([text for each in legible for text in (each.text, each.point)])
        for number, each in enumerate(legible):
            readings[each] = Reading(each, reader.name, vectors[2 * number :][:2].astype("<f2").tobytes())
    return [readings[each] for each in gists]


def scores(readings: Sequence[Reading], encoder: Encoder, placing: Sequence[int]) -> Vectors:
    """A score for each pair of one agent's notes. What most of them share counts for little.

    Only pairs with a row in `placing` are read closely. The others' scores may be too high.
    """
    size = len(readings)
    voices, trust = np.ones(size, dtype=np.float32), np.zeros(size, dtype=np.float32)
    meaning, points = np.full((2, size, size), np.nan, dtype=np.float32)
    for name in {reading.encoder for reading in readings}:
        rows = [row for row, reading in enumerate(readings) if reading.encoder == name]
        whole, point = np.stack([readings[row].vectors for row in rows], axis=1)
        voices[rows] = own = 1 / (whole @ whole.T > _ONE_VOICE).sum(axis=1)
        trust[rows] = trusted = own.sum() ** 3 / (own.sum() ** 3 + _HALF_TRUST**3)
        points[np.ix_(rows, rows)] = point @ point.T
        if name != NgramEncoder.name:
            meaning[np.ix_(rows, rows)] = _cosines(whole - trusted * (own @ whole) / own.sum())
    wording = _wording([reading.gist for reading in readings], voices)
    # Where no model read both notes, there is only their wording to go by.
    meaning = np.where(np.isnan(meaning), wording, meaning)
    length = np.clip([(len(reading.gist.terms) - 4) / 4 for reading in readings], 0, 1, dtype=np.float32)
    penalty = length * (_LENGTH_PENALTY + _EARLY_LENGTH_PENALTY * (1 - trust))
    found = _MEANING_WEIGHT * meaning + (1 - _MEANING_WEIGHT) * wording - np.add.outer(penalty, penalty) / 2
    found += _faults([reading.gist for reading in readings]) * np.add.outer(length, length) / 2
    is_placed = np.isin(np.arange(size), placing)
    examined = np.triu(np.logical_or.outer(is_placed, is_placed), 1)
    for a, b in _other_demands(readings, np.argwhere(examined & (found >= SAME_LESSON)).tolist(), encoder):
        found[a, b] = found[b, a] = NEAR_MISS
    points = np.nan_to_num(points)
    for a, b in np.argwhere(examined & (found > _SAME_TOPIC) & (points < _SAME_POINT[1])).tolist():
        one, other = readings[a].gist, readings[b].gist
        if points[a, b] < _SAME_POINT[bool(one.setting & other.setting)] and share_only_a_setting(one, other):
            found[a, b] = found[b, a] = _SAME_TOPIC
    # Of a note that is all particulars, nothing is left to compare.
    empty = [not reading.gist.terms for reading in readings]
    found[empty] = found[:, empty] = 0
    result: Vectors = found.astype(np.float32)
    return result


def _faults(gists: Sequence[Gist]) -> Vectors:
    """What each pair gains for naming one kind of fault, or loses for not doing so."""
    names = sorted(frozenset().union(*(each.faults for each in gists)))
    named = np.array([[name in each.faults for name in names] for each in gists], dtype=np.float32)
    shared, counts = named @ named.T, named.sum(axis=1)
    either = np.maximum(np.add.outer(counts, counts) - shared, 1)
    apart = -_OTHER_FAULT * np.add.outer(np.sign(counts), np.sign(counts)) / 2
    change: Vectors = np.where(shared > 0, _SAME_FAULT * shared / either, apart)
    return change


def _other_demands(
    readings: Sequence[Reading], alike: list[list[int]], encoder: Encoder
) -> list[tuple[int, int]]:
    """The pairs of alike orders that ask for unrelated things: "Round prices", "Show prices with VAT"."""
    own = {
        (a, b): said
        for a, b in alike
        if readings[a].encoder == readings[b].encoder != NgramEncoder.name
        and (said := own_demands(readings[a].gist, readings[b].gist))
    }
    vectors = encoder.encode_phrases({phrase for said in own.values() for phrase in said})
    return [pair for pair, (one, other) in own.items() if vectors[one] @ vectors[other] < _RELATED_DEMANDS]


def _wording(gists: Sequence[Gist], voices: Vectors) -> Vectors:
    """The cosines of the notes' character n-grams, of which the rare ones weigh most."""
    listed = [ngrams(each.text) for each in gists]
    numbers = {gram: number for number, gram in enumerate(sorted(frozenset().union(*listed)))}
    rows = np.repeat(np.arange(len(listed)), [len(own) for own in listed])
    grams = np.fromiter(map(numbers.__getitem__, chain.from_iterable(listed)), dtype=int)
    seen = np.bincount(grams, voices[rows])
    weights = np.log((voices.sum() + _UNSEEN_NOTES) / (np.maximum(seen, 1) + 1))[grams]
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    # Most n-grams are in one note only, and add nothing to any product.
    shared = np.bincount(grams)[grams] > 1
    kept, columns = np.unique(grams[shared], return_inverse=True)
    vectors = np.zeros((len(gists), len(kept)), dtype=np.float32)
    vectors[rows[shared], columns] = weights[shared]
    cosines: Vectors = vectors @ vectors.T
    np.fill_diagonal(cosines, 1)
    return cosines


def _cosines(vectors: Vectors) -> Vectors:
    unit = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    cosines: Vectors = unit @ unit.T
    return cosines
