"""Langfuse's exports as spans, which are then put together as any trace's are.

A download holds a trace with its observations and scores, or a session's traces. The API, a table's export
and blob storage give each as a row of its own, the last with names in snake case.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

from runs_app.ingest.files import labels, traces
from runs_app.ingest.files.documents import Entry, Problem
from runs_app.ingest.files.labels import Meaning
from runs_app.ingest.files.scanner import LongList
from runs_app.ingest.otlp import frameworks
from runs_app.ingest.otlp.dialogue import parsed, unquoted
from runs_app.ingest.otlp.wire import RawSpan
from runs_app.runs import messages
from runs_app.runs.blocks import as_list, as_object, as_text, first
from runs_app.runs.records import MAX_COMMENT, FeedbackRecord, RunRecord
from thrice.core.errors import Invalid
from thrice.core.redaction import mask_secrets
from thrice.core.text import fingerprint, storable

Row = dict[str, Any]
_HOLDERS = ("data", "traces", "observations", "scores")
_KINDS = {
    "GENERATION": "llm",
    **dict.fromkeys(("SPAN", "CHAIN"), "chain"),
    **{name: name.lower() for name in ("AGENT", "TOOL", "RETRIEVER", "EMBEDDING", "GUARDRAIL", "EVALUATOR")},
    "EVENT": "unknown",
}
_TRACE_MARKS = {"projectId", "htmlPath", "bookmarked", "observations"}
# Other scores measure one quality, and a high one may be good or bad.
_OVERALL = ("success", "passed", "resolved", "score", "reward")
# The SDK's own notes in `metadata`.
_MACHINERY = ("attributes", "resourceAttributes", "scope")
_THUMB = re.compile(
    r"(?:(?:end.?)?user.?(?:explicit.?)?)?(?:feedback|thumbs?(?:.?up(?:.?down)?)?)|user.?(?:rating|vote)",
    re.IGNORECASE,
)
_THUMBS = {Meaning.SUCCEEDED: True, "1": True, Meaning.FAILED: False, "0": False, "-1": False}


class _Opinion(NamedTuple):
    name: str
    good: bool | None
    comment: str
    at: datetime | None
    by_annotator: bool = False


def recognises(head: list[Entry | Problem]) -> bool:
    values = (entry.value for entry in head[:20] if isinstance(entry, Entry))
    return any(kind for value in values for kind, _ in islice(_rows(value), 1))


def read(name: str, entries: Iterable[Entry | Problem]) -> Iterator[RunRecord | Problem]:
    """Users' thumbs become feedback, and annotators' comments evidence."""
    scores: dict[str, list[_Opinion]] = defaultdict(list)
    # A 1 is no thumb up under a name that also has a 4.
    graded: set[str] = set()

    def spans(value: Any) -> Iterator[RawSpan]:
        for kind, row in _rows(value):
            if not kind:
                raise Invalid("It is neither a trace, an observation nor a score of Langfuse's.")
            yield (span := {"trace": _trace, "observation": _observation, "score": _score}[kind](row))
            if kind == "score" and (said := _opinion(row)):
                scores[span.trace_id].append(said)
                graded.update([said.name] if said.good is None else [])

    # It reads the whole file before it gives the first run.
    for record in traces.read(name, entries, spans, may_add=True):
        if isinstance(record, RunRecord):
            for said in dict.fromkeys(scores[record.identity]):
                if said.by_annotator:
                    record.comments += [mask_secrets(said.comment)]
                elif said.name not in graded:
                    comment = mask_secrets(said.comment)[:MAX_COMMENT]
                    record.feedback.append(FeedbackRecord(bool(said.good), comment, created_at=said.at))
        yield record


def _opinion(row: Row) -> _Opinion | None:
    """What a person said with a score, if one did."""
    name, comment = as_text(row["name"]), storable(as_text(row.get("comment"))).strip()
    at = messages.as_time(row.get("timestamp"), UTC)
    if row.get("source") == "ANNOTATION":
        return _Opinion("", None, comment, at, by_annotator=True) if comment else None
    if row.get("source") == "EVAL" or not _THUMB.fullmatch(name):
        return None
    label = row.get("stringValue") or row["value"]
    return _Opinion(name, _THUMBS.get(labels.plain_meaning(label) or labels.spelled(label)), comment, at)


def _rows(value: Any, holder: str = "", trace_id: Any = None) -> Iterator[tuple[str, Row]]:
    """Each row with its kind. A trace of the API may list its observations and scores only by their ids."""
    if isinstance(value, list | LongList):
        yield from (row for item in value for row in _rows(item, holder, trace_id))
    elif isinstance(value, dict):
        row = {re.sub("_([a-z])", lambda part: part[1].upper(), name): each for name, each in value.items()}
        row = ({"traceId": trace_id} if trace_id else {}) | row
        kind = _kind(row, holder)
        inner = [name for name in _HOLDERS if isinstance(row.get(name), list | LongList)]
        inner += ["trace"] if isinstance(row.get("trace"), dict) and not kind else []
        if kind or not inner:
            yield kind, row
        trace_id = row["id"] if kind == "trace" else as_object(row.get("trace")).get("id")
        # A download lists the observations twice. Those beside the trace may say more, so they come first.
        for name in inner:
            yield from _rows(row[name], name, trace_id)


def _kind(row: Row, holder: str) -> str:
    if row.get("traceId") and {"name", "value"} <= row.keys() and (holder == "scores" or "dataType" in row):
        return "score"
    if "id" not in row:
        return ""
    if row.get("traceId") and as_text(row.get("type")) in _KINDS:
        return "observation"
    is_marked = row.keys() & _TRACE_MARKS or holder in ("trace", "traces")
    has_observations = any(
        as_text(as_object(each).get("type")) in _KINDS for each in as_list(row.get("observations"))
    )
    return "trace" if has_observations or (is_marked and {"timestamp", "name"} <= row.keys()) else ""


def _trace(row: Row) -> RawSpan:
    starts = (_nanoseconds(as_object(each).get("startTime")) for each in as_list(row.get("observations")))
    start = min(filter(None, [_nanoseconds(row.get("timestamp")), *starts]), default=0)
    span = _span(row, row["id"], "trace", "", start)
    span.end = start + int(messages.as_amount(row.get("latency")) % 10**7 * 1e9)
    span.attributes |= {"openinference.span.kind": "chain", **_values(row), **_labels(row)}
    return span


def _observation(row: Row) -> RawSpan:
    parent = row.get("parentObservationId")
    span = _span(row, row["traceId"], row["id"], parent or "trace", _nanoseconds(row.get("startTime")))
    span.end = _nanoseconds(row.get("endTime")) or span.start
    span.error = as_text(row.get("statusMessage")) if row.get("level") == "ERROR" else None
    # What Vercel's SDK said of the span.
    own = as_object(parsed(as_object(parsed(row.get("metadata"))).get("attributes")))
    kind = _KINDS[row["type"]]
    if tool := own.get("ai.toolCall.name"):
        kind, span.attributes = "tool", {"tool.name": tool, "tool_call.id": own.get("ai.toolCall.id")}
    elif re.fullmatch(r"ai\.(?:stream|generate)\w+", as_text(own.get("ai.operationId"))):
        kind = "chain"
    span.attributes |= {"openinference.span.kind": kind, **_values(row)}
    if kind == "llm":
        span.attributes |= _generation(row)
    # Newer exports have no row for the trace, and repeat its labels on each observation.
    if row.keys() & {"traceName", "sessionId", "userId"}:
        span.attributes |= _labels(row if not parent else row | {"metadata": None})
    return span


def _score(row: Row) -> RawSpan:
    span = _span(row, row["traceId"], ["score", row.get("id"), row["name"]], "trace", 0)
    value = row.get("stringValue") or row["value"]
    name = as_text(row["name"])
    said = row.get("comment")
    span.attributes = {"metadata": as_text({f"score.{name}": value, f"score.{name}.comment": said or None})}
    if name.lower() in _OVERALL and not row.get("observationId") and row.get("dataType") != "CATEGORICAL":
        span.attributes["thrice.score"] = row["value"]
    return span


def _span(row: Row, trace: Any, own: Any, parent: Any, start: int) -> RawSpan:
    ids = _id(trace, 32), _id(own, 16), parent and _id(parent, 16)
    return RawSpan(*ids, as_text(row.get("name")), start, start, {}, {}, [], None, "langfuse")


def _id(given: Any, digits: int) -> str:
    """Older SDKs made UUIDs, and an application may choose any text."""
    bare = as_text(given).lower().replace("-", "")
    return bare if re.fullmatch(f"[0-9a-f]{{{digits}}}", bare) else fingerprint(given)[:digits]


def _nanoseconds(given: Any) -> int:
    moment = messages.as_time(given, UTC)
    return max(0, round(moment.timestamp() * 1e6) * 1000) if moment and moment.year < 2200 else 0


def _unquoted(value: Any) -> Any:
    """Exports write inputs and outputs as JSON text, sometimes twice over."""
    return parsed(unquoted(unquoted(value)))


def _values(row: Row) -> Row:
    said = {name: as_text(_unquoted(row.get(name))) for name in ("input", "output")}
    return {f"{name}.value": text for name, text in said.items() if text and text != "null"}


def _labels(row: Row) -> Row:
    metadata = as_object(_unquoted(row.get("metadata")))
    kept = {name: value for name, value in metadata.items() if name not in _MACHINERY}
    kept |= {name: row[name] for name in ("release", "version", "environment") if row.get(name)}
    named = {
        "session.id": row.get("sessionId"),
        "user.id": row.get("userId"),
        "tag.tags": parsed(row.get("tags")),
    }
    return {name: value for name, value in (named | {"metadata": kept and as_text(kept)}).items() if value}


def _generation(row: Row) -> Row:
    details, older = as_object(parsed(row.get("usageDetails"))), as_object(row.get("usage"))
    costs = as_object(parsed(row.get("costDetails")))
    totals = {
        "input": first(row, "inputUsage", "promptTokens") or first(older, "input", "promptTokens"),
        "output": first(row, "outputUsage", "completionTokens") or first(older, "output", "completionTokens"),
    }
    counted = details if any(details.values()) else totals
    found = frameworks.generation(_unquoted(row.get("input")), _unquoted(row.get("output")), counted)
    found["gen_ai.request.model"] = first(row, "model", "providedModelName")
    found["gen_ai.usage.cost"] = messages.as_score(
        first(row, "totalCost", "calculatedTotalCost") or costs.get("total")
    )
    return {name: value for name, value in found.items() if value}
