"""Reads the spans or log records out of an OTLP request, in protobuf or in JSON as exporters write it."""

import base64
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from runs_app.runs.blocks import as_list, as_object, as_text, first
from thrice.core.errors import Invalid

Attributes = dict[str, Any]
_RESOURCES = ("resourceSpans", "resource_spans", "batches")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans")
_LOG_RESOURCES, _LOG_SCOPES = ("resourceLogs", "resource_logs"), ("scopeLogs", "scope_logs")
_RECORDS = ("logRecords", "log_records")
# Tempo and Jaeger answer a query with the request inside one of these.
_ENVELOPES = ("trace", "result")
# The members of a request that lead to its spans.
HOLDERS = (*_ENVELOPES, *_RESOURCES, *_SCOPES, "spans", *_LOG_RESOURCES, *_LOG_SCOPES, *_RECORDS)
_HEX = re.compile(r"(?:0x)?([0-9a-fA-F]+)")
_ERROR = 2


@dataclass
class RawSpan:
    """An id is lower-case hex, and empty if it is missing or unusable."""

    trace_id: str
    id: str
    parent: str
    name: str
    start: int
    end: int
    attributes: Attributes
    resource: Attributes
    events: list[tuple[str, Attributes]]
    # The status's message if the status is an error.
    error: str | None
    # The name of the library that made it.
    scope: str

    @property
    def flaw(self) -> str:
        if not self.trace_id:
            return "Its trace id is not 16 bytes, or is all zeros."
        return "" if self.id else "Its span id is not 8 bytes, or is all zeros."


@dataclass
class RawLog(RawSpan):
    """A log record, under its span's ids and its event's name. It ends when it was observed."""

    body: Any = None


def from_protobuf(body: bytes) -> Iterator[RawSpan]:
    try:
        request = ExportTraceServiceRequest.FromString(body)
    except DecodeError as error:
        raise Invalid("The body is not an ExportTraceServiceRequest in protobuf.") from error
    for group in request.resource_spans:
        resource = _pairs(group.resource.attributes)
        scopes = [(each.scope.name, each.spans) for each in group.scope_spans]
        for scope, span in ((name, span) for name, spans in scopes for span in spans):
            yield RawSpan(
                _id(span.trace_id, 16),
                _id(span.span_id, 8),
                _id(span.parent_span_id, 8),
                span.name,
                span.start_time_unix_nano,
                span.end_time_unix_nano,
                _pairs(span.attributes),
                resource,
                [(event.name, _pairs(event.attributes)) for event in span.events],
                span.status.message if span.status.code == _ERROR else None,
                scope,
            )


def logs_from_protobuf(body: bytes) -> Iterator[RawSpan]:
    try:
        request = ExportLogsServiceRequest.FromString(body)
    except DecodeError as error:
        raise Invalid("The body is not an ExportLogsServiceRequest in protobuf.") from error
    for group in request.resource_logs:
        resource = _pairs(group.resource.attributes)
        for scope, log in ((each.scope.name, log) for each in group.scope_logs for log in each.log_records):
            ids = _id(log.trace_id, 16), _id(log.span_id, 8)
            times = log.time_unix_nano, log.observed_time_unix_nano
            yield _log(ids, log.event_name, times, _pairs(log.attributes), resource, scope, _any(log.body))


def holds_spans(value: Any) -> bool:
    """Whether this is a request or a bare span. A transcript may well cite a span's ids."""
    if not isinstance(value, dict) or value.keys() & {"messages", "traj", "role"}:
        return False
    return _is_span(value) or first(_opened(value), *_RESOURCES, *_LOG_RESOURCES) is not None


def from_json(value: Any) -> Iterator[RawSpan]:
    """From a request or a list of them. Fields that are unknown are ignored, as OTLP requires."""
    for request in _objects(value if isinstance(value, list) else [value], "A request"):
        if _is_span(request):
            yield _span(request, {}, request)
            continue
        for group in _objects(first(_opened(request), *_RESOURCES), "`resourceSpans`"):
            resource = _attributes(as_object(group.get("resource")).get("attributes"))
            for scope in _objects(first(group, *_SCOPES), "`scopeSpans`"):
                spans = scope.get("spans") or []
                if not isinstance(spans, list):
                    raise Invalid("`spans` must be a list.")
                yield from (_span(as_object(span), resource, scope) for span in spans)
        for group in _objects(first(request, *_LOG_RESOURCES), "`resourceLogs`"):
            resource = _attributes(as_object(group.get("resource")).get("attributes"))
            for scope in _objects(first(group, *_LOG_SCOPES), "`scopeLogs`"):
                records = _objects(first(scope, *_RECORDS), "`logRecords`")
                yield from (_written_log(record, resource, scope) for record in records)


def _id(data: bytes, size: int) -> str:
    return data.hex() if len(data) == size and any(data) else ""


def _pairs(pairs: Iterable[KeyValue]) -> Attributes:
    # Nearly every value is a text or a count, and reading it directly is faster than asking for its type.
    return {pair.key: (value := pair.value).string_value or value.int_value or _any(value) for pair in pairs}


def _any(value: AnyValue) -> Any:
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [_any(item) for item in value.array_value.values]
        case "kvlist_value":
            return _pairs(value.kvlist_value.values)
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
        case kind:
            return getattr(value, kind)


def _is_span(value: dict[str, Any]) -> bool:
    return value.keys() >= {"traceId", "spanId"} or value.keys() >= {"trace_id", "span_id"}


def _opened(request: dict[str, Any]) -> dict[str, Any]:
    return as_object(first(request, *_ENVELOPES)) | request


def _objects(value: Any, what: str) -> list[dict[str, Any]]:
    if value is not None and not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        raise Invalid(f"{what} must be an object or a list of objects, as in an OTLP request.")
    return value or []


def _span(span: dict[str, Any], resource: Attributes, scope: dict[str, Any]) -> RawSpan:
    status = as_object(span.get("status"))
    failed = as_text(status.get("code")).upper().removeprefix("STATUS_CODE_") in (str(_ERROR), "ERROR")
    events = map(as_object, as_list(span.get("events")))
    return RawSpan(
        _written_id(first(span, "traceId", "trace_id"), 16),
        _written_id(first(span, "spanId", "span_id"), 8),
        _written_id(first(span, "parentSpanId", "parent_span_id"), 8),
        as_text(span.get("name")),
        _whole(first(span, "startTimeUnixNano", "start_time_unix_nano", "start_time")) or 0,
        _whole(first(span, "endTimeUnixNano", "end_time_unix_nano", "end_time")) or 0,
        _attributes(span.get("attributes")),
        resource,
        [(as_text(event.get("name")), _attributes(event.get("attributes"))) for event in events],
        as_text(status.get("message")) if failed else None,
        as_text(as_object(first(scope, "scope", "instrumentationLibrary")).get("name")),
    )


def _written_log(log: dict[str, Any], resource: Attributes, scope: dict[str, Any]) -> RawLog:
    ids = _written_id(first(log, "traceId", "trace_id"), 16), _written_id(first(log, "spanId", "span_id"), 8)
    time = _whole(first(log, "timeUnixNano", "time_unix_nano")) or 0
    observed = _whole(first(log, "observedTimeUnixNano", "observed_time_unix_nano")) or 0
    name, library = as_text(first(log, "eventName", "event_name")), as_object(scope.get("scope")).get("name")
    attributes, body = _attributes(log.get("attributes")), _value(log.get("body"))
    return _log(ids, name, (time, observed), attributes, resource, as_text(library), body)


def _log(
    ids: tuple[str, str],
    name: str,
    times: tuple[int, int],
    attributes: Attributes,
    resource: Attributes,
    scope: str,
    body: Any,
) -> RawLog:
    # Before records had a field for the event's name, it was an attribute.
    name, (time, observed) = name or as_text(attributes.get("event.name")), times
    return RawLog(*ids, "", name, time or observed, observed, attributes, resource, [], None, scope, body)


def _written_id(given: Any, size: int) -> str:
    """Hex, perhaps without its leading zeros, or the base64 that a stock protobuf printer writes."""
    text = as_text(given).strip()
    if (found := _HEX.fullmatch(text)) and 0 <= size * 2 - len(found[1]) <= 2:
        return _id(bytes.fromhex(found[1].zfill(size * 2)), size)
    try:
        return _id(base64.urlsafe_b64decode(text + "=="), size)
    except ValueError:
        return ""


def _whole(value: Any) -> int | None:
    """JSON holds a 64-bit number as text or as a number."""
    try:
        return int(value) if abs(int(value)) < 2**64 else None
    except (TypeError, ValueError, OverflowError):
        return None


def _attributes(given: Any) -> Attributes:
    if isinstance(given, dict):
        return given
    return {as_text(pair.get("key")): _value(pair.get("value")) for pair in map(as_object, as_list(given))}


def _value(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    for name, value in given.items():
        if value is None:
            continue
        if name.startswith("array"):
            return [_value(item) for item in as_list(as_object(value).get("values"))]
        if name.startswith("kvlist"):
            return _attributes(as_object(value).get("values"))
        return _whole(value) if name.startswith("int") else value
    return None
