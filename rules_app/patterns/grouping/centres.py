"""The centre of each pattern's notes, for finding the few patterns that a note is worth comparing with."""

import base64
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from rules_app.language.encoders import Vectors
from rules_app.models import Pattern
from rules_app.patterns.grouping.similarity import Reading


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
