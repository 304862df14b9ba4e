"""The groups' centres as one matrix, so that finding the nearest is a single product."""

import numpy as np

from rules_app.language.encoders import Vectors


class CentreMatrix:
    """Rows by key. Capacity doubles, so that adding a group does not copy all the others."""

    def __init__(self, width: int) -> None:
        self._matrix: Vectors = np.zeros((16, width), dtype=np.float32)
        self._keys: list[int] = []
        self._rows: dict[int, int] = {}

    def put(self, key: int, centre: Vectors) -> None:
        if key not in self._rows:
            if len(self._keys) == len(self._matrix):
                self._matrix = np.concatenate([self._matrix, np.zeros_like(self._matrix)])
            self._rows[key] = len(self._keys)
            self._keys.append(key)
        self._matrix[self._rows[key]] = centre

    def remove(self, key: int) -> None:
        row = self._rows.pop(key)
        last = self._keys.pop()
        if last != key:
            self._matrix[row] = self._matrix[len(self._keys)]
            self._keys[row], self._rows[last] = last, row

    def nearest(self, vector: Vectors, limit: int) -> list[tuple[int, float]]:
        """The keys with the highest products, best first."""
        scores = self._matrix[: len(self._keys)] @ vector
        rows = np.argpartition(-scores, limit)[:limit] if len(scores) > limit else np.arange(len(scores))
        found = [(self._keys[row], float(scores[row])) for row in rows]
        return sorted(found, key=lambda scored: (-scored[1], scored[0]))
