"""OTLP JSON files, as collectors, Tempo and Jaeger write them: a run for each trace."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from runs_app.ingest.files.documents import Entry, Problem
from runs_app.ingest.otlp import spans, wire
from runs_app.ingest.otlp.assembly import assemble
from runs_app.runs.records import RunRecord
from thrice.core.errors import Invalid


@dataclass
class TraceRecord(RunRecord):
    """Its identity is the trace's id. The spans are what is stored, since another file may hold more."""

    members: list[spans.Span] = field(default_factory=list)


def recognises(entries: list[Entry | Problem]) -> bool:
    values = (entry.value for entry in entries[:20] if isinstance(entry, Entry))
    return any(wire.holds_spans(value[0] if isinstance(value, list) and value else value) for value in values)


def read(name: str, entries: list[Entry | Problem]) -> Iterator[RunRecord | Problem]:
    traces: dict[str, dict[str, spans.Span]] = defaultdict(dict)
    for entry in entries:
        if isinstance(entry, Problem):
            yield entry
            continue
        number = 0
        try:
            for number, raw in enumerate(wire.from_json(entry.value), 1):
                if raw.flaw:
                    yield Problem(f"{entry.where}, span {number}", raw.flaw)
                else:
                    traces[raw.trace_id].setdefault(raw.id, spans.read(raw))
            if not number:
                raise Invalid("It holds no spans.")
        except Invalid as error:
            yield Problem(entry.where, error.message)
    for trace_id, members in traces.items():
        if record := assemble(trace_id, members.values()):
            record.identity = trace_id
            yield TraceRecord(**vars(record), members=list(members.values()))
        else:
            said = "None of its spans has GenAI or OpenInference attributes, so it is not an agent's run."
            yield Problem(f"{name}, trace {trace_id}", said)
