"""Chooses the notes that are grouped anew when others arrive. Their number is bounded, so the cost is too.

Of the older patterns, only those are loaded whose centre, the mean of their notes, is near a new note.
"""

import base64
import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import Case, Count, F, Q, QuerySet, When, Window
from django.db.models.functions import RowNumber

from rules_app.language.encoders import Encoder, Vectors
from rules_app.language.notes import Gist, boilerplate, gist
from rules_app.models import STANDING_NOTES, Evidence, NearMiss, Pattern
from rules_app.patterns import selectors
from rules_app.patterns.grouping import similarity
from rules_app.patterns.grouping.similarity import Reading
from thrice.core.text import fingerprint

# An agent with no more notes than this has them all grouped together, whatever order they came in.
LATEST = 200
_NEAREST = 2
# How many of its notes stand for an older pattern. Those that people put together are more varied.
_SAMPLE, _SAMPLE_IF_TOUCHED = 3, 6
# A pattern with more notes than this has its arrivals added to its counts, and is not recounted in full.
_LARGE = 6


def summarise(readings: Iterable[Reading]) -> bytes:
    """A pattern's `summary`: for each encoder, the sum of the notes' vectors and their number."""
    vectors = defaultdict(list)
    for reading in readings:
        vectors[reading.encoder].append(reading.vectors[0])
    sums = {
        name: [base64.b64encode(np.sum(own, 0, "<f4")).decode(), len(own)] for name, own in vectors.items()
    }
    return json.dumps({"centres": sums}).encode()


class Centres:
    """Kept in a worker's memory. Only the patterns whose revision has changed are read again."""

    def __init__(self) -> None:
        self._revisions: dict[int, tuple[str, int]] = {}
        # By agent, encoder and pattern.
        self._centres: dict[str, dict[str, dict[int, Vectors]]] = defaultdict(lambda: defaultdict(dict))

    @property
    def agents(self) -> list[str]:
        return list(self._centres)

    def refresh(self) -> None:
        rows = Pattern.objects.filter(measured=False).values_list("pk", "agent", "revision")
        current = {pk: (agent, revision) for pk, agent, revision in rows}
        for pk, (agent, _) in self._revisions.items() - current.items():
            for centres in self._centres[agent].values():
                centres.pop(pk, None)
        stale = [pk for pk, _ in current.items() - self._revisions.items()]
        for pk, pattern in Pattern.objects.only("agent", "summary").in_bulk(stale).items():
            for encoder, centre in _centres_in(bytes(pattern.summary)).items():
                self._centres[pattern.agent][encoder][pk] = centre
        self._revisions = current

    def nearest(
        self, agent: str, encoder: str, vectors: Sequence[Vectors], limit: int
    ) -> list[list[tuple[int, float]]]:
        """For each vector, the ids of the agent's nearest patterns and their products with it."""
        centres = self._centres[agent][encoder]
        if not centres or not vectors:
            return [[] for _ in vectors]
        keys, products = list(centres), np.array(vectors) @ np.array(list(centres.values())).T
        best = np.argpartition(-products, min(limit, len(keys)) - 1)[:, :limit]
        return [[(keys[at], float(row[at])) for at in own] for row, own in zip(products, best, strict=True)]

    def of(self, pattern: Pattern, encoder: str) -> Vectors | None:
        return self._centres[pattern.agent][encoder].get(pattern.pk)


def _centres_in(summary: bytes) -> dict[str, Vectors]:
    stored = json.loads(summary)["centres"] if summary else {}
    sums = {name: np.frombuffer(base64.b64decode(total), "<f4") for name, (total, _) in stored.items()}
    return {name: total / max(np.linalg.norm(total), np.float32(1e-9)) for name, total in sums.items()}


@dataclass
class Neighbourhood:
    agent: str
    # Oldest first.
    notes: list[Evidence]
    # By the note's id.
    readings: dict[int, Reading]
    # Of recent notes in older patterns that no arrival is near. They only show what the agent's notes share.
    background: list[Reading]
    # The notes whose stored vectors were missing or out of date.
    encoded: list[Evidence]
    # The ids of the notes that were waiting to be grouped.
    arrivals: set[int]
    # The ids of the patterns that a person has had a say on, and of those that have been decided.
    touched: set[int]
    decided: set[int]
    # The ids of the patterns that also hold notes from before the latest, and of the large ones among them.
    older: set[int]
    large: set[int]
    # The ids of a pattern and of a note that a person has kept out of it.
    refused: set[tuple[int, int]]

    @property
    def patterns(self) -> set[int]:
        return {note.pattern_id for note in self.notes if note.pattern_id}

    def is_current(self) -> bool:
        """Whether nobody has moved, edited or decided on any of it since it was loaded."""
        columns = ("pk", "pattern_id", "opposes", "unsure", "placed_by", "text", "distilled")
        stored = Evidence.objects.filter(pk__in=self.readings).order_by("pk").values_list(*columns)
        loaded = [tuple(getattr(note, name) for name in columns) for note in self.notes]
        return list(stored) == loaded and _settled(self.patterns) == (self.touched, self.decided)


def load(arrivals: Sequence[Evidence], encoder: Encoder, centres: Centres) -> Neighbourhood:
    """The arrivals, the agent's latest notes, and some notes of each pattern that is near an arrival."""
    agent = arrivals[0].agent
    latest = _notes().filter(agent=agent, waiting=False).order_by("-pk")[:LATEST]
    notes = {note.pk: note for note in (*latest, *arrivals)}
    reader = _Reader(encoder, boilerplate([note.wording for note in notes.values()]))
    reader.read(list(notes.values()))
    near = _nearest(agent, [reader.readings[note.pk] for note in arrivals], reader.readings.values(), centres)
    near |= {note.pattern_id for note in arrivals if note.pattern_id}
    wanted = near | {note.pattern_id for note in notes.values() if note.pattern_id}
    touched, decided = _settled(wanted)
    sample = _sample(wanted, touched, [note.pk for note in arrivals])
    loaded = Counter(note.pattern_id for note in notes.values())
    older = {pattern for _, pattern, size in sample if size > loaded[pattern]}
    unloaded = [pk for pk, pattern, _ in sample if pattern in near and pk not in notes]
    more = list(_notes().filter(pk__in=unloaded))
    reader.read(more)
    notes |= {note.pk: note for note in more}
    taking_part = {note.pattern_id for note in notes.values()} - (older - near)
    kept = [notes[pk] for pk in sorted(notes) if notes[pk].pattern_id in taking_part]
    dismissed = NearMiss.objects.filter(pattern__in=touched, dismissed=True).values_list(
        "pattern", "evidence"
    )
    readings = {note.pk: reader.readings[note.pk] for note in kept}
    return Neighbourhood(
        agent,
        kept,
        readings,
        [reader.readings[pk] for pk in sorted(notes.keys() - readings.keys())],
        reader.encoded,
        {note.pk for note in arrivals},
        touched & taking_part,
        decided & taking_part,
        older & near,
        {pattern for _, pattern, size in sample if size > _LARGE} & older & near,
        {(pattern, note) for pattern, note in dismissed if note in readings},
    )


def waiting_notes() -> QuerySet[Evidence]:
    return Evidence.objects.filter(waiting=True, kind__in=Evidence.NOTES).order_by("pk")


class _Reader:
    """Encoding is most of the work, so a stored vector is used while it is of the same words."""

    def __init__(self, encoder: Encoder, boilerplate: frozenset[str]) -> None:
        self._encoder, self._boilerplate = encoder, boilerplate
        self._known: dict[Gist, Reading] = {}
        self.readings: dict[int, Reading] = {}
        self.encoded: list[Evidence] = []

    def read(self, notes: Sequence[Evidence]) -> None:
        gists = [gist(note.wording, self._boilerplate) for note in notes]
        stale = []
        for note, said in zip(notes, gists, strict=True):
            if (note.read_under, note.read_as) == (self._encoder.name, _fingerprint(said)):
                self._known[said] = Reading(said, note.encoder, bytes(note.vector))
            else:
                stale.append((note, said))
        new = [said for _, said in stale if said not in self._known]
        self._known.update(zip(new, similarity.read(new, self._encoder), strict=True))
        for note, said in stale:
            note.vector, note.encoder = self._known[said].packed, self._known[said].encoder
            note.read_under, note.read_as = self._encoder.name, _fingerprint(said)
            self.encoded.append(note)
        self.readings |= {note.pk: self._known[said] for note, said in zip(notes, gists, strict=True)}


def _fingerprint(said: Gist) -> str:
    return fingerprint(said.text, said.point)


def _notes() -> QuerySet[Evidence]:
    return Evidence.objects.filter(STANDING_NOTES, pattern__isnull=False)


def _settled(patterns: Collection[int]) -> tuple[set[int], set[int]]:
    found = dict(selectors.touched(Pattern.objects.filter(pk__in=patterns)).values_list("pk", "decided_at"))
    return set(found), {pk for pk, decided_at in found.items() if decided_at}


def _nearest(agent: str, arrivals: list[Reading], usual: Collection[Reading], centres: Centres) -> set[int]:
    found: set[int] = set()
    for encoder in {reading.encoder for reading in arrivals}:
        # Half of the mean vector is subtracted, or the agent's most typical pattern would always be nearest.
        mean = np.mean([reading.vectors[0] for reading in usual if reading.encoder == encoder], axis=0)
        vectors = [reading.vectors[0] - mean / 2 for reading in set(arrivals) if reading.encoder == encoder]
        found.update(pk for near in centres.nearest(agent, encoder, vectors, _NEAREST) for pk, _ in near)
    return found


def _sample(patterns: set[int], touched: set[int], arrivals: list[int]) -> list[tuple[int, int, int]]:
    """The ids of each pattern's first notes, with the pattern's id and its number of notes.

    Those that people placed come first. A note that awaits its turn at being grouped again is passed over.
    """
    return list(
        _notes()
        .filter(Q(waiting=False) | Q(pattern__in=touched) | Q(pk__in=arrivals), pattern__in=patterns)
        .annotate(
            place=Window(RowNumber(), "pattern", order_by=[F("placed_by").desc(), "pk"]),
            size=Window(Count("pk"), "pattern"),
        )
        .filter(place__lte=Case(When(pattern__in=touched, then=_SAMPLE_IF_TOUCHED), default=_SAMPLE))
        .values_list("pk", "pattern", "size")
    )
