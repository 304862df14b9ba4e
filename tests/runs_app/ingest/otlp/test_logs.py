"""Messages that come as log records."""

import base64
import random

import pytest
from google.protobuf.json_format import ParseDict
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import (
    ExportLogsServiceRequest,
    ExportLogsServiceResponse,
)

from runs_app.ingest.otlp import logs, services, wire
from runs_app.ingest.services import check
from runs_app.models import Run, Step, Trace
from tests.runs_app.spans import PROTOBUF, SECOND, any_value, pairs, post, request, send, span
from tests.support.clients import Api

CHAT = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o"}
HELLO = [("user", "Hello."), ("assistant", "Hi.")]


def record(span_id, name, body, at=None, **fields):
    ids = {"traceId": f"{1:032x}", "spanId": f"{span_id:016x}"}
    time = str(span_id * SECOND if at is None else at)
    return ids | {"eventName": name, "body": any_value(body), "timeUnixNano": time} | fields


def call(span_id, said, tick=1):
    """The records of a call that was sent all but the last of `said`, and answered with the last."""
    *history, (_, reply) = said
    events = [(f"gen_ai.{role}.message", {"content": text}) for role, text in history]
    events.append(("gen_ai.choice", {"index": 0, "message": {"content": reply}}))
    return [record(span_id, *event, span_id * SECOND + n * tick) for n, event in enumerate(events)]


def logged(records, **resource):
    group = {"resource": {"attributes": pairs({"service.name": "shop"} | resource)}}
    return {"resourceLogs": [group | {"scopeLogs": [{"logRecords": records}]}]}


def send_logs(api, records, **resource):
    return post(api, logged(records, **resource), path="/v1/logs").json()


def stored():
    return list(Step.objects.values_list("kind", "text"))


@pytest.mark.parametrize("seed", range(20))
def test_the_run_is_the_same_in_any_order_and_with_any_repeats(seed):
    dice, said, items = random.Random(seed), [("system", "Be brief.")], []
    for span_id in range(2, 7):
        said += [("user", dice.choice(["Yes.", "No."])), ("assistant", f"Reply {span_id}.")]
        items += [*wire.from_json(logged(call(span_id, said)))]
        items += wire.from_json(request([span(span_id, 1, CHAT)]))
    pieces = list(map(logs.read, items))
    pieces += dice.sample(pieces, 10)
    dice.shuffle(pieces)
    archive = b""
    while part := pieces[: dice.randint(1, 8)]:
        del pieces[: len(part)]
        if (draft := services._draft("1", archive, logs.gathered(part))).after:
            archive, run = draft.after, draft.record
    assert [(step.kind, step.text) for step in run.steps] == said


def test_a_word_said_twice_within_one_tick_of_the_clock_is_kept_twice(api):
    said = [("user", "Yes."), ("assistant", "Sure?"), ("user", "Yes."), ("assistant", "Done.")]
    records = call(2, said, tick=0)
    assert send_logs(api, records * 2) == send_logs(api, records) == {}
    assert stored() == said


def test_protobuf_is_answered_in_kind_and_a_record_without_a_span_is_named(api):
    records = [*call(2, HELLO), {"eventName": "gen_ai.choice", "traceId": "", "spanId": ""}]
    for each in records:
        each |= {id: base64.b64encode(bytes.fromhex(each[id])).decode() for id in ("traceId", "spanId")}
    body = ParseDict(logged(records), ExportLogsServiceRequest()).SerializeToString()
    answer = post(api, body, PROTOBUF, "/v1/logs")
    partial = ExportLogsServiceResponse.FromString(answer.content).partial_success
    assert (partial.rejected_log_records, stored()) == (1, HELLO)
    assert "Log record 3: It names no span" in partial.error_message
    assert post(api, b"\xff\xff", PROTOBUF, "/v1/logs").status_code == 400


def test_other_logs_are_accepted_and_nothing_of_them_is_kept(api):
    others = [record(2, "", "Connected."), {"body": any_value("No trace.")}, record(2, "db.query", {"n": 1})]
    assert send_logs(api, others) == {}
    assert not Trace.objects.exists()


def test_an_event_may_be_named_by_an_attribute_and_hold_json_text(api):
    named = {"attributes": pairs({"event.name": "gen_ai.user.message"})}
    send_logs(api, [record(2, "", '{"content": "[1, 2]"}', **named)])
    assert Run.objects.get().task == "[1, 2]"


def test_calls_that_were_logged_under_the_applications_span_are_told_apart(api):
    said = [*HELLO, ("user", "Bye."), ("assistant", "Bye then.")]
    later = [each | {"spanId": f"{2:016x}"} for each in call(3, said)]
    send(api, [span(2, 0, {"session.id": "chat-1"}, at=(1, 9))])
    send_logs(api, [*call(2, HELLO), *later])
    assert (stored(), Run.objects.get().session) == (said, "chat-1")


def test_secrets_are_masked_and_a_limited_token_keeps_to_its_agent(db):
    limited, key = Api("agent", agent="support"), "sk-" + "a1B2" * 8
    refused = send_logs(limited, call(2, HELLO), **{"thrice.agent": "other"})
    assert refused["partialSuccess"]["rejectedLogRecords"] == "2"
    send_logs(limited, call(2, [("user", f"Use {key}."), HELLO[1]]))
    assert (Run.objects.get().agent, Run.objects.get().task) == ("support", "Use [masked].")
    assert post(Api("viewer"), logged([]), path="/v1/logs").status_code == 403


@pytest.mark.parametrize("order", [1, -1])
def test_files_of_logs_and_of_spans_make_one_run(write, command, order):
    counted = request([span(2, 0, CHAT | {"gen_ai.usage.input_tokens": 7})])
    files = [write("logs.json", logged(call(2, HELLO))), write("spans.json", counted)][::order]
    assert command(*files)[0] == "1 run added, 1 brought up to date."
    assert (stored(), Run.objects.get().input_tokens) == (HELLO, 7)


KEYS = st.sampled_from(["content", "message", "role", "tool_calls", "id", "gen_ai.input.messages"])
BODIES = st.recursive(
    st.sampled_from(["", "Hi.", "tool", "{", '{"content": 1}', 7, True]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
NAMES = ["user.message", "tool.message", "odd.message", "choice", "client.inference.operation.details"]


@given(st.lists(st.tuples(st.sampled_from(NAMES), BODIES), min_size=1, max_size=4))
def test_any_body_gives_a_run_that_can_be_stored(events):
    records = [record(2, f"gen_ai.{name}", body) for name, body in events]
    pieces = logs.gathered(filter(None, map(logs.read, wire.from_json(logged(records)))))
    assert check(services._draft("1", b"", pieces).record).task
