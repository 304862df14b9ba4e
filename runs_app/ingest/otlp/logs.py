"""Messages that came as log records, as OpenAI's official instrumentation sends them.

A record names its span, and may come before it, after it, or twice. A span's records are kept as *pieces*:
spans of the kind `LOG`, which are joined to their own span whenever the run is put together.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from operator import itemgetter

from runs_app.ingest.otlp import dialogue, spans
from runs_app.ingest.otlp.spans import LOG, MODEL, Span
from runs_app.ingest.otlp.wire import RawLog, RawSpan
from runs_app.runs.blocks import as_object
from runs_app.runs.records import StepRecord
from thrice.core.errors import Invalid
from thrice.core.text import fingerprint

_EVENT = re.compile(r"gen_ai\.(?:(\w+)\.message|(choice)|client\.inference\.operation\.details)")
_MESSAGE_FIELDS = {"role", "content", "tool_calls", "id"}
# A record's time, and its steps as input and as output.
_Record = tuple[int, list[StepRecord], list[StepRecord]]


def read(raw: RawSpan, reader: dialogue.Reader | None = None) -> Span | None:
    """A span, or a piece for a log record. None for a record that is not about a call of a model."""
    if not isinstance(raw, RawLog):
        return spans.read(raw, reader)
    if not (event := _EVENT.fullmatch(raw.name)):
        return None
    if raw.flaw:
        raise Invalid("It names no span, so its call cannot be told. Turn tracing on as well.")
    role, choice = event.groups()
    body = dialogue.parsed(raw.attributes.get("gen_ai.event.content") if raw.body is None else raw.body)
    if role:
        is_message = isinstance(body, dict) and (not body or body.keys() & _MESSAGE_FIELDS)
        said = body if is_message else {"content": raw.body}
        raw.attributes["gen_ai.input.messages"] = [{"role": role} | said]
    elif choice:
        raw.attributes["gen_ai.output.messages"] = [as_object(body).get("message", body)]
    else:
        raw.attributes |= as_object(body)
    raw.attributes.setdefault("gen_ai.operation.name", "chat")
    mark = zlib.crc32(ascii((raw.name, raw.start, raw.end, raw.attributes)).encode())
    piece = spans.read(raw, reader)
    if piece.kind != MODEL:
        return None
    # Unless it is told to capture content, an instrumentor sends each message without its words.
    piece.inputs = [step for step in piece.inputs if step.text or step.data]
    piece.logged = [[raw.start, mark, len(piece.inputs), len(piece.outputs)]]
    piece.kind, piece.id, piece.parent = LOG, "", raw.id
    return piece


def gathered(arrived: Iterable[Span]) -> list[Span]:
    """A trace's spans, with the records that came together as one piece for each span."""
    whole: list[Span] = []
    records: dict[str, list[Span]] = defaultdict(list)
    for span in arrived:
        (whole if span.id else records[span.parent]).append(span)
    return whole + [_piece(each) for each in records.values()]


def joined(stored: Collection[Span]) -> Collection[Span]:
    """The spans with their logged messages. A call whose span has not come yet gets one in its place."""
    pieces = defaultdict(list)
    for span in stored:
        if span.kind == LOG:
            pieces[span.parent].append(span)
    if not pieces:
        return stored
    whole = {span.id: span for span in stored if span.kind != LOG}
    for span_id, each in pieces.items():
        own, records, told = whole.get(span_id), _records(each), _together(each)
        if own and own.kind != MODEL:
            # They were logged under the application's span, so each reply ends a call.
            for number, call in enumerate(_calls(records)):
                whole[f"{span_id}.{number}"] = _call(told, call, f"{span_id}.{number}", span_id)
        else:
            logged = _call(told, records, span_id, "unknown")
            whole[span_id] = _filled(own, logged) if own else logged
    return whole.values()


def _piece(records: list[Span]) -> Span:
    logged = [record.logged[0] for record in records]
    if len({entry[0] for entry in logged}) < len({entry[1] for entry in logged}):
        # By so coarse a clock, a second "Yes" in one history looks like the first one sent again.
        seen: Counter[int] = Counter()
        for entry in logged:
            mark = entry[1]
            entry[1] += seen[mark] << 32
            seen[mark] += 1
            if entry[3]:
                seen.clear()
    return replace(
        _together(records),
        id=f"{records[0].parent} {fingerprint(logged)[:16]}",
        inputs=[step for record in records for step in record.inputs],
        outputs=[step for record in records for step in record.outputs],
        logged=logged,
    )


def _together(pieces: list[Span]) -> Span:
    """What they say besides their messages."""
    return replace(
        max(pieces, key=lambda piece: (sum(piece.tokens), bool(piece.model))),
        labels={name: value for piece in pieces for name, value in piece.labels.items()},
        images={name: file for piece in pieces for name, file in piece.images.items()},
    )


def _records(pieces: list[Span]) -> list[_Record]:
    """Each once, in the order in which they were made."""
    found: dict[tuple[int, int], _Record] = {}
    for piece in pieces:
        inputs, outputs = iter(piece.inputs), iter(piece.outputs)
        for time, mark, asked, answered in piece.logged:
            steps = list(islice(inputs, asked)), list(islice(outputs, answered))
            found.setdefault((time, mark), (time, *steps))
    return sorted(found.values(), key=itemgetter(0))


def _calls(records: list[_Record]) -> Iterator[list[_Record]]:
    start = 0
    for index in range(1, len(records)):
        if records[index][1] and records[index - 1][2]:
            yield records[start:index]
            start = index
    yield records[start:]


def _call(told: Span, records: list[_Record], span_id: str, parent: str) -> Span:
    inputs = [step for _, steps, _ in records for step in steps]
    return replace(
        told,
        id=span_id,
        parent=parent,
        kind=MODEL,
        name=f"chat {told.model}".strip(),
        start=records[0][0],
        end=records[-1][0],
        inputs=inputs,
        outputs=[step for _, _, steps in records for step in steps],
        prompts=spans.prompts_in(inputs),
    )


def _filled(own: Span, logged: Span) -> Span:
    """What the span itself says comes first."""
    history = logged if len(logged.inputs) > len(own.inputs) else own
    counted = own if any(own.tokens) else logged
    return replace(
        own,
        inputs=history.inputs,
        prompts=history.prompts,
        outputs=own.outputs or logged.outputs,
        model=own.model or logged.model,
        tokens=counted.tokens,
        cache=counted.cache,
        labels=logged.labels | own.labels,
        images=logged.images | own.images,
    )
