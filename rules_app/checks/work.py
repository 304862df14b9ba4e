"""What an agent did, in the one form that checks read, wherever the agent ran. No database here."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import accumulate
from math import inf
from typing import Any, NamedTuple, Protocol

from rules_app.checks import results
from rules_app.checks.judge import LONGEST
from runs_app.images import markers
from runs_app.images import records as image_records
from runs_app.runs.messages import Turn, as_time, exchanges
from thrice.core.errors import Invalid
from thrice.core.text import parse_json, shorten

# Characters kept free for the lines round the calls, when work is written out for a judge.
_HEADINGS = 100
_SPEAKERS = ("system", "user", "assistant")


class TimedTurn(Turn, Protocol):
    @property
    def seconds(self) -> float | None: ...


class Said(NamedTuple):
    """A message of the conversation, from `system`, `user` or `assistant`."""

    role: str
    text: str
    step: int


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: dict[str, Any]
    # A tool is taken to change something unless it is known to be read-only.
    mutating: bool = True
    # Its result was an error.
    failed: bool = False
    # False if it is known never to have reached the tool.
    made: bool = True
    # The arguments as the model wrote them, if a repair or a reviewer changed them.
    original: dict[str, Any] | None = None
    # The text of its result, if that is known.
    result: str | None = None
    # The position of the step that asked for it, and its place among that step's calls, from 0.
    step: int | None = None
    index: int = 0
    at: datetime | None = None
    # None unless it was held back for a rule. By rule id, what was wrong with it, as far as that is known.
    stopped: Mapping[int, str] | None = None
    # By rule id, what a reviewer let pass.
    approved: Mapping[int, str] = field(default_factory=dict)
    # What conditions have made of it, since each later call is checked against it again.
    seen_as: dict[Any, Any] = field(default_factory=dict, init=False, compare=False, repr=False)

    @cached_property
    def returned(self) -> Any:
        """Its result as a value."""
        return results.parsed(self.result)

    def __str__(self) -> str:
        return f"{self.name}({shorten(json.dumps(self.arguments, ensure_ascii=False), 600)})"


@dataclass(frozen=True)
class Work:
    answer: str
    calls: Sequence[ToolUse] = ()
    # The calls of the conversation's turns before the task. They are not judged again.
    history: Sequence[ToolUse] = ()
    # The answer as the model wrote it, if it was repaired.
    original: str | None = None
    # The ids of the rules for which the answer or a call was repaired.
    repaired: Collection[int] = ()
    # A line for each of its images, which only a judge reads.
    images: Sequence[str] = field(default=(), compare=False)
    # The whole conversation's messages, oldest first. Those of other runs have steps below 1.
    said: Sequence[Said] = ()
    tags: Sequence[str] = ()
    # When the answer was given and the position of its step, if they are known.
    now: datetime | None = None
    step: int | None = None
    # The position at which its own steps begin, after any history.
    start: int = 1
    # Only a judge reads it.
    task: str = field(default="", compare=False)
    # What `material` has written out of the conversation so far. Copies of the work share it.
    written: dict[int, Any] = field(default_factory=dict, compare=False, repr=False)
    # It was executed here after turns that came from outside, which the agent's own model may not read.
    after_outside_turns: bool = False
    # By a condition's text, the processor's seconds that it has had for this work. Copies share it too.
    spent: dict[str, float] = field(default_factory=dict, compare=False, repr=False)
    # The executor records what became of each call, so nothing need be presumed.
    executed: bool = False

    @property
    def user(self) -> list[str]:
        return [each.text for each in self.said if each.role == "user"]

    @property
    def conversation(self) -> list[Said | ToolUse]:
        """Messages and calls in order. A step's words come before its calls."""
        everything: list[Said | ToolUse] = [*self.said, *self.history, *self.calls]
        return sorted(everything, key=lambda each: inf if each.step is None else each.step)

    @property
    def as_asked(self) -> "Work":
        """What would have happened had nothing stopped, repaired or edited it."""
        calls = [
            call
            if call.made and call.original is None
            else replace(
                call, made=True, arguments=call.arguments if call.original is None else call.original
            )
            for call in self.calls
        ]
        return replace(self, answer=self.original or self.answer, calls=calls, original=None, repaired=())

    def before(self, index: int) -> "Work":
        """All that was known when the call at that index was asked for."""
        call = self.calls[index]
        step, calls = call.step, list(self.calls[:index])
        said = self.said if step is None else [each for each in self.said if each.step <= step]
        # The calls of one step are asked for together, so none of them can have gone by another's result.
        for at in range(index - 1, -1, -1):
            if step is None or calls[at].step != step:
                break
            calls[at] = replace(calls[at], result=None, failed=False)
        shared: dict[str, Any] = {"tags": self.tags, "task": self.task, "written": self.written}
        shared["after_outside_turns"] = self.after_outside_turns
        return Work("", calls, self.history, said=said, now=call.at, step=step, spent=self.spent, **shared)

    def __str__(self) -> str:
        """For a judge. The earliest calls give way to the answer, but the calls keep half the room."""
        room = max(LONGEST - len(self.answer), LONGEST // 2) - _HEADINGS
        shown: list[str] = []
        calls = [call for call in self.calls if call.made]
        for line in map(str, reversed(calls)):
            if (room := room - len(line) - 1) < 0:
                shown.insert(0, f"({len(calls) - len(shown)} earlier calls are left out)")
                break
            shown.insert(0, line)
        return "\n".join(["Tool calls:", *(shown or ["(none)"]), "", "Answer:", self.answer])


def read_attempt(
    steps: Sequence[TimedTurn],
    task: str,
    answer: str,
    mutating: Mapping[str, bool],
    *,
    executed: bool,
    history: int = 0,
    tags: Sequence[str] = (),
    first: int = 1,
    began: datetime | None = None,
    ended: datetime | None = None,
) -> Work:
    """The work in an attempt's steps. `mutating` has, by name, the tools that are set up here.

    `history` is how many of the steps are known to repeat a session's earlier turns. `first` is the position
    of the first step, `began` its time, and `ended` the time of the answer.
    """
    asking = [
        at for at, step in enumerate(steps) if step.kind == "user" and markers.same_words(step.text, task)
    ]
    # The executor puts the task last. A report may be of a whole conversation that began with the task, and
    # in which the user said the same again. Nothing tells which, so it gets the stricter reading.
    start = history or (asking[-1 if executed else 0] if asking else 0)
    times = _times(steps, began)
    calls = list(_calls(steps, mutating, executed, first, times))
    earlier = sum((call.step or 0) < first + start for call in calls)
    answers = [at for at, step in enumerate(steps, first) if step.kind == "assistant"]
    return Work(
        markers.words(answer),
        calls[earlier:],
        calls[:earlier],
        next((step.data.get("original") for step in steps if step.kind == "repair"), None),
        {rule_id for step in steps for rule_id in step.data.get("repaired", [])},
        image_records.listed(task, steps, answer),
        [
            Said(step.kind, step.text, at)
            for at, step in enumerate(steps, first)
            if step.kind in _SPEAKERS and step.text
        ],
        tags,
        began and (ended or (times[-1] if times else began)),
        max(answers, default=None),
        start=first + start,
        task=task,
        executed=executed,
    )


def _times(steps: Sequence[TimedTurn], began: datetime | None) -> list[datetime | None]:
    """When each step ended, as far as the steps say how long they took."""
    passed = accumulate(step.seconds or 0 for step in steps)
    return [began and began + timedelta(seconds=min(seconds, 1e8)) for seconds in passed]


def arguments_in(written: str) -> dict[str, Any]:
    """Some tools take bare text. It becomes an argument named `input`, so that bans still read it."""
    try:
        arguments = parse_json(written)
    except Invalid:
        arguments = written
    return arguments if isinstance(arguments, dict) else {"input": arguments} if arguments else {}


def _calls(
    steps: Sequence[Turn],
    mutating: Mapping[str, bool],
    executed: bool,
    first: int,
    times: Sequence[datetime | None],
) -> Iterator[ToolUse]:
    answers = {id(call): result for call, result in exchanges(steps)}
    asked_for = (
        (at, index, call)
        for at, step in enumerate(steps)
        if step.kind == "assistant"
        for index, call in enumerate(step.data.get("calls", []))
    )
    for at, index, call in asked_for:
        result = answers.get(id(call))
        # A report may leave results out, but the executor records one for every call that it takes up.
        if result is None and executed:
            continue
        notes, asked = result.data if result else {}, arguments_in(call["arguments"])
        stopped = notes.get("stopped", {} if call.get("stopped") else None)
        made = stopped is None and not notes.get("not_made")
        # If the executor called a tool that is not set up, that was a built-in one, which sends nothing out,
        # or one that has since been removed, whose calls got an idempotency key if it mutated.
        presumed = "key" in notes if executed and made else call.get("mutating", True)
        yield ToolUse(
            call["name"],
            notes.get("sent", asked),
            mutating.get(call["name"], presumed),
            failed=not made or bool(result and result.is_error),
            made=made,
            original=asked if "sent" in notes else None,
            result=result.text if result else None,
            step=first + at,
            index=index,
            at=as_time(notes.get("at"), UTC) or times[at],
            stopped=None if stopped is None else {int(pk): why for pk, why in stopped.items()},
            approved={int(pk): why for pk, why in notes.get("approved", {}).items()},
        )
