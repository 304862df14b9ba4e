"""Turns a trace's calls of models and tools into one conversation, with each message in it once.

A transcript is made afresh whenever spans arrive. Comparing every history with it again would take longer
each time, so it notes what each history added. A note holds for as long as the same calls lead up to it.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from runs_app.ingest.otlp.spans import MODEL, Span
from runs_app.runs import blocks
from runs_app.runs.records import StepRecord

# A result is looked for among this many of the latest calls.
_CALLS_OPEN = 200
# Raise it when the same spans would give other notes, and the stored ones are no longer used.
_METHOD = 1
# A history of up to this many messages is as quickly compared as looked up.
_NOT_NOTED = 4
_Mark = tuple[str, str]
# A message that a history added, and how: whole (None), with these of its calls, or as this call's result.
_News = tuple[StepRecord, list[int] | int | None]
Notes = dict[int, list[_News]]


@dataclass(eq=False)
class _Call:
    made: dict[str, Any]
    number: int
    result: StepRecord | None = None


@dataclass(eq=False)
class _Turn:
    step: StepRecord
    calls: list[_Call]


class Transcript:
    """Takes spans in the order in which they began. `speaker` names a sub-agent."""

    def __init__(self, earlier: Notes, opening: str = "") -> None:
        self.notes: Notes = {}
        self._earlier = earlier
        # A checksum of all that has been added.
        self._path = zlib.crc32(ascii(opening).encode(), _METHOD)
        self._turns: list[_Turn] = []
        self._calls: list[_Call] = []
        self._said: dict[_Mark, int] = defaultdict(int)
        self._made: dict[_Mark, list[_Call]] = defaultdict(list)
        if opening:
            self._say(StepRecord("user", opening))

    @property
    def steps(self) -> list[StepRecord]:
        """Each result directly follows its call, even if a sub-agent spoke between them."""
        return [
            step
            for turn in self._turns
            for step in (turn.step, *(call.result for call in turn.calls))
            if step
        ]

    def add(self, span: Span, speaker: str, twins: str) -> None:
        """`twins` names the other spans that it took words from."""
        # Log records that come late add to a span's messages.
        sizes = len(span.inputs), len(span.outputs), len(self._turns), len(self._calls)
        added = f"{span.id} {twins} {sizes}"
        self._path = zlib.crc32(added.encode(), self._path)
        (self._add_model if span.kind == MODEL else self._add_tool)(span, speaker)

    def _say(self, step: StepRecord, speaker: str = "") -> _Turn:
        said = StepRecord(step.kind, step.text, speaker[:200], step.data, step.is_error)
        self._turns.append(turn := _Turn(said, []))
        self._said[_mark(step)] += 1
        for made in step.data.get("calls", ()):
            turn.calls.append(call := _Call(made, len(self._calls)))
            self._calls.append(call)
            for mark in _call_marks(made):
                self._made[mark].append(call)
        return turn

    def _add_model(self, span: Span, speaker: str) -> None:
        if (news := self._earlier.get(self._path)) is None:
            news = self._catch_up(span.inputs, speaker)
        else:
            for each in news:
                self._apply(each, speaker)
        if len(span.inputs) > _NOT_NOTED:
            self.notes[self._path] = news
        said, counted = list(span.outputs), False
        if span.error is not None:
            said.append(StepRecord("notice", f"{span.name} failed. {span.error}".strip(), is_error=True))
        elif not said:
            said.append(StepRecord("notice", f"{span.name}: the span does not hold the model's reply."))
        for step in said:
            if step.kind != "tool":
                reply = self._say(step, speaker).step
                if not counted:
                    reply.count(span.usage, span.model)
                    reply.seconds, counted = span.seconds, True
            elif answer := self._answer(step, []):
                self._apply(answer, speaker)

    def _add_tool(self, span: Span, speaker: str) -> None:
        waiting = [call for call in self._calls[-_CALLS_OPEN:] if not call.result]
        named = [call for call in waiting if call.made["name"] == span.name]
        fitting = (
            [call for call in waiting if span.call_id and call.made["id"] == span.call_id]
            or [call for call in named if _bare(call.made["arguments"]) == _bare(span.request)]
            or [call for call in named if not (span.call_id and call.made["id"])]
        )
        if not fitting:
            made = {"id": span.call_id, "name": span.name, "arguments": span.request}
            fitting = self._say(StepRecord("assistant", "", data={"calls": [made]}), speaker).calls
        call, failed = fitting[0], span.error is not None
        call.result = blocks.result(
            call.made["id"], span.answer or span.error or "", span.name, failed=failed
        )
        call.result.seconds = span.seconds

    def _catch_up(self, history: Iterable[StepRecord], speaker: str) -> list[_News]:
        """Adds the messages that a model was sent and that are not in the transcript yet."""
        times: dict[_Mark, int] = defaultdict(int)
        unanswered: list[_Call] = []
        added = []
        for step in history:
            news: _News | None = None
            if step.kind == "tool":
                news = self._answer(step, unanswered)
            elif made := step.data.get("calls"):
                known = [self._known(each, times) for each in made]
                unanswered += filter(None, known)
                if not all(known):
                    news = step, [index for index, call in enumerate(known) if not call]
            else:
                times[mark := _mark(step)] += 1
                if times[mark] > self._said[mark]:
                    news = step, None
            if news:
                added.append(news)
                unanswered += self._apply(news, speaker)
        return added

    def _apply(self, news: _News, speaker: str) -> list[_Call]:
        """Returns the calls that it adds."""
        step, how = news
        if isinstance(how, int):
            call = self._calls[how]
            call.result = _result(call, step)
            return []
        if how:
            step = replace(step, data=step.data | {"calls": [step.data["calls"][index] for index in how]})
        return self._say(step, step.name if step.kind == "tool" else speaker).calls

    def _known(self, made: dict[str, Any], times: dict[_Mark, int]) -> _Call | None:
        """The recorded call that a history repeats. Histories may change ids, or split a turn's calls."""
        marks = _call_marks(made)
        for mark in marks:
            times[mark] += 1
        earlier = (self._made[mark][times[mark] - 1 : times[mark]] for mark in marks)
        return next((found[0] for found in earlier if found), None)

    def _answer(self, result: StepRecord, unanswered: list[_Call]) -> _News | None:
        """Finds a result's call. It is no news if the tool's own span has already given a result."""
        call_id = result.data["call_id"]
        fitting = (
            [call for call in unanswered[:_CALLS_OPEN] if call.made["id"] == call_id]
            or self._made["id", call_id][-1:]
            or unanswered[:1]
            # A history that holds only what is new has the result without its call.
            or [call for call in self._calls[-_CALLS_OPEN:] if not (call_id or call.result)]
        )
        if not fitting:
            return None if self._said[_mark(result)] else (result, None)
        call = fitting[0]
        if call in unanswered:
            unanswered.remove(call)
        if call.result and (call.result.text or call.result == _result(call, result)):
            return None
        return result, call.number


def _result(call: _Call, told: StepRecord) -> StepRecord:
    failed = told.is_error or bool(call.result and call.result.is_error)
    return blocks.result(call.made["id"], told.text, call.made["name"], failed=failed)


def _mark(step: StepRecord) -> _Mark:
    return step.kind, step.text.strip()


def _call_marks(made: dict[str, Any]) -> list[_Mark]:
    by_content = "call", f"{made['name']} {_bare(made['arguments'])}"
    return [("id", made["id"]), by_content] if made["id"] else [by_content]


def _bare(arguments: str) -> str:
    return arguments.replace(" ", "").replace("\n", "").replace("\t", "").replace("\r", "")
