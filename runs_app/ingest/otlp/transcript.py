"""Turns a trace's calls of models and tools into one conversation, with each message in it once."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from runs_app.ingest.otlp.spans import Span
from runs_app.runs import blocks
from runs_app.runs.records import StepRecord

# A result is looked for among this many of the latest calls.
_CALLS_OPEN = 200
_Mark = tuple[str, str]


@dataclass(eq=False)
class _Call:
    made: dict[str, Any]
    result: StepRecord | None = None


@dataclass(eq=False)
class _Turn:
    step: StepRecord
    calls: list[_Call] = field(default_factory=list)


class Transcript:
    """Takes spans in the order in which they began. `speaker` names a sub-agent."""

    def __init__(self) -> None:
        self._turns: list[_Turn] = []
        self._calls: list[_Call] = []
        self._said: Counter[_Mark] = Counter()
        self._made: dict[_Mark, list[_Call]] = defaultdict(list)

    @property
    def steps(self) -> list[StepRecord]:
        """Each result directly follows its call, even if a sub-agent spoke between them."""
        return [
            step
            for turn in self._turns
            for step in (turn.step, *(call.result for call in turn.calls))
            if step
        ]

    def say(self, step: StepRecord, speaker: str = "") -> _Turn:
        said = StepRecord(**vars(step))
        said.name = speaker[:200]
        turn = _Turn(said, [_Call(made) for made in step.data.get("calls", [])])
        self._turns.append(turn)
        self._calls += turn.calls
        self._said[_mark(step)] += 1
        for call in turn.calls:
            for mark in _call_marks(call.made):
                self._made[mark].append(call)
        return turn

    def add_model(self, span: Span, speaker: str) -> None:
        self._catch_up(span.inputs, speaker)
        spent = {"input_tokens": span.tokens[0], "output_tokens": span.tokens[1], "seconds": span.seconds}
        said = list(span.outputs)
        if span.error is not None:
            said.append(StepRecord("notice", f"{span.name} failed. {span.error}".strip(), is_error=True))
        elif not said:
            said.append(StepRecord("notice", f"{span.name}: the span does not hold the model's reply."))
        for step in said:
            if step.kind == "tool":
                self._answer(step, [])
            else:
                vars(self.say(step, speaker).step).update(spent)
                spent = {}

    def add_tool(self, span: Span, speaker: str) -> None:
        waiting = [call for call in self._calls[-_CALLS_OPEN:] if not call.result]
        named = [call for call in waiting if call.made["name"] == span.name]
        fitting = (
            [call for call in waiting if span.call_id and call.made["id"] == span.call_id]
            or [call for call in named if _bare(call.made["arguments"]) == _bare(span.request)]
            or [call for call in named if not (span.call_id and call.made["id"])]
        )
        if not fitting:
            made = {"id": span.call_id, "name": span.name, "arguments": span.request}
            fitting = self.say(StepRecord("assistant", "", data={"calls": [made]}), speaker).calls
        call, failed = fitting[0], span.error is not None
        call.result = blocks.result(
            call.made["id"], span.answer or span.error or "", span.name, failed=failed
        )
        call.result.seconds = span.seconds

    def _catch_up(self, history: list[StepRecord], speaker: str) -> None:
        """Adds the messages that a model was sent and that are not in the transcript yet."""
        times: Counter[_Mark] = Counter()
        unanswered: list[_Call] = []
        for step in history:
            if step.kind == "tool":
                self._answer(step, unanswered)
            elif made := step.data.get("calls"):
                known = [self._known(each, times) for each in made]
                unanswered += filter(None, known)
                if new := [each for each, call in zip(made, known, strict=True) if not call]:
                    unanswered += self.say(replace(step, data=step.data | {"calls": new}), speaker).calls
            else:
                times[mark := _mark(step)] += 1
                if times[mark] > self._said[mark]:
                    self.say(step, speaker)

    def _known(self, made: dict[str, Any], times: Counter[_Mark]) -> _Call | None:
        """The recorded call that a history repeats. Histories may change ids, or split a turn's calls."""
        marks = _call_marks(made)
        times.update(marks)
        earlier = (self._made[mark][times[mark] - 1 : times[mark]] for mark in marks)
        return next((found[0] for found in earlier if found), None)

    def _answer(self, result: StepRecord, unanswered: list[_Call]) -> None:
        """Attaches a result to its call, unless the tool's own span has already given one."""
        call_id = result.data["call_id"]
        listed = [call for call in unanswered[:_CALLS_OPEN] if call.made["id"] == call_id]
        # A history that holds only what is new has the result without its call.
        waiting = [call for call in self._calls[-_CALLS_OPEN:] if not (call_id or call.result)]
        fitting = listed or self._made["id", call_id][-1:] or unanswered[:1] or waiting
        if not fitting:
            if not self._said[_mark(result)]:
                self.say(result, result.name)
            return
        call = fitting[0]
        if call in unanswered:
            unanswered.remove(call)
        if not (call.result and call.result.text):
            failed = result.is_error or bool(call.result and call.result.is_error)
            call.result = blocks.result(call.made["id"], result.text, call.made["name"], failed=failed)


def _mark(step: StepRecord) -> _Mark:
    return step.kind, step.text.strip()


def _call_marks(made: dict[str, Any]) -> list[_Mark]:
    by_content = "call", f"{made['name']} {_bare(made['arguments'])}"
    return [("id", made["id"]), by_content] if made["id"] else [by_content]


def _bare(arguments: str) -> str:
    return "".join(arguments.split())
