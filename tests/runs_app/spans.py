"""Small traces, and the ways to send them."""

import base64
import json

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from runs_app.ingest.otlp import spans, wire
from runs_app.ingest.otlp.archive import Archive
from runs_app.ingest.otlp.assembly import assemble

PROTOBUF = "application/x-protobuf"
SECOND = 10**9


def any_value(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    return {
        {str: "stringValue", int: "intValue", float: "doubleValue", bool: "boolValue"}[type(value)]: value
    }


def pairs(values):
    return [{"key": key, "value": any_value(value)} for key, value in values.items()]


def span(id, parent, attributes, *, at=None, trace=1, **fields):
    """It begins `id` seconds in and lasts half a second, unless `at` gives both ends."""
    start, end = at or (id, id + 0.5)
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{id:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": f"span {id}",
        "startTimeUnixNano": str(int(start * SECOND)),
        "endTimeUnixNano": str(int(end * SECOND)),
        "attributes": pairs(attributes),
        **fields,
    }


def says(role, *parts):
    return {
        "role": role,
        "parts": [{"type": "text", "content": p} if isinstance(p, str) else p for p in parts],
    }


def model(inputs, output, tokens=100):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "small",
        "gen_ai.input.messages": json.dumps(inputs),
        "gen_ai.output.messages": json.dumps([output]),
        "gen_ai.usage.input_tokens": tokens,
        "gen_ai.usage.output_tokens": 5,
    }


def tool(name="track", result="Lyon", call_id="c1"):
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": call_id,
        "gen_ai.tool.call.arguments": '{"parcel": 7}',
        "gen_ai.tool.call.result": result,
    }


def agent(name="Parcel Bot", **labels):
    named = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
    return named | {f"thrice.{label}": value for label, value in labels.items()}


ASKED = [says("system", "Be brief."), says("user", "Where is my parcel?")]
CALL = says("assistant", {"type": "tool_call", "id": "c1", "name": "track", "arguments": {"parcel": 7}})
RESULT = says("tool", {"type": "tool_call_response", "id": "c1", "response": "Lyon"})
STEPS = [
    ("system", "Be brief."),
    ("user", "Where is my parcel?"),
    ("assistant", ""),
    ("tool", "Lyon"),
    ("assistant", "In Lyon."),
]


def parcel(trace=1, **labels):
    """An agent that calls a tool and answers, in the order in which an SDK sends it."""
    return [
        span(2, 1, model(ASKED, CALL), trace=trace),
        span(3, 1, tool(), trace=trace),
        span(4, 1, model([*ASKED, CALL, RESULT], says("assistant", "In Lyon."), 150), trace=trace),
        span(1, 0, agent(**labels) | {"gen_ai.usage.input_tokens": 250}, at=(1, 9), trace=trace),
    ]


def request(listed, service="shop"):
    resource = {"attributes": pairs({"service.name": service})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": listed}]}]}


def in_base64(listed):
    ids = ("traceId", "spanId", "parentSpanId")
    return [each | {id: base64.b64encode(bytes.fromhex(each[id])).decode() for id in ids} for each in listed]


def protobuf(listed):
    return ParseDict(request(in_base64(listed)), ExportTraceServiceRequest()).SerializeToString()


def post(api, body, content_type="application/json", path="/v1/traces", **headers):
    body = body if isinstance(body, bytes) else json.dumps(body)
    return api.client.post(path, body, content_type, headers=headers)


def send(api, listed):
    response = post(api, request(listed))
    assert (response.status_code, response.json()) == (200, {})


def assembled(listed):
    """The agent and the run, from spans that have been through storage."""
    archive = Archive()
    archive.add(map(spans.read, wire.from_json(request(listed))))
    record = assemble("1", Archive(archive.pack()).spans.values())
    return record and (record.agent, record)


def told(record):
    return [(step.kind, step.text) for step in record.attempts[-1].steps]
