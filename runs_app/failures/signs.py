"""Keeps the table of what each run shows, and its counts. A trigger only notes a run that has changed."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from itertools import groupby
from typing import Any

from django.db import connection, transaction
from django.db.models import Case, Model, Q, TextField, Value, When
from django.db.models.functions import Cast

from runs_app import signals
from runs_app.failures.models import EVER, Sign, SignCount
from runs_app.failures.observations import Observation, StepFields, observe
from runs_app.models import OWN_WORK, REVIEWABLE, Attempt, Run, Status, Step
from runs_app.sessions.turns import RunFields
from thrice.core import set_aside
from thrice.core.derived import pending
from thrice.core.derived.tables import Derived, change_of, execute, execute_many, postgresql
from thrice.core.models import Loop
from thrice.core.redaction import mask_secrets, remembering
from thrice.core.text import storable

# Raise it when a run comes to show something else, and every workspace reads its runs again.
_METHOD = 5
_BATCH = 200
_WATCHED = (
    *("agent", "task_key", "session", "source", "status", "created_at"),
    *("undated", "tool_calls", "expected_calls", "steps_removed_at"),
)
_COUNTS = SignCount._meta.db_table
_COLUMNS = ("kind", "subject", "step", "detail", "agent", "status", "day", "task")


class Signs(Derived):
    def __init__(self) -> None:
        super().__init__(Sign._meta.db_table, Run, _WATCHED)
        self.pending = f"{self.table}_pending"
        self.tables += [_COUNTS, self.pending]
        self.settings = (_METHOD,)
        self._followed: dict[str, tuple[str, str]] = {}

    def follow(self, model: type[Model], events: str, columns: Sequence[str] = (), when: str = "") -> None:
        """Notes a run when one of its rows is inserted, deleted or changed, if the SQL in `when` is true."""
        self.models.append(model)
        table = model._meta.db_table
        for event in events.split():
            rows = {"insert": ["NEW"], "delete": ["OLD"], "update": ["OLD", "NEW"]}[event]
            holds = " OR ".join(f"({(when or 'true').format(row=row)})" for row in rows)
            fires = change_of(table, columns) if columns else ""
            self._followed[f"{model._meta.model_name}_{event}"] = (
                fires if event == "update" else f"{event.upper()} ON {table} FOR EACH ROW",
                f"INSERT INTO {self.pending} (item) SELECT {rows[0]}.run_id WHERE {holds};",
            )

    def add(self, row: str) -> str:
        return f"INSERT INTO {self.pending} (item) VALUES ({row}.id);"

    remove = add

    def events(self) -> dict[str, tuple[str, str]]:
        events = super().events() | {"update": (change_of(self.source, self.watched), self.add("NEW"))}
        if "truncate" in events:
            events["truncate"] = events["truncate"][0], "".join(f"DELETE FROM {t};" for t in self.tables)
        return events | self._followed

    def create(self) -> list[str]:
        return [
            _table(Sign, "rowid, kind, subject"),
            f"CREATE INDEX {self.table}_subject ON {self.table} (kind, subject, rowid, agent, status)",
            f"CREATE INDEX {self.table}_task ON {self.table} (task)",
            _table(SignCount, "agent, day, kind, subject"),
            f"CREATE INDEX {_COUNTS}_days ON {_COUNTS} (agent, kind, subject, day)",
            pending.create(self.pending),
            f"INSERT INTO {self.pending} (item) SELECT id FROM {self.source} ORDER BY id",
        ]

    def finish(self) -> None:
        self.catch_up()
        if postgresql():
            execute(f"ANALYZE {self.table}, {_COUNTS}")

    def purge(self) -> None:
        self.catch_up()

    def catch_up(self) -> None:
        pending.work_off(self.pending, _BATCH, self._read)

    def backlog(self, most: int) -> tuple[int, int]:
        return pending.backlog([self.pending], most)

    def try_again(self) -> None:
        """Notes the runs that were set aside, once their next try has come."""
        if ids := set_aside.due(Loop.SIGNS, Run):
            with transaction.atomic():
                execute_many(f"INSERT INTO {self.pending} (item) VALUES (%s)", [[pk] for pk in ids])

    def _read(self, notes: list[Any]) -> None:
        ids: list[int] = []
        new: list[tuple[Any, ...]] = []

        def read(some: list[int]) -> None:
            with pending.reading():
                new.extend(list(_signs_of(some)))
            ids.extend(some)

        set_aside.in_batch(Loop.SIGNS, Run, sorted({item for _, item in notes}), read)
        self._replace([note for note, _ in notes], ids, new)

    @transaction.atomic
    def _replace(self, notes: list[int], ids: list[int], new: list[tuple[Any, ...]]) -> None:
        if not (pending.take(self.pending, notes) and ids):
            return
        columns = f"rowid, {', '.join(_COLUMNS)}"
        old = execute(f"DELETE FROM {self.table} WHERE rowid IN ({_marks(ids)}) RETURNING {columns}", ids)
        changes = _changes(old, new, self._held_elsewhere({sign[-1] for sign in (*old, *new)}))
        execute_many(f"INSERT INTO {self.table} ({columns}) VALUES (%s, {_marks(_COLUMNS)})", new)
        sums = ("runs", "failed", "succeeded", "tasks")
        execute_many(
            f"INSERT INTO {_COUNTS} AS c (agent, day, kind, subject, {', '.join(sums)}) "
            f"VALUES ({_marks(range(8))}) ON CONFLICT (agent, day, kind, subject) DO UPDATE SET "
            + ", ".join(f"{name} = c.{name} + excluded.{name}" for name in sums),
            [(*key, *change) for key, change in changes.items() if any(change)],
        )
        execute_many(
            f"DELETE FROM {_COUNTS} WHERE (agent, day, kind, subject) = (%s, %s, %s, %s) AND runs = 0",
            [key for key, change in changes.items() if change[0] < 0],
        )

    def _held_elsewhere(self, tasks: set[int]) -> set[int]:
        """One look in the index for each, since one task can have thousands of runs."""
        listed = "json_array_elements_text(%s::json)" if postgresql() else "json_each(%s)"
        found = f"SELECT 1 FROM {self.table} WHERE task = CAST(value AS bigint) LIMIT 1"
        held = execute(f"SELECT value FROM {listed} WHERE ({found}) = 1", [json.dumps(list(tasks))])
        return {int(task) for (task,) in held}


def _changes(old: list[Any], new: list[Any], held: set[int]) -> dict[tuple[Any, ...], list[int]]:
    """By row of the counts, what is added to its runs, failed, succeeded and tasks."""
    changes: dict[tuple[Any, ...], list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    for by, signs in ((-1, old), (1, new)):
        counted = set(held)
        for _, kind, subject, _, _, agent, status, day, task in signs:
            for change in (changes[agent, each, kind, subject] for each in {day, EVER}):
                change[0] += by
                change[1] += by * (status == Status.FAILED)
                change[2] += by * (status == Status.SUCCEEDED)
            changes[agent, EVER, kind, subject][3] += by * (task not in counted)
            counted.add(task)
    return changes


def _signs_of(ids: list[int]) -> Iterator[tuple[Any, ...]]:
    """The rows for these runs. One whose steps were erased or removed shows nothing, and is not counted."""
    # Calls are compared as they are stored, since masking is slow. Only names are kept, and those are masked.
    found = Run.objects.filter(OWN_WORK, pk__in=ids, steps_removed_at=None).annotate(
        asked=Cast("task", TextField()), wanted=Cast("expected_calls", TextField())
    )
    columns = ("id", "agent", "task_key", "session", "source", "status", "created_at", "tool_calls")
    others = ("undated", "earlier_turns", "asked", "wanted")
    runs = {run.id: run for run in found.values_list(*columns, *others, named=True)}
    seen: dict[int, list[Observation]] = {pk: [] for pk in runs}
    with remembering():
        expecting = [pk for pk, run in runs.items() if run.wanted]
        for pk, steps in _steps([pk for pk, run in runs.items() if run.tool_calls or run.wanted], expecting):
            run = runs[pk]
            expected = json.loads(run.wanted) if run.wanted and run.status in REVIEWABLE else None
            asked = RunFields(run.asked, run.session, run.source, run.earlier_turns)
            seen[pk] = [_masked(each) for each in observe(asked, steps, expected)]
    for pk, observation in signals.signs_needed.ask(Sign, runs=list(runs)) if runs else ():
        seen[pk].append(observation)
    for pk, run in runs.items():
        first = {
            each[:2]: each for each in (*reversed(seen[pk]), Observation(Sign.Kind.RUN.value, run.agent))
        }
        day = EVER if run.undated else int(run.created_at.timestamp() // 86400)
        for each in first.values():
            task = blake2b("\0".join((run.agent, *each[:2], run.task_key)).encode(), digest_size=7)
            yield pk, *each, run.agent, run.status, day, int.from_bytes(task.digest())


def _masked(seen: Observation) -> Observation:
    name, detail = (text and storable(mask_secrets(text)) for text in (seen.subject, seen.detail))
    return Observation(seen.kind, name[:200], seen.step, detail[:500])


def _steps(runs: list[int], expecting: list[int]) -> Iterator[tuple[int, list[StepFields]]]:
    """The user's text tells where a turn begins, and the agent's where it missed a call. No other is read."""
    needed = Q(kind=Step.Kind.USER) | Q(kind=Step.Kind.ASSISTANT, run__in=expecting)
    text = Case(When(needed, then=Cast("text", TextField())), default=Value(""), output_field=TextField())
    rows = Step.objects.filter(run__in=runs).order_by("run", "position")
    values = rows.values_list(
        "run", "attempt", "position", "kind", text, Cast("data", TextField()), "is_error", "seconds"
    )
    for pk, some in groupby(values.iterator(), key=lambda row: row[0]):
        yield pk, [StepFields._make((*row[1:5], json.loads(row[5]), *row[6:])) for row in some]


def _table(model: type[Model], key: str) -> str:
    columns = ", ".join(
        f"{field.column} {field.db_type(connection)}" for field in model._meta.concrete_fields
    )
    options = "" if postgresql() else " WITHOUT ROWID"
    return f"CREATE TABLE {model._meta.db_table} ({columns}, PRIMARY KEY ({key})){options}"


def _marks(values: Sequence[Any]) -> str:
    return ", ".join(["%s"] * len(values))


SIGNS = Signs()
# A run that has grown gets its attempts anew, and Forget rewrites a step in place.
SIGNS.follow(Attempt, "delete")
SIGNS.follow(Step, "update", ["data"])
