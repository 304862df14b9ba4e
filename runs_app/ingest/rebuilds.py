"""Rewrites runs of which more has arrived, as a trace or a session goes on. Reviews of them stay.

Keeps a coding session one task when it goes on under a new id.

Only the resumed session's own file names the earlier id. Its sub-agents' files name just the new one, and
may be imported before it or after.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

from django.db import transaction

from runs_app import signals
from runs_app.ingest import services
from runs_app.models import Attempt, Run, Step
from runs_app.runs.messages import Turn
from runs_app.runs.records import RESUMES, RunRecord
from thrice.core.text import storable

Listener = Callable[[Sequence[tuple[Run, dict[int, int]]]], None]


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
        fields = services.fields_of(record)
        if run.verdict is not None:
            fields["evaluated_status"] = fields.pop("status")
        for name, value in fields.items():
            setattr(run, name, value)
    # An upsert, since `bulk_update` spends longer building its statement than the rest takes.
    columns = sorted({*fields, "agent", "status", "evaluated_status"})
    Run.objects.bulk_create(runs, update_conflicts=True, unique_fields=["id"], update_fields=columns)
    Step.objects.filter(run__in=runs).delete()
    Attempt.objects.filter(run__in=runs).delete()
    services.store_attempts([(run, record, 0) for run, record in grown])
    moved = [
        (run, moves(before[run.pk], [step for attempt in record.attempts for step in attempt.steps]))
        for run, record in grown
    ]
    signals.runs_rebuilt.send(Run, moved=moved)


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


def join(agent: str, imported: Sequence[RunRecord]) -> None:
    """Gives the first session's task key to the runs that are keyed by a later one. Needs a transaction."""
    ids = {name for record in imported if record.session for name in (record.session, record.task_key)}
    if not ids:
        return
    runs = Run.objects.filter(agent=agent, source=Run.Source.IMPORTED)
    resumed = runs.filter(session__in=ids, extra__has_key=RESUMES).values_list("session", "task_key")
    earlier = {session: key for session, key in resumed if session != key}
    strays = list(runs.filter(task_key__in=earlier).select_for_update(no_key=True).order_by("pk"))
    if not strays:
        return
    for run in strays:
        key = earlier[run.task_key]
        # The earlier session may itself have been a resumed one.
        run.task_key = earlier.get(key, key)
    Run.objects.bulk_update(strays, ["task_key"])
    # Their evidence follows them to the new key. No step has moved.
    signals.runs_rebuilt.send(Run, moved=[(run, {}) for run in strays])
