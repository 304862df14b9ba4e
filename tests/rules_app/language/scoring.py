"""Measure grouping and conflicts against labelled data, for the tests and the benchmark alike."""

import json
import random
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean

from rules_app.language.conflicts import conflict
from rules_app.language.encoders import Encoder
from rules_app.language.grouping import Group, GroupIndex, Reading, dissenters, read

DATA = Path(__file__).parent / "data"
MODEL_CACHE = Path(tempfile.gettempdir()) / "thrice-models"
DESKLAMP_TASKS = {f"env_{number}" for number in (8, 21, 78, 91, 117, 129, 133)}

Row = dict[str, str]
Seat = tuple[int, bool]


@dataclass(frozen=True)
class Score:
    precision: float
    recall: float
    worst_precision: float
    worst_recall: float
    orders_mixing_sides: int

    def __str__(self) -> str:
        return (
            f"precision {self.precision:.2f} (worst {self.worst_precision:.2f}), "
            f"recall {self.recall:.2f} (worst {self.worst_recall:.2f}), "
            f"orders that mix sides {self.orders_mixing_sides}"
        )


def rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def seat_all(readings: Sequence[Reading]) -> list[Seat]:
    """Place the readings in order, and return each one's group and whether it opposes."""
    index, seats = GroupIndex(), []
    for position, reading in enumerate(readings):
        placed = index.place(reading)
        key, group = (position, Group()) if placed.key is None else (placed.key, index[placed.key])
        index.put(key, group.adding(reading, opposes=placed.opposes))
        seats.append((key, placed.opposes))
    return _settle_sides(readings, seats)


def _settle_sides(readings: Sequence[Reading], seats: list[Seat]) -> list[Seat]:
    """Look again at each group that has opposing evidence, as a caller does for untouched ones."""
    settled = list(seats)
    for contested in {key for key, opposes in seats if opposes}:
        members = [position for position, (key, _) in enumerate(seats) if key == contested]
        for position, opposes in zip(members, dissenters([readings[m].lesson for m in members]), strict=True):
            settled[position] = (contested, opposes)
    return settled


def score_grouping(notes: list[Row], encoder: Encoder, *, orders: int) -> Score:
    """Pairwise figures over shuffled orders. Two notes pair when they share a group and a side."""
    readings = read([note["note"] for note in notes], encoder)
    labelled = list(zip(readings, (note["lesson"] for note in notes), strict=True))
    precisions, recalls, mixed = [], [], 0
    for seed in range(orders):
        shuffled, labels = zip(*random.Random(seed).sample(labelled, len(labelled)), strict=True)
        paired, truth = _equal_pairs(seat_all(shuffled)), _equal_pairs(labels)
        precisions.append(len(paired & truth) / len(paired) if paired else 1)
        recalls.append(len(paired & truth) / len(truth))
        mixed += any(
            labels[a] == f"against-{labels[b]}" or labels[b] == f"against-{labels[a]}" for a, b in paired
        )
    return Score(fmean(precisions), fmean(recalls), min(precisions), min(recalls), mixed)


def desklamp_tasks(samples: Path, encoder: Encoder, *, by_trial: bool) -> tuple[int, int]:
    """How many of the lesson's tasks support its best group, and how many other tasks do."""
    runs = json.loads((samples / "runs/alfworld-reflexion/env_results_trial_14.json").read_text())
    reflections = [(trial, run["name"], text) for run in runs for trial, text in enumerate(run["memory"])]
    if by_trial:
        reflections.sort(key=lambda reflection: reflection[0])
    seats = seat_all(read([text for _, _, text in reflections], encoder))
    tasks: dict[int, set[str]] = {}
    for (key, opposes), (_, task, _) in zip(seats, reflections, strict=True):
        if not opposes:
            tasks.setdefault(key, set()).add(task)
    best = max(tasks.values(), key=lambda names: len(names & DESKLAMP_TASKS))
    return len(best & DESKLAMP_TASKS), len(best - DESKLAMP_TASKS)


def score_conflicts(pairs: list[Row]) -> tuple[int, int, int]:
    """Contradictions found, false alarms, and contradictions missed."""
    results = [(bool(conflict(pair["a"], pair["b"])), pair["label"] == "contradiction") for pair in pairs]
    return results.count((True, True)), results.count((True, False)), results.count((False, True))


def _equal_pairs(values: Sequence[object]) -> set[tuple[int, int]]:
    return {(a, b) for a, b in combinations(range(len(values)), 2) if values[a] == values[b]}
