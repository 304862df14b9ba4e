"""Where a turn's own work begins, among steps that open with the conversation so far."""

from collections.abc import Sequence
from itertools import islice, takewhile
from typing import Any, NamedTuple, Protocol

from runs_app.images import markers


class RunLike(Protocol):
    @property
    def task(self) -> str: ...
    @property
    def session(self) -> str: ...
    @property
    def source(self) -> str: ...
    @property
    def earlier_turns(self) -> int: ...


class RunFields(NamedTuple):
    task: str
    session: str
    source: str
    earlier_turns: int = 0


class Timed(Protocol):
    """A step. Only a user's needs its text."""

    @property
    def kind(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def seconds(self) -> float | None: ...


def history_length(run: RunLike, steps: Sequence[Timed]) -> int:
    """How many of an attempt's steps come before its task: earlier runs' work, or given as history."""
    if run.earlier_turns:
        later = (at for at, step in enumerate(steps) if step.kind == "user")
        return next(islice(later, run.earlier_turns, None), 0)
    is_outside = run.source in ("reported", "imported")
    if is_outside and not run.session:
        return 0
    # A trace or a log times what was done in it, and never what was only repeated.
    opening = list(takewhile(lambda step: step.seconds is None, steps)) if is_outside else steps
    requests = [at for at, step in enumerate(opening) if step.kind == "user"]
    asking = [at for at in requests if markers.same_words(steps[at].text, run.task)]
    if not asking:
        # An application may wrap the request in a template of its own.
        task = markers.words(run.task).strip()
        wrapped = [at for at in requests if task and task in steps[at].text]
        return wrapped[0] if wrapped and wrapped == requests[-1:] else 0
    # People repeat themselves, so a whole conversation may say its opening request again.
    is_whole = asking[-1] != requests[-1] or (run.source == "imported" and len(opening) == len(steps))
    return asking[0] if is_outside and is_whole and asking[0] == requests[0] else asking[-1]


def untimed_turns(steps: Sequence[Any]) -> int:
    """How many turns a trace only repeats, if they hold a call. A trace times whatever was done in it."""
    opening = list(takewhile(lambda step: step.seconds is None, steps))
    requests = [at for at, step in enumerate(opening) if step.kind == "user"]
    repeated = opening[: requests[-1]] if requests and len(opening) < len(steps) else []
    return len(requests) - 1 if any(step.data.get("calls") for step in repeated) else 0
