"""Reads what a run shows from its steps: the tools that it called, their errors, and calls gone amiss."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from runs_app.failures import omissions
from runs_app.failures.expected_calls import Call, calls_in, compare
from runs_app.sessions.turns import RunLike

# How a call came to be missed.
NEVER, REFUSED, TOO_FEW = "never", "refused", "too few"
_KINDS = {"missed": "missing_call", "unexpected": "unexpected_call", "wrong_arguments": "wrong_arguments"}


class Observation(NamedTuple):
    kind: str
    subject: str
    step: int | None = None
    detail: str = ""


class StepFields(NamedTuple):
    attempt: int
    position: int
    kind: str
    text: str
    data: dict[str, Any]
    is_error: bool
    seconds: float | None


def observe(
    run: RunLike, steps: Sequence[StepFields], expected: Sequence[dict[str, Any]] | None
) -> Iterator[Observation]:
    """In the order of the steps for each kind and subject. Only the last attempt is held to `expected`."""
    attempts = [list(some) for _, some in groupby(steps, key=lambda step: step.attempt)]
    stopped = {step.position for step in steps if step.data.get("not_made")}
    calls = []
    for attempt in attempts:
        calls = calls_in(run, attempt)
        for call in (call for call in calls if not call.earlier):
            yield Observation("called", call.name, call.step)
            if call.error_step and call.error_step not in stopped:
                yield Observation("tool_error", call.name, call.error_step)
    amiss = [] if expected is None else compare(expected, calls)
    places = omissions.places(run, attempts[-1] if attempts else [], amiss)
    for pair in sorted(amiss, key=lambda pair: pair.call.step if pair.call else 0):
        if pair.outcome != "matched":
            step = pair.call.step if pair.call else places[pair.name]
            detail = _how_missed(pair.name, calls) if pair.outcome == "missed" else "\n".join(pair.wrong)
            yield Observation(_KINDS[pair.outcome], pair.name, step, detail)


def _how_missed(tool: str, calls: Sequence[Call]) -> str:
    errors = [call.error_step for call in calls if call.name == tool and not call.earlier]
    return NEVER if not errors else REFUSED if all(errors) else TOO_FEW
