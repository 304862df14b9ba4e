"""Refuses a request that is small on the wire and would fill the memory once it was read."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from django.conf import settings
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from runs_app.ingest.otlp import labels
from runs_app.ingest.otlp.spans import MAX_SPANS
from runs_app.ingest.otlp.wire import RawSpan
from runs_app.runs.blocks import as_text
from thrice.core.errors import Invalid, TooLarge
from thrice.core.text import MAX_NESTING, MAX_VALUES

# A smaller body cannot hold enough to matter, and most requests are spared the count.
_COUNTED_FROM = 1024**2
_FIXED_SIZES = {1: 8, 5: 4}
_COUNTED = {Span.DESCRIPTOR: "spans", LogRecord.DESCRIPTOR: "log records"}
# By tag, the fields of a message that hold other messages.
Shape = dict[int, "Shape"]


def counted(body: bytes, request: Any) -> bytes:
    """Refuses too many messages: two bytes can be one, which takes a hundred times that parsed."""
    if len(body) >= _COUNTED_FROM:
        try:
            _count(body, request.DESCRIPTOR)
        except (IndexError, ValueError):
            raise Invalid(f"The body is not an {request.DESCRIPTOR.name} in protobuf.") from None
    return body


def with_shared_labels(spans: Iterable[RawSpan]) -> Iterator[RawSpan]:
    """Limits a resource's name and labels, which are sent once but stored with each of its spans."""
    resource, size, total = None, 0, 0
    for span in spans:
        if span.resource is not resource:
            resource = span.resource
            shared = resource.get("service.name"), *labels.read(resource, "resource").values()
            size = sum(len(as_text(value)) for value in shared)
        if (total := total + size) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            raise TooLarge(
                "A resource's `service.name`, session, user, metadata and `thrice.*` attributes count once "
                "for each of its spans, and may come to 32 MB at most."
            )
        yield span


def _count(body: bytes, request: Any) -> None:
    """Walks protobuf's wire format without building anything. A tag's lowest three bits are its type."""
    shapes = _shapes(request)
    [(span, what)] = [(shapes[each], name) for each, name in _COUNTED.items() if each in shapes]
    shape = shapes[request]
    outer: list[tuple[Shape, int]] = []
    at, end, messages, spans = 0, len(body), 0, 0
    # An attribute is two messages and two plain fields.
    for _ in range(3 * MAX_VALUES):
        while at == end and outer:
            shape, end = outer.pop()
        if at == end:
            return
        tag, at = (body[at], at + 1) if body[at] < 128 else _varint(body, at)
        if tag & 7 in _FIXED_SIZES:
            size = _FIXED_SIZES[tag & 7]
        else:
            size, at = (body[at], at + 1) if body[at] < 128 else _varint(body, at)
            size = size if tag & 7 else 0
        if tag & 7 not in (0, 1, 2, 5) or at + size > end or len(outer) > MAX_NESTING:
            raise ValueError("A field does not fit.")
        if tag not in shape:
            at += size
            continue
        outer.append((shape, end))
        shape, end = shape[tag], at + size
        if shape is span and (spans := spans + 1) > MAX_SPANS:
            raise TooLarge(f"A request may have {MAX_SPANS:,} {what} at most.")
        if (messages := messages + 1) > MAX_VALUES:
            break
    raise TooLarge(f"A request may hold {MAX_VALUES:,} values at most.")


def _varint(body: bytes, at: int) -> tuple[int, int]:
    number = 0
    for place in range(10):
        number |= (body[at + place] & 127) << 7 * place
        if body[at + place] < 128:
            return number, at + place + 1
    raise ValueError("A number does not end.")


@cache
def _shapes(request: Any) -> dict[Any, Shape]:
    shapes: dict[Any, Shape] = {}

    def shape_of(message: Any) -> Shape:
        if message not in shapes:
            shapes[message] = {}
            for field in message.fields:
                if field.message_type:
                    shapes[message][field.number << 3 | 2] = shape_of(field.message_type)
        return shapes[message]

    shape_of(request)
    return shapes
