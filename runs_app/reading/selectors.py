"""What a run's page says of an attempt as a whole, and the runs that it can be read beside."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from django.db.models import Case, F, Q, QuerySet, When

from runs_app import signals
from runs_app.failures import expected_calls
from runs_app.failures.expected_calls import Call, Pair
from runs_app.models import OWN_WORK, Run, Status, Step
from runs_app.reading import marks
from runs_app.reading.marks import Amounts, Mark

_OPPOSITES: dict[str, str] = {Status.FAILED: Status.SUCCEEDED, Status.SUCCEEDED: Status.FAILED}
_OUTLINED = ("position", "kind", "name", "is_error", "seconds", "cost")


@dataclass(frozen=True)
class Outline:
    """It covers every step of the attempt, also those that the page has not loaded."""

    # By position, the fields in `_OUTLINED`.
    steps: dict[int, Any]
    marks: list[Mark]
    # The expected calls and what became of them, or None if nobody said what was expected.
    pairs: list[Pair] | None
    seconds: Amounts
    cost: Amounts


def outline(run: Run, attempt: int, whole: Sequence[Step] | None = None) -> Outline:
    """`whole` is all of the attempt's steps, if they are at hand."""
    rows: Any = whole or run.steps.filter(attempt=attempt).values_list(*_OUTLINED, named=True)
    steps = {row.position: row for row in rows}
    pairs = None
    if run.expected_calls is not None and steps and run.finished:
        pairs = expected_calls.compare(run.expected_calls, calls_of(run, attempt))
    failed = [row for row in steps.values() if row.is_error]
    # An error in a turn's history is marked in the turn that met it.
    since = 0
    if failed and (run.session or run.earlier_turns):
        since = expected_calls.turn_start(
            run, outlines_of(run.steps.filter(attempt=attempt).exclude(kind=Step.Kind.TOOL))
        )
    found = [
        *(Mark(row.position, None, "failed", "Failed", row.name) for row in failed if row.position >= since),
        *marks.of_expected_calls(pairs or []),
        *marks.of_omissions(
            run, whole or run.steps.filter(attempt=attempt).exclude(kind=Step.Kind.TOOL), pairs or []
        ),
        *(
            Mark(each.step, None, "flagged", "First wrong step", each.lesson, each.get_absolute_url())
            for each in run.reflections.all()
            if each.step
        ),
        *signals.marks_needed.ask(Run, run=run, attempt=attempt),
    ]
    return Outline(
        steps,
        sorted((mark for mark in found if mark.step in steps), key=attrgetter("place")),
        pairs,
        Amounts.of((at, row.seconds) for at, row in steps.items()),
        Amounts.of((at, row.cost) for at, row in steps.items()),
    )


def calls_of(run: Run, attempt: int) -> list[Call]:
    return expected_calls.calls_in(run, outlines_of(run.steps.filter(attempt=attempt)))


def outlines_of(steps: QuerySet[Step]) -> list[Step]:
    """With only the user's words, which find where the task was put. Other texts can be very long."""
    asked = Case(When(kind=Step.Kind.USER, then="text"))
    rows = steps.values_list("run", "position", "kind", asked, "data", "is_error", "seconds")
    return [
        Step(
            run_id=run,
            position=position,
            kind=kind,
            text=text or "",
            data=data,
            is_error=failed,
            seconds=seconds,
        )
        for run, position, kind, text, data, failed, seconds in rows
    ]


def counterparts(run: Run) -> QuerySet[Run]:
    """The runs of the same task that ended the other way, newest first."""
    if run.status not in _OPPOSITES or not run.listed or run.steps_removed_at or run.erased_at:
        return Run.objects.none()
    same_task = Run.objects.filter(OWN_WORK, agent=run.agent, task_key=run.task_key, steps_removed_at=None)
    if run.session:
        # A conversation's turns share a task key, and each asks for something else.
        same_task = same_task.filter(~Q(session=run.session) | Q(intent=run.intent))
    # Sorted by an expression, or the database would walk all of the agent's runs in the order of their ids.
    return same_task.filter(status=_OPPOSITES[run.status], erased_at=None).order_by((F("pk") + 0).desc())
