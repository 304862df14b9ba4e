"""OTLP JSON files, as collectors, Tempo and Jaeger write them: a run for each trace."""

import pickle
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from runs_app.ingest.files.documents import Entry, Problem
from runs_app.ingest.files.scanner import LongList, parts
from runs_app.ingest.otlp import dialogue, logs, spans, wire
from runs_app.ingest.otlp.assembly import assemble
from runs_app.runs.records import AttemptRecord, RunRecord
from thrice.core.errors import Invalid, Refusal, TooLarge

_SPANS_AT_HAND = 2000
# A long trace's history is here once for each time that its spans were put away.
_MOST_MESSAGES = 500_000
_TOO_MANY_MESSAGES = f"A trace may have {_MOST_MESSAGES:,} different messages and calls at most."
SpansIn = Callable[[Any], Iterable[wire.RawSpan]]


@dataclass
class TraceRecord(RunRecord):
    """Its identity is the trace's id. The spans are what is stored, since another file may hold more."""

    members: list[spans.Span] = field(default_factory=list)
    only_adds: bool = False


class _Traces:
    """A file's spans by trace. Any trace may go on at the end of the file, so all wait, compressed."""

    def __init__(self) -> None:
        self._away: dict[str, list[bytes]] = {}
        self._at_hand: dict[str, list[spans.Span]] = defaultdict(list)
        self._reader, self._count = dialogue.Reader(), 0
        self._messages: Counter[str] = Counter()
        self.passed_over = False

    def add(self, raw: wire.RawSpan) -> None:
        if self._messages[raw.trace_id] > _MOST_MESSAGES:
            return
        if self._count == _SPANS_AT_HAND or self._reader.half_full:
            for trace_id, members in self._at_hand.items():
                self._away[trace_id].append(zlib.compress(pickle.dumps(members), 1))
            self._at_hand.clear()
            self._reader, self._count = dialogue.Reader(), 0
        self._count += 1
        before = self._reader.held
        if not (span := logs.read(raw, self._reader)):
            self.passed_over = True
            return
        self._messages[raw.trace_id] += self._reader.held - before
        self._at_hand[raw.trace_id].append(span)
        self._away.setdefault(raw.trace_id, [])

    def __iter__(self) -> Iterator[str]:
        return iter(self._away)

    def take(self, trace_id: str) -> list[spans.Span]:
        pieces, self._away[trace_id] = self._away[trace_id], []
        found: dict[str, spans.Span] = {}
        if self._messages[trace_id] > _MOST_MESSAGES:
            raise TooLarge(_TOO_MANY_MESSAGES)
        unpacked = (pickle.loads(zlib.decompress(piece)) for piece in pieces)
        for members in chain(unpacked, [self._at_hand.pop(trace_id, [])]):
            for span in logs.gathered(members):
                found.setdefault(span.id, span)
            if len(found) > spans.MAX_SPANS:
                raise TooLarge(spans.TOO_MANY)
        return list(found.values())


def recognises(head: list[Entry | Problem]) -> bool:
    return any(_holds_spans(entry.value) for entry in head[:20] if isinstance(entry, Entry))


def _holds_spans(value: Any) -> bool:
    if isinstance(value, list | LongList):
        value = next(iter(value), None)
    return wire.holds_spans(value)


def _otlp_spans(value: Any) -> Iterator[wire.RawSpan]:
    return (raw for part in parts(value, wire.HOLDERS) for raw in wire.from_json(part))


def read(
    name: str, entries: Iterable[Entry | Problem], spans_in: SpansIn = _otlp_spans, *, may_add: bool = False
) -> Iterator[RunRecord | Problem]:
    """With `may_add`, spans that make no run may belong to one from another file, as scores do."""
    traces = _Traces()
    for entry in entries:
        yield from [entry] if isinstance(entry, Problem) else _add(traces, entry, spans_in)
    if not any(traces) and traces.passed_over:
        yield Problem(name, "None of its log records is about a call of a model, so it holds no run.")
    runless = []
    for trace_id in traces:
        try:
            members = traces.take(trace_id)
        except TooLarge as error:
            yield Problem(f"{name}, trace {trace_id}", error.message)
            continue
        if record := assemble(trace_id, members):
            record.identity = trace_id
            yield TraceRecord(**vars(record), members=members)
        elif may_add:
            yield TraceRecord(trace_id, [AttemptRecord()], identity=trace_id, members=members, only_adds=True)
        else:
            runless.append(trace_id)
    said = "None of its spans has GenAI or OpenInference attributes, embeddings aside, so it is not a run."
    yield from (Problem(f"{name}, trace {trace_id}", said) for trace_id in runless)


def _add(traces: _Traces, entry: Entry, spans_in: SpansIn) -> Iterator[Problem]:
    number = 0
    try:
        for number, raw in enumerate(spans_in(entry.value), 1):
            try:
                traces.add(raw)
            except Refusal as refusal:
                yield Problem(f"{entry.where}, span {number}", refusal.message)
        if not number:
            raise Invalid("It holds no spans or log records.")
    except Refusal as refusal:
        yield Problem(entry.where, refusal.message)
