"""OTLP/HTTP. A client sends again only after 429, 502, 503 or 504, so a passing fault is a 503."""

import logging
from collections.abc import Callable, Iterator

from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from runs_app.ingest.otlp import bounds, services, wire
from thrice.core import bodies
from thrice.core.api import admit
from thrice.core.errors import Invalid, Refusal, Unsupported
from thrice.core.roles import Right
from thrice.core.text import MAX_VALUES, storable

logger = logging.getLogger(__name__)
PROTOBUF = "application/x-protobuf"
_PROTOBUF_TYPES = (PROTOBUF, "application/protobuf")
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 405: {"Allow": "POST"}, 503: {"Retry-After": "2"}}


@csrf_exempt
def traces(request: HttpRequest) -> HttpResponse:
    return _receive(
        request, lambda body: wire.from_protobuf(bounds.counted(body, ExportTraceServiceRequest)), "Spans"
    )


@csrf_exempt
def logs(request: HttpRequest) -> HttpResponse:
    return _receive(
        request,
        lambda body: wire.logs_from_protobuf(bounds.counted(body, ExportLogsServiceRequest)),
        "LogRecords",
    )


def _receive(
    request: HttpRequest, from_protobuf: Callable[[bytes], Iterator[wire.RawSpan]], what: str
) -> HttpResponse:
    binary = request.content_type in _PROTOBUF_TYPES
    try:
        actor = admit(request, Right.REPORT, per_agent=True)
        if request.method != "POST":
            return _failure(binary, 405, f"This address takes POST, not {request.method}.")
        if not binary and request.content_type != "application/json":
            raise Unsupported(f"Send `Content-Type: {PROTOBUF}` or `application/json`.")
        body = bodies.read(request)
        spans = (
            from_protobuf(body) if binary else wire.from_json(bodies.as_json(body or b"{}", most=MAX_VALUES))
        )
        return _success(binary, what, *services.receive(actor, bounds.with_shared_labels(spans)))
    except Refusal as refusal:
        return _failure(binary, 400 if isinstance(refusal, Invalid) else refusal.status, str(refusal))
    except (DatabaseError, InterfaceError) as error:
        logger.warning("%s could not be stored: %s", what, error)
        return _failure(binary, 503, "The database is unavailable. Send the request again.")


def _success(binary: bool, what: str, rejected: int, reasons: str) -> HttpResponse:
    if not binary:
        partial = {f"rejected{what}": str(rejected), "errorMessage": reasons}
        return JsonResponse({"partialSuccess": partial} if rejected else {})
    # The answer to logs has the same fields under the same numbers.
    answer = ExportTraceServiceResponse()
    if rejected:
        answer.partial_success.rejected_spans, answer.partial_success.error_message = rejected, reasons
    return HttpResponse(answer.SerializeToString(), content_type=PROTOBUF)


def _failure(binary: bool, status: int, message: str) -> HttpResponse:
    headers = _HEADERS.get(status)
    if not binary:
        return JsonResponse({"message": message, "detail": message}, status=status, headers=headers)
    # OTLP asks for a google.rpc.Status. Its message is field 2, as here, which spares a dependency.
    body = ExportTracePartialSuccess(error_message=storable(message)).SerializeToString()
    return HttpResponse(body, content_type=PROTOBUF, status=status, headers=headers)
