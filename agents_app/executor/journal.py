"""A run's steps so far, and the only way that the executor writes. The trajectory is the whole state."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from datetime import timedelta
from functools import cached_property
from typing import Any

from django.db.models.functions import Now

from agents_app.executor import endings, sql
from agents_app.executor.leases import Lease
from agents_app.models import Tool
from agents_app.tools import built_in
from agents_app.tools.built_in import BuiltIn
from rules_app.delivery import selectors as delivery_selectors
from rules_app.delivery.selection import RuleSnapshot
from rules_app.models import TrialRun
from runs_app.failures import reflections
from runs_app.images.prompts import Ready
from runs_app.models import UNFINISHED, Attempt, Reflection, Run, Status, Step
from runs_app.runs.services import new_reflection
from thrice.core import clock, erasures
from thrice.core.redaction import masked, original, stored

# The fields of a run that the executor changes, and that a commit saves.
_RUN_FIELDS = (
    *("status", "phase", "reason", "over_budget", "output", "score", "attempt_count", "finished_at"),
    *("model", "scripted", "tool_calls", "input_tokens", "output_tokens", "cost", "seconds"),
)
# A run that never waits looks at the rules again when it has gone this long without.
FRESH_SECONDS = 30


class Journal:
    def __init__(self, lease: Lease, run: Run, watch: erasures.Watch) -> None:
        self.lease = lease
        # No erasure changes an unfinished run, so only a step that copies from other records must ask this.
        self.watch = watch
        self.run = run
        # The run stays masked, since other features are handed it. The task and the steps are as they came.
        self.task = original(run.task)
        self.steps = [_unmasked(step) for step in run.steps.all()]
        self.attempts = list(run.attempts.all()) if self.steps else []
        self._steps_saved = len(self.steps)
        self._saved = self._state()
        self._clock = time.monotonic()
        self._fresh_until = 0.0
        self.images: Ready = {}

    @property
    def stale(self) -> bool:
        """Whether the rules may have changed since the run read them. A trial's prompt is fixed."""
        return not self.run.in_trial and time.monotonic() >= self._fresh_until

    def mark_fresh(self) -> None:
        self._fresh_until = time.monotonic() + FRESH_SECONDS

    @property
    def attempt(self) -> Attempt:
        return self.attempts[-1]

    @cached_property
    def checks(self) -> list[RuleSnapshot]:
        """Those of the prompt that was read last, so ask only once an attempt is open."""
        if self.trial:
            return [RuleSnapshot.from_stored(kept) for kept in original(self.trial.checks)]
        return delivery_selectors.checks_for(self.run)

    @cached_property
    def trial(self) -> TrialRun | None:
        return TrialRun.objects.select_related("task__trial").get(run=self.run) if self.run.in_trial else None

    def tools(self) -> dict[str, Tool | BuiltIn]:
        """Read afresh, so that taking a tool away or requiring approval also binds a run under way."""
        execution = self.run.execution
        own = {tool.name: tool for tool in execution.agent.tools.all()}
        usable = {name: tool for name, tool in own.items() if not (execution.read_only and tool.mutating)}
        # An agent's own tool hides a built-in one of the same name.
        return {**usable, **{tool.name: tool for tool in self._built_in_tools if tool.name not in own}}

    @cached_property
    def _built_in_tools(self) -> list[BuiltIn]:
        execution = self.run.execution
        return built_in.offered_to(execution.agent, self.run, read_only=execution.read_only)

    @property
    def seconds(self) -> float:
        return self.run.seconds + time.monotonic() - self._clock

    def reflections(self) -> list[Reflection]:
        """This run's, oldest first. A trial stores none, so its own are read back from its steps."""
        if not self.run.in_trial:
            return list(self.run.reflections.order_by("pk")) if self.attempts else []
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
            # Copies, because saving masks an instance.
            Step.objects.bulk_create(map(copy, self.steps[self._steps_saved :]))
            self.run.output, self.run.reason = masked(self.run.output), masked(self.run.reason)
            self.run.seconds, self._clock = self.seconds, time.monotonic()
            state = self._state()
            changed = {name: new for name, new in state.items() if new != self._saved[name]}
            if changed:
                sql.update_run(self.run.pk, changed)
            if self.run.finished and self._saved["status"] in UNFINISHED:
                endings.ended(self.run)
        self._saved, self._steps_saved = state, len(self.steps)

    def progress(self) -> AbstractContextManager[None]:
        """A commit that moves the run on, so that earlier deaths of its workers stop counting against it."""
        return self.commit(strikes=0)

    def add(self, kind: str, text: str, **fields: Any) -> Step:
        """Call it inside a commit, which saves all its steps at once."""
        place = {"run": self.run, "position": len(self.steps) + 1, "attempt": len(self.attempts)}
        step = Step(kind=kind, text=text, **place, **fields)
        self.steps.append(step)
        self.run.input_tokens += step.input_tokens
        self.run.output_tokens += step.output_tokens
        return step

    def add_system(self, parts: dict[str, str]) -> None:
        for name, text in parts.items():
            if text:
                self.add(Step.Kind.SYSTEM, text, name=name)

    def begin_attempt(self) -> None:
        """Call it inside a commit. It raises `Overtaken` if the prompt may hold what has been erased."""
        self.watch.check()
        self.attempts.append(Attempt.objects.create(run=self.run, number=len(self.attempts) + 1))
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
        # Two outputs that differ only in a secret are equal while they are masked.
        return {name: stored(getattr(self.run, name)) for name in _RUN_FIELDS}


def _unmasked(step: Step) -> Step:
    step.text, step.data = original(step.text), original(step.data)
    return step
