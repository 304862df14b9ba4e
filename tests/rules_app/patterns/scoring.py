"""Measures grouping through the API, for the tests and the benchmark alike."""

import random
import uuid
from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

DESKLAMP_TASKS = {f"env_{number}" for number in (8, 21, 78, 91, 117, 129, 133)}


@dataclass(frozen=True)
class Score:
    precision: float
    recall: float
    worst_precision: float
    # Summed over the orders: the ready patterns, and those in which most points are of one lesson.
    ready: int
    sound: int
    # Pairs in which a note supports the lesson that it opposes.
    mixed: int

    def __str__(self):
        return (
            f"precision {self.precision:.2f} (worst {self.worst_precision:.2f}), recall {self.recall:.2f}, "
            f"{self.sound} of {self.ready} ready patterns mostly one lesson, {self.mixed} pairs mix sides"
        )


def grouped(api, notes, catch_up, *, one_by_one):
    """Saves each note as a correction on a task of its own. Returns each pattern's points, by number."""
    agent = f"agent-{uuid.uuid4().hex[:8]}"
    for number, note in enumerate(notes):
        run = api.post(
            "/runs/report", agent=agent, task=f"Task {number}", task_key=str(number), output="Done."
        )
        api.post(f"/runs/{run['id']}/corrections", note=note)
        if one_by_one:
            catch_up()
    catch_up()
    return [list(map(int, each["task_keys"])) for each in api.items(f"/patterns?agent={agent}&limit=500")]


def score(api, rows, catch_up, *, orders, one_by_one=False):
    """Pairwise figures over shuffled orders. Two notes pair when both are points of one pattern."""
    precisions, recalls, ready, mixed = [], [], [], 0
    for seed in range(orders):
        shuffled = random.Random(seed).sample(rows, len(rows))
        labels = [row["lesson"] for row in shuffled]
        groups = grouped(api, [row["note"] for row in shuffled], catch_up, one_by_one=one_by_one)
        paired = [(labels[a], labels[b]) for group in groups for a, b in combinations(group, 2)]
        right, wanted = (sum(a == b for a, b in pairs) for pairs in (paired, combinations(labels, 2)))
        precisions.append(right / len(paired) if paired else 1)
        recalls.append(right / wanted)
        ready += [Counter(labels[at] for at in group) for group in groups if len(group) >= 3]
        mixed += sum(a == f"against-{b}" or b == f"against-{a}" for a, b in paired)
    sound = sum(max(lessons.values()) * 2 > lessons.total() for lessons in ready)
    return Score(fmean(precisions), fmean(recalls), min(precisions), len(ready), sound, mixed)


def desklamp(api, agent):
    """How many of the lesson's tasks are points of its best pattern, and how many other tasks are."""
    tasks = [set(pattern["task_keys"]) for pattern in api.items(f"/patterns?agent={agent}&limit=500")]
    best = max(tasks, key=lambda keys: len(keys & DESKLAMP_TASKS))
    return len(best & DESKLAMP_TASKS), len(best - DESKLAMP_TASKS)
