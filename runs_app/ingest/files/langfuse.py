"""Langfuse's exports as spans, which are then put together as any trace's are.

A download holds a trace with its observations and scores, or a session's traces. The API, a table's export
and blob storage give each as a row of its own, the last with names in snake case.
"""

import re
from collections.abc import Iterator
from datetime import UTC
from typing import Any

from runs_app.ingest.files.documents import Entry, Problem
from runs_app.ingest.files.scanner import LongList
from runs_app.ingest.otlp import frameworks
from runs_app.ingest.otlp.dialogue import parsed, unquoted
from runs_app.ingest.otlp.wire import RawSpan
from runs_app.runs import messages
from runs_app.runs.blocks import as_list, as_object, as_text, first
from thrice.core.errors import Invalid
from thrice.core.text import fingerprint

Row = dict[str, Any]
_HOLDERS = ("data", "trace", "traces", "observations", "scores")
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


def recognises(head: list[Entry | Problem]) -> bool:
    values = (entry.value for entry in head[:20] if isinstance(entry, Entry))
    return any(_kind(next(_rows(value), {})) for value in values)


def spans(value: Any) -> Iterator[RawSpan]:
    for row in _rows(value):
        if not (kind := _kind(row)):
            raise Invalid("It is neither a trace, an observation nor a score of Langfuse's.")
        yield {"trace": _trace, "observation": _observation, "score": _score}[kind](row)


def _rows(value: Any) -> Iterator[Row]:
    """A trace of the API may list its observations and scores only by their ids."""
    if isinstance(value, list | LongList):
        yield from (row for item in value for row in _rows(item))
    elif isinstance(value, dict):
        row = {re.sub("_([a-z])", lambda part: part[1].upper(), name): each for name, each in value.items()}
        inner = [row[name] for name in _HOLDERS if isinstance(row.get(name), list | LongList | dict)]
        if _kind(row) or not inner:
            yield row
            inner = [each for each in inner if not isinstance(each, dict)]
        # A download lists the observations twice, and those beside the trace may say more.
        for each in inner[::-1] if "trace" in row else inner:
            yield from _rows(each)


def _kind(row: Row) -> str:
    if "id" not in row:
        return ""
    if row.get("traceId") and as_text(row.get("type")) in _KINDS and "startTime" in row:
        return "observation"
    if row.get("traceId") and {"name", "value", "dataType"} <= row.keys():
        return "score"
    return "trace" if {"timestamp", "name"} <= row.keys() and row.keys() & _TRACE_MARKS else ""


def _trace(row: Row) -> RawSpan:
    starts = (_nanoseconds(as_object(each).get("startTime")) for each in as_list(row.get("observations")))
    start = min(filter(None, [_nanoseconds(row["timestamp"]), *starts]), default=0)
    span = _span(row, row["id"], "trace", "", start)
    span.end = start + int(messages.as_amount(row.get("latency")) % 10**7 * 1e9)
    span.attributes |= {"openinference.span.kind": "chain", **_values(row), **_labels(row)}
    return span


def _observation(row: Row) -> RawSpan:
    parent = row.get("parentObservationId")
    span = _span(row, row["traceId"], row["id"], parent or "trace", _nanoseconds(row["startTime"]))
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
    span = _span(row, row["traceId"], f"score {as_text(row['id'])}", "trace", 0)
    value = row.get("stringValue") or row["value"]
    name = as_text(row["name"])
    span.attributes = {"metadata": as_text({f"score.{name}": value})}
    if name.lower() in _OVERALL and not row.get("observationId") and row["dataType"] != "CATEGORICAL":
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
        "input": first(row, "inputUsage", "promptTokens") or older.get("input"),
        "output": first(row, "outputUsage", "completionTokens") or older.get("output"),
    }
    counted = details if any(details.values()) else totals
    found = frameworks.generation(_unquoted(row.get("input")), _unquoted(row.get("output")), counted)
    found["gen_ai.request.model"] = first(row, "model", "providedModelName")
    found["gen_ai.usage.cost"] = messages.as_score(
        first(row, "totalCost", "calculatedTotalCost") or costs.get("total")
    )
    return {name: value for name, value in found.items() if value}
