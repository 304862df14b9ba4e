"""Rewrites runs of which more has arrived, as a trace or a session goes on. Reviews of them stay."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from django.db import transaction

from runs_app import recording
from runs_app.messages import Turn
from runs_app.models import Attempt, Run, Step
from runs_app.records import RunRecord
from thrice.core.listeners import Listeners
from thrice.core.text import storable

Listener = Callable[[Sequence[tuple[Run, dict[int, int]]]], None]
# Told of each run, with the new position of each of its old steps, in the rebuild's transaction.
# It is for the apps above, which point at steps by position.
on_rebuild = Listeners[Sequence[tuple[Run, dict[int, int]]]]()


@transaction.atomic
def rebuild(grown: Sequence[tuple[Run, RunRecord]]) -> None:
    """The runs must be whole and locked. A verdict still stands."""
    if not grown:
        return
    runs = [run for run, _ in grown]
    before: dict[int, list[Step]] = defaultdict(list)
    for step in Step.objects.filter(run__in=runs).only("run", "kind", "text", "data"):
        before[step.run_id].append(step)
    for run, record in grown:
        fields = recording.fields_of(record)
        if run.verdict is not None:
            fields["evaluated_status"] = fields.pop("status")
        for name, value in fields.items():
            setattr(run, name, value)
    # An upsert, since `bulk_update` spends longer building its statement than the rest takes.
    columns = sorted({*fields, "agent", "status", "evaluated_status"})
    Run.objects.bulk_create(runs, update_conflicts=True, unique_fields=["id"], update_fields=columns)
    Step.objects.filter(run__in=runs).delete()
    Attempt.objects.filter(run__in=runs).delete()
    recording.store_attempts([(run, record, 0) for run, record in grown])
    moved = [
        (run, moves(before[run.pk], [step for attempt in record.attempts for step in attempt.steps]))
        for run, record in grown
    ]
    on_rebuild.tell(moved)


def moves(old: Sequence[Turn], new: Sequence[Turn]) -> dict[int, int]:
    """A step that is gone gives way to the one that stands in its place."""
    places: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for position, step in reversed(list(enumerate(new, 1))):
        for mark in _marks(step):
            places[mark].append(position)
    moved = {0: 0}
    for position, step in enumerate(old, 1):
        found = [places[mark].pop() for mark in _marks(step) if places[mark]]
        moved[position] = found[0] if found else min(moved[position - 1] + 1, len(new))
    del moved[0]
    return moved


def _marks(step: Turn) -> list[tuple[str, ...]]:
    """A turn is known by its calls, since its words may come later than they do."""
    calls = [(call["name"], call["id"]) for call in step.data.get("calls", [])]
    marks = calls or [(step.kind, step.data.get("call_id") or step.text)]
    return [tuple(map(storable, mark)) for mark in marks]
