"""Traces of ten spans: an agent, five calls of a model and four of tools, each with 1 KB of text."""

import json
import random
import time

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

SPANS_EACH = 10
_TICK = 10**7
_VOCABULARY = [
    *("a", "booking", "cabin", "ferry", "sails", "from", "harbour", "at", "noon,", "passenger", "wants"),
    *("to", "change", "her", "seat.", "The", "fare", "includes", "two", "bicycles", "and", "one-way", "meal"),
]


def requests(count, at_once=50):
    """Export requests that hold `count` traces between them, the last of which ends now."""
    dice = random.Random(count)
    began = time.time_ns() - count * SPANS_EACH * _TICK
    for first in range(0, count, at_once):
        request = ExportTraceServiceRequest()
        group = request.resource_spans.add()
        _describe(group.resource, {"service.name": "ferries"})
        spans = group.scope_spans.add().spans
        for number in range(first, min(count, first + at_once)):
            _add_trace(spans, dice, began + number * SPANS_EACH * _TICK)
        yield request


def _add_trace(spans, dice, began):
    trace, root = dice.randbytes(16), dice.randbytes(8)
    for turn in range(SPANS_EACH - 1):
        name, attributes = (_model, _tool)[turn % 2](dice)
        span = spans.add(trace_id=trace, span_id=dice.randbytes(8), parent_span_id=root, name=name)
        span.start_time_unix_nano, span.end_time_unix_nano = began + turn * _TICK, began + (turn + 1) * _TICK
        _describe(span, attributes)
    span = spans.add(trace_id=trace, span_id=root, name="invoke_agent bookings")
    span.start_time_unix_nano, span.end_time_unix_nano = began, began + SPANS_EACH * _TICK
    _describe(span, {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "bookings"} | _talk(dice))


def _model(dice):
    return "chat small", {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "small-model",
        "gen_ai.usage.input_tokens": dice.randrange(1000),
        "gen_ai.usage.output_tokens": dice.randrange(300),
    } | _talk(dice)


def _tool(dice):
    name = dice.choice(["find_sailing", "hold_cabin", "quote_fare"])
    return f"execute_tool {name}", {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": f"call_{dice.getrandbits(48):x}",
        "gen_ai.tool.call.arguments": json.dumps({"wish": _prose(dice)}),
        "gen_ai.tool.call.result": json.dumps({"found": _prose(dice)}),
    }


def _talk(dice):
    return {
        f"gen_ai.{side}.messages": json.dumps(
            [{"role": role, "parts": [{"type": "text", "content": _prose(dice)}]}]
        )
        for side, role in (("input", "user"), ("output", "assistant"))
    }


def _prose(dice):
    return " ".join(dice.choices(_VOCABULARY, k=130))[:500]


def _describe(message, attributes):
    for key, value in attributes.items():
        message.attributes.add(
            key=key, value={"int_value" if isinstance(value, int) else "string_value": value}
        )


def conversation(count, at_once=10, repeating=True):
    """Export requests for one trace of `count` spans, as an SDK sends them: the root comes last.

    Calls of a model and of a tool take turns. The model is sent all that was said, if `repeating`.
    """
    dice = random.Random(count)
    trace, root, began = random.randbytes(16), dice.randbytes(8), time.time_ns()
    history = [_message("user", type="text", content=_prose(dice)[:100])]
    for number in range(count):
        if number % at_once == 0:
            request = ExportTraceServiceRequest()
            spans = request.resource_spans.add().scope_spans.add().spans
        start, call = began + (number + 1) * _TICK, f"call_{number // 2}"
        span = spans.add(trace_id=trace, span_id=dice.randbytes(8), parent_span_id=root, name="step")
        span.start_time_unix_nano, span.end_time_unix_nano = start, start + _TICK
        if number == count - 1:
            span.span_id, span.parent_span_id, span.start_time_unix_nano = root, b"", began
            attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "bookings"}
        elif number % 2 == 0:
            wish = {"wish": _prose(dice)[:40]}
            reply = _message("assistant", type="tool_call", id=call, name="find_sailing", arguments=wish)
            attributes = {
                "gen_ai.operation.name": "chat",
                "gen_ai.input.messages": f"[{','.join(history if repeating else history[-1:])}]",
                "gen_ai.output.messages": f"[{reply}]",
            }
            history.append(reply)
        else:
            found = _prose(dice)[:100]
            attributes = {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": "find_sailing",
                "gen_ai.tool.call.id": call,
                "gen_ai.tool.call.result": found,
            }
            history.append(_message("tool", type="tool_call_response", id=call, response=found))
        _describe(span, attributes)
        if (number + 1) % at_once == 0 or number == count - 1:
            yield request


def _message(role, **part):
    return json.dumps({"role": role, "parts": [part]})
