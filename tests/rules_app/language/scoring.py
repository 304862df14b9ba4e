"""Labelled notes and pairs, for the tests and the benchmark alike."""

import json
import tempfile
from pathlib import Path

from rules_app.language.conflicts import conflict

DATA = Path(__file__).parent / "data"
MODEL_CACHE = Path(tempfile.gettempdir()) / "thrice-models"

Row = dict[str, str]


def rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def score_conflicts(pairs: list[Row]) -> tuple[int, int, int]:
    """Contradictions found, false alarms, and contradictions missed."""
    results = [(bool(conflict(pair["a"], pair["b"])), pair["label"] == "contradiction") for pair in pairs]
    return results.count((True, True)), results.count((True, False)), results.count((False, True))
