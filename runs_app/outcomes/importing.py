"""Stores a file's outcomes, each in its own transaction. Importing again adds only what is missing."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import Case, When

from runs_app.models import Run, Status
from runs_app.outcomes import files, recording
from runs_app.outcomes.models import Outcome
from thrice.core import audit
from thrice.core.errors import Invalid, Refusal
from thrice.core.roles import Actor, Right
from thrice.core.sqlite.pauses import Pauses
from thrice.core.text import fingerprint, shorten


@dataclass
class Imported:
    added: int = 0
    known: int = 0
    problems: list[files.Problem] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)


def import_file(actor: Actor, data: bytes, *, agent: str = "", metrics: Sequence[str] = ()) -> Imported:
    """`agent` says whose task keys they are, where a row does not."""
    actor.require(Right.MEASURE)
    agent, sheet = actor.agent_filter(agent), files.read(data, metrics)
    imported = Imported(problems=sheet.problems, ignored_columns=sheet.ignored_columns)
    pauses = Pauses()
    try:
        for row in sheet.rows:
            pauses.give_way()
            try:
                added = _store(actor, row, row.agent or agent)
            except Refusal as refusal:
                imported.problems.append(files.Problem(row.line, refusal.message))
            else:
                imported.added += added
                imported.known += not added
    finally:
        if imported.added:
            audit.record(actor, "outcomes.imported", "outcomes", added=imported.added, known=imported.known)
    imported.problems = sorted(set(imported.problems))
    return imported


@transaction.atomic
def _store(actor: Actor, row: files.Row, agent: str) -> bool:
    run = _run_of(row, actor.agent_filter(agent))
    key = fingerprint(row.metric, row.value, row.tags, row.measured_at and row.measured_at.isoformat())
    # A task key may by now lead to another of its runs.
    of_the_task = Outcome.objects.filter(run__agent=run.agent, run__task_key=run.task_key, import_key=key)
    if not row.run and of_the_task.exists():
        return False
    return recording.store(
        actor, run, row.metric, row.value, row.tags, measured_at=row.measured_at, import_key=key
    )[1]


def _run_of(row: files.Row, agent: str) -> Run:
    """A task key stands for the first of its runs to succeed, or else for the first."""
    runs = Run.objects.filter(**({"agent": agent} if agent else {})).only("agent", "task_key", "source")
    if row.run:
        number = row.run.removeprefix("#")
        runs = runs.filter(pk=int(number) if number.isdecimal() and len(number) < 18 else 0)
    else:
        runs = runs.filter(task_key=row.task_key)
        if len(agents := sorted(runs.values_list("agent", flat=True).distinct())) > 1:
            raise Invalid(f"Several agents have this task key: {', '.join(agents)}. Name one.")
    run = runs.order_by(Case(When(status=Status.SUCCEEDED, then=0), default=1), "pk").first()
    if run is None:
        what = f"“{shorten(row.run, 40)}”" if row.run else f"with the task key “{shorten(row.task_key, 60)}”"
        raise Invalid(f"There is no run {what}{f' of {shorten(agent, 100)}' if agent else ''}.")
    return run
