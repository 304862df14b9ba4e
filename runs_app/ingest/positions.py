"""Finds where each step went in a rebuilt run, so that corrections and evidence can follow it."""

from collections import defaultdict
from collections.abc import Sequence

from runs_app.runs.messages import Turn
from thrice.core.text import storable


def moves(old: Sequence[Turn], new: Sequence[Turn], kept: int) -> dict[int, int]:
    """The new position for each old one after the first `kept`, which both lists leave out.

    A step that is gone maps to whichever took its place.
    """
    places: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for position, step in reversed(list(enumerate(new, kept + 1))):
        for mark in _marks(step):
            places[mark].append(position)
    moved = {kept: kept}
    for position, step in enumerate(old, kept + 1):
        found = [places[mark].pop() for mark in _marks(step) if places[mark]]
        moved[position] = found[0] if found else min(moved[position - 1] + 1, kept + len(new))
    del moved[kept]
    return moved


def _marks(step: Turn) -> list[tuple[str, ...]]:
    """What a step is recognised by: its calls if it has any, since its text may arrive after them."""
    calls = [(call["name"], call["id"]) for call in step.data.get("calls", [])]
    marks = calls or [(step.kind, step.data.get("call_id") or step.text)]
    return [tuple(map(storable, mark)) for mark in marks]
