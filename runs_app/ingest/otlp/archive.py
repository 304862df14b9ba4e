"""What is stored of a trace, so that its run can be put together again when more spans come.

Each call of a model repeats the conversation so far. To keep the size from growing with the square of its
length, a message is kept once, a *link* says which link it followed in a history, and a history is a few
stretches of links: one if it only added to an earlier history, and another for each place where it differs.
"""

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

from runs_app.ingest.otlp.spans import Span, prompts_in
from runs_app.ingest.otlp.transcript import Notes
from runs_app.runs.records import StepRecord
from thrice.core.text import json_bytes

# A message's number, how often its history had it by then, and the number of the link before, or -1.
_Link = Sequence[int]
_FIELDS = [each.name for each in fields(Span)]


@dataclass(eq=False)
class _History(Sequence[StepRecord]):
    """A stored span's input. Few are ever read again, so its messages are looked up only then."""

    messages: list[StepRecord]
    links: list[_Link]
    # Each stretch's last link, and its length.
    stretches: list[list[int]]

    def __len__(self) -> int:
        return sum(length for _, length in self.stretches)

    def __iter__(self) -> Iterator[StepRecord]:
        backwards = []
        for link, length in reversed(self.stretches):
            for _ in range(length):
                number, _, link = self.links[link]
                backwards.append(self.messages[number])
        return reversed(backwards)

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]


class Archive:
    """A trace's spans by id, and the transcript's notes on them. `data` is what `pack` gave."""

    def __init__(self, data: bytes = b"") -> None:
        self.spans: dict[str, Span] = {}
        self.notes: Notes = {}
        self._messages: list[StepRecord] = []
        self._links: list[_Link] = []
        if data:
            self._unpack(*json.loads(zlib.decompress(data)))

    def add(self, spans: Iterable[Span]) -> None:
        """Of spans with one id, the first is kept."""
        for span in spans:
            self.spans.setdefault(span.id, span)

    def pack(self) -> bytes:
        writer = _Writer(self._messages, self._links)
        rows = [writer.row(span) for span in self.spans.values()]
        notes = [(key, [(writer.cite(step), how) for step, how in news]) for key, news in self.notes.items()]
        written = [(step.kind, step.text, step.name, step.data, step.is_error) for step in self._messages]
        return zlib.compress(json_bytes([written, rows, self._links, notes, _FIELDS]), 1)

    def _unpack(
        self,
        written: list[Any],
        rows: list[Any],
        links: list[_Link] | None = None,
        notes: Iterable[Any] = (),
        names: Sequence[str] = (),
    ) -> None:
        """Earlier releases wrote each span as an object. The first had no links, and listed each history."""
        self._messages = messages = [StepRecord(*each) for each in written]
        self._links = links or []
        for row in (dict(zip(names, each, strict=True)) for each in rows) if names else rows:
            span = self.spans[row["id"]] = Span(**row)
            span.outputs = [messages[number] for number in row["outputs"]]
            if links is None:
                span.inputs = [messages[number] for number in row["inputs"]]
                span.prompts = prompts_in(span.inputs)
            elif span.inputs:
                span.inputs = _History(messages, self._links, row["inputs"])
                span.prompts = [messages[number] for number in row["prompts"]]
        self.notes = {key: [(messages[number], how) for number, how in news] for key, news in notes}


class _Writer:
    """Adds to an archive's messages and links those that it lacks."""

    def __init__(self, messages: list[StepRecord], links: list[_Link]) -> None:
        self._messages, self._links = messages, links
        self._by_content = {_content(step): number for number, step in enumerate(messages)}
        self._by_object = {id(step): number for number, step in enumerate(messages)}
        self._linked = {
            (number, time, links[before][0] if before >= 0 else -1): link
            for link, (number, time, before) in enumerate(links)
        }

    def row(self, span: Span) -> list[Any]:
        """Its fields in the order of `_FIELDS`. The run holds the images and the tools."""
        row: dict[str, Any] = vars(span) | {"images": {}, "definitions": ()}
        if span.inputs:
            row["inputs"], row["prompts"] = self.stretches(span.inputs), list(map(self.cite, span.prompts))
        if span.outputs:
            row["outputs"] = list(map(self.cite, span.outputs))
        return list(map(row.__getitem__, _FIELDS))

    def cite(self, step: StepRecord) -> int:
        if (number := self._by_object.get(id(step))) is None:
            number = self._by_object[id(step)] = self._by_content.setdefault(
                _content(step), len(self._messages)
            )
            if number == len(self._messages):
                self._messages.append(step)
        return number

    def stretches(self, history: Sequence[StepRecord]) -> list[list[int]]:
        if isinstance(history, _History) and history.links is self._links:
            return history.stretches
        found: list[list[int]] = []
        times: dict[int, int] = {}
        last_number = last_link = -1
        for number in map(self.cite, history):
            time = times[number] = times.get(number, 0) + 1
            link = self._linked.setdefault((number, time, last_number), len(self._links))
            if link == len(self._links):
                self._links.append((number, time, last_link))
            if found and self._links[link][2] == last_link:
                found[-1] = [link, found[-1][1] + 1]
            else:
                found.append([link, 1])
            last_number, last_link = number, link
        return found


def _content(step: StepRecord) -> tuple[object, ...]:
    return step.kind, step.text, step.name, repr(step.data) if step.data else "", step.is_error
