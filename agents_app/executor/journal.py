"""A run's steps so far, and the only way that the executor writes. The trajectory is the whole state."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from typing import Any

from django.db.models.functions import Now

from agents_app.executor import endings
from agents_app.executor.leases import Lease
from agents_app.models import Execution
from rules_app.checks.kinds import Check
from rules_app.delivery import receipts
from rules_app.delivery.selection import CheckedRule
from rules_app.models import TrialRun
from runs_app.failures import reflections
from runs_app.ingest.services import new_reflection
from runs_app.models import UNFINISHED, Attempt, Reflection, Run, Status, Step
from thrice.core import clock, statements
from thrice.core.statements import Prepared

_KEPT_BY_THE_EXECUTOR = (
    *(
        "status",
        "phase",
        "reason",
        "over_budget",
        "output",
        "score",
        "attempt_count",
        "tool_calls",
        "finished_at",
    ),
    *("model", "scripted", "input_tokens", "output_tokens", "cost", "seconds"),
)
_steps = Prepared(lambda run: Step.objects.filter(run=run))
_attempts = Prepared(lambda run: Attempt.objects.filter(run=run))
_reflections = Prepared(lambda run: Reflection.objects.filter(run=run).order_by("pk"))
_read_only = Prepared(lambda run: Execution.objects.filter(pk=run, read_only=True))


class Journal:
    def __init__(self, lease: Lease, run: Run) -> None:
        self.lease = lease
        self.run = run
        self.steps = _steps.all(run.pk)
        self.attempts = _attempts.all(run.pk)
        self._saved = self._state()
        self._clock = time.monotonic()

    @property
    def attempt(self) -> Attempt:
        return self.attempts[-1]

    @cached_property
    def checks(self) -> list[CheckedRule]:
        """Fixed by the receipt, so ask only once an attempt is open."""
        if self.trial:
            return [
                CheckedRule(**(stored | {"check": Check(**stored["check"])})) for stored in self.trial.checks
            ]
        return receipts.checks_for(self.run)

    @cached_property
    def trial(self) -> TrialRun | None:
        return TrialRun.objects.select_related("task__trial").get(run=self.run) if self.run.in_trial else None

    @cached_property
    def read_only(self) -> bool:
        return _read_only.exists(self.run.pk)

    @property
    def seconds(self) -> float:
        return self.run.seconds + time.monotonic() - self._clock

    def reflections(self) -> list[Reflection]:
        """This run's, oldest first. A trial stores none, so its own are read back from its steps."""
        if not self.run.in_trial:
            return _reflections.all(self.run.pk)
        written = [step for step in self.steps if step.kind == Step.Kind.REFLECTION and not step.is_error]
        return [new_reflection(self.run, step.attempt, *reflections.read(step.text)) for step in written]

    def steps_of(self, attempt: int, *kinds: str) -> list[Step]:
        return [step for step in self.steps if step.attempt == attempt and (not kinds or step.kind in kinds)]

    def current(self, *kinds: str) -> list[Step]:
        return self.steps_of(len(self.attempts), *kinds)

    def own_steps(self, attempt: int | None = None) -> list[Step]:
        """What the agent did in an attempt: its turns and their results, after the task was put."""
        steps = self.steps_of(
            attempt or len(self.attempts), Step.Kind.USER, Step.Kind.ASSISTANT, Step.Kind.TOOL
        )
        asked = max(index for index, step in enumerate(steps) if step.kind == Step.Kind.USER)
        return steps[asked + 1 :]

    @contextmanager
    def commit(self, **execution: Any) -> Iterator[None]:
        """Commits what is written inside, with the changes made to `run`, if the lease still holds."""
        with self.lease.writing(**execution):
            yield
            self.run.seconds, self._clock = self.seconds, time.monotonic()
            state = self._state()
            changed = {name: new for name, new in state.items() if new != self._saved[name]}
            statements.set_fields(Run, self.run.pk, changed)
            if self.run.finished and self._saved["status"] in UNFINISHED:
                endings.ended(self.run)
        self._saved = state

    def progress(self) -> Any:
        """A commit that moves the run on."""
        return self.commit(strikes=0)

    def add(self, kind: str, text: str, **fields: Any) -> Step:
        """Records a step. Call it inside a commit."""
        place = {"run": self.run, "position": len(self.steps) + 1, "attempt": len(self.attempts)}
        step = statements.insert(Step(kind=kind, text=text, **place, **fields))
        self.steps.append(step)
        self.run.input_tokens += step.input_tokens
        self.run.output_tokens += step.output_tokens
        return step

    def begin_attempt(self) -> None:
        """Call it inside a commit."""
        self.attempts.append(statements.insert(Attempt(run=self.run, number=len(self.attempts) + 1)))
        self.run.attempt_count = len(self.attempts)

    def enter(self, phase: str) -> None:
        if self.run.phase != phase:
            with self.commit():
                self.run.phase = phase

    @contextmanager
    def leaving(self, status: str, reason: str = "", *, delay: float = 0) -> Iterator[None]:
        """The commit that gives the run up: finished, waiting for a person, or back in the queue."""
        due_at = Now() + timedelta(seconds=delay) if status == Status.QUEUED else None
        with self.commit(lease_until=None, due_at=due_at, strikes=0):
            yield
            self.run.status, self.run.reason = status, reason
            if status not in UNFINISHED:
                self.run.phase, self.run.finished_at = "", clock.now()

    def leave(self, status: str, reason: str = "", *, delay: float = 0) -> None:
        with self.leaving(status, reason, delay=delay):
            pass

    def _state(self) -> dict[str, Any]:
        return {name: getattr(self.run, name) for name in _KEPT_BY_THE_EXECUTOR}
