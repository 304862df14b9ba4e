import gzip
import json
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from rules_app.checks import services as checks
from rules_app.models import Evidence
from runs_app.ingest.otlp import services as otlp
from runs_app.models import Run, Trace
from tests.runs_app.spans import (
    ASKED,
    PROTOBUF,
    STEPS,
    agent,
    in_base64,
    model,
    parcel,
    post,
    protobuf,
    request,
    says,
    send,
    span,
    tool,
)
from tests.support.clients import Api
from tests.support.threads import together
from thrice.core import clock

ENDS_WITH_TOWN = {"kind": "ends_with", "value": "Lyon."}


def steps(api, run):
    return [(step["kind"], step["text"]) for step in api.items(f"/runs/{run['id']}/steps")]


def tempo(listed):
    return {"batches": [{"instrumentationLibrarySpans": [{"spans": listed}]}]}


@pytest.mark.parametrize(
    "body",
    [
        protobuf(parcel()),
        request(parcel()),
        request(in_base64(parcel())),
        [request([each]) for each in parcel()],
        tempo([each | {"spanId": each["spanId"].upper(), "kind": "SPAN_KIND_CLIENT"} for each in parcel()]),
    ],
    ids=["protobuf", "hex", "base64", "list", "tempo"],
)
@pytest.mark.parametrize("zipped", [False, True])
def test_a_trace_becomes_one_run_in_any_encoding_and_is_answered_in_kind(api, body, zipped):
    kind, data = (
        (PROTOBUF, body) if isinstance(body, bytes) else ("application/json", json.dumps(body).encode())
    )
    for _ in range(2):
        sent = (
            post(api, gzip.compress(data), kind, content_encoding="gzip") if zipped else post(api, data, kind)
        )
        assert (sent.status_code, sent["Content-Type"]) == (200, kind)
        assert sent.content == (b"" if kind == PROTOBUF else b"{}")
    [run] = api.items("/runs?agent=parcel-bot")
    assert (run["task"], run["output"], run["status"]) == ("Where is my parcel?", "In Lyon.", "unscored")
    assert (run["input_tokens"], run["tool_calls"], steps(api, run)) == (250, 1, STEPS)
    assert Run.objects.get().extra["trace_id"] == f"{1:032x}"


def test_bad_spans_go_in_partial_success_and_the_rest_are_kept(api):
    listed = [*parcel(), span(0, 0, tool()), span(7, 0, tool()) | {"traceId": "abcd"}]
    partial = ExportTraceServiceResponse.FromString(
        post(api, protobuf(listed), PROTOBUF).content
    ).partial_success
    assert (partial.rejected_spans, "Span 6: Its trace id" in partial.error_message) == (2, True)
    assert post(api, request([*listed, None])).json()["partialSuccess"]["rejectedSpans"] == "3"
    assert Run.objects.get().output == "In Lyon."


def test_a_trace_past_the_step_limit_is_turned_away_alone(api):
    endless = span(1, 0, model([says("user", "a")] * 10_001, says("assistant", "b")), trace=2)
    partial = post(api, request([*parcel(), endless])).json()["partialSuccess"]
    assert (partial["rejectedSpans"], "10,000 steps" in partial["errorMessage"]) == ("1", True)
    assert (Run.objects.count(), Trace.objects.count()) == (1, 1)


@pytest.mark.parametrize(
    ("body", "kind", "encoding", "status", "said"),
    [
        (b"\xff\xff", PROTOBUF, "", 400, b"not an ExportTraceServiceRequest"),
        (b"{", "application/json", "", 400, b"not valid JSON"),
        (b'{"resourceSpans": 1}', "application/json", "", 400, b"resourceSpans"),
        (b"[" * 101 + b"]" * 101, "application/json", "", 400, b"100 levels"),
        (b"{}", "text/plain", "", 415, b"Content-Type"),
        (b"{}", "application/json", "gzip", 400, b"not valid gzip"),
        (zlib.compress(bytes(32 * 2**20 + 1), 1, 31), PROTOBUF, "gzip", 413, b"32 MB"),
    ],
    ids=range(7),
)
def test_a_request_that_cannot_be_read_is_refused_with_the_cause(api, body, kind, encoding, status, said):
    response = post(api, body, kind, content_encoding=encoding)
    assert (response.status_code, said in response.content) == (status, True)


@pytest.mark.parametrize("fails_at", ["SELECT", 'INSERT INTO "runs_app_trace"'])
def test_a_database_that_is_away_gives_503_and_keeps_nothing(api, fails_at):
    def away(execute, sql, *rest):
        if sql.startswith(fails_at):
            raise OperationalError("connection refused")
        return execute(sql, *rest)

    with connection.execute_wrapper(away):
        response = post(api, protobuf(parcel()), PROTOBUF)
    assert (response.status_code, response["Retry-After"], Run.objects.count()) == (503, "2", 0)


def test_a_request_with_too_many_spans_is_refused_whole(api, monkeypatch):
    monkeypatch.setattr(otlp, "MAX_SPANS", 3)
    assert (post(api, protobuf(parcel()), PROTOBUF).status_code, Trace.objects.count()) == (413, 0)


def test_it_takes_a_token_that_may_report(db):
    assert Client().post("/v1/traces", {}, "application/json").status_code == 401
    assert [post(Api(role), {}).status_code for role in ("viewer", "agent")] == [403, 200]


def test_a_limited_token_writes_only_its_own_agents_runs(api):
    limited = Api("agent", agent="writer")
    send(api, parcel())
    send(limited, [span(9, 1, model(ASKED, says("assistant", "Mine.")))])
    refused = post(limited, request(parcel(2, agent="parcel-bot"))).json()["partialSuccess"]
    assert (refused["rejectedSpans"], "limited to writer" in refused["errorMessage"]) == ("4", True)
    assert dict(Run.objects.values_list("agent", "output")) == {"parcel-bot": "In Lyon.", "writer": "Mine."}


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (1, 1, 3, 0, 2, 3)])
def test_spans_sent_one_by_one_make_the_same_run(api, order):
    for index in order:
        send(api, [parcel()[index]])
    [run] = api.items("/runs")
    assert (run["agent"], run["input_tokens"], steps(api, run)) == ("parcel-bot", 250, STEPS)
    assert api.items("/runs?q=Lyon") == [run]
    assert [api.get(f"/stats?agent={slug}")["tool_calls"] for slug in ("parcel-bot", "shop")] == [1, 0]


def test_a_run_that_grows_keeps_its_verdict_and_each_correction_its_step(api, group):
    first, called, last, root = parcel(task_key="T-1", score=1.0)
    send(api, [called])
    [run] = api.items("/runs")
    api.post(f"/runs/{run['id']}/corrections", note="Ask for the parcel's number first.", step=1)
    api.post(f"/runs/{run['id']}/verdict", good=False)
    group()
    send(api, [first, last, root])
    [correction] = api.items(f"/runs/{run['id']}/corrections")
    assert api.items(f"/runs/{run['id']}/steps")[correction["step"] - 1]["calls"][0]["name"] == "track"
    assert list(Evidence.objects.values_list("step", "task_key")) == [(3, "T-1")]
    assert (api.get(f"/runs/{run['id']}")["status"], steps(api, run)) == ("failed", STEPS)
    assert api.post(f"/runs/{run['id']}/verdict", good=None)["status"] == "succeeded"


def test_a_growing_run_is_examined_again_and_gives_one_data_point(
    api, group, django_capture_on_commit_callbacks
):
    send(api, [span(2, 1, tool(result="Error: the parcel number is unknown"))])
    assert [pattern["agent"] for pattern in group()] == ["shop"]
    for later in (
        span(1, 0, agent(task="Find it."), at=(1, 9)),
        span(3, 1, tool(call_id="c2") | {"thrice.task_key": "T"}),
    ):
        with django_capture_on_commit_callbacks(execute=True):
            send(api, [later])
        patterns = group()
    [pattern] = [each for each in patterns if "unknown" in each["text"]]
    assert (pattern["agent"], pattern["task_keys"]) == ("parcel-bot", ["T"])
    assert Evidence.objects.filter(pattern=pattern["id"]).count() == 1


def test_a_receipt_id_links_the_rules_and_the_whole_output_is_checked(api):
    rule = api.post("/rules", text="End with the town.", check=ENDS_WITH_TOWN, enforce=True)
    receipt = api.get("/agents/parcel-bot/context?task=Where")["receipt"]
    first, *rest = parcel(receipt=receipt)
    for listed in ([first], rest):
        send(api, listed)
        checks.check_waiting()
    [run] = api.items("/runs")
    assert run["receipt"]["rules"] == [{"id": rule["id"], "version": 1}]
    assert (run["status"], [check["outcome"] for check in run["checks"]]) == ("unscored", ["obeyed"])


def test_secrets_and_unstorable_text_reach_neither_the_run_nor_the_kept_spans(api, pages):
    key = "sk-" + "a1B2" * 8
    said = model([says("user", f"Use {key}\0")], says("assistant", f"Used {key}"))
    send(api, [span(1, 0, said), span(2, 0, tool(result=key), status={"code": 2, "message": key})])
    run = Run.objects.get()
    assert run.task == "Use [masked]\ufffd"
    assert key.encode() not in zlib.decompress(run.trace.spans)
    assert key not in pages.read(run.get_absolute_url())


def test_the_number_of_queries_does_not_grow_with_the_traces(api):
    def queries(traces, part):
        with CaptureQueriesContext(connection) as captured:
            send(api, [each for trace in traces for each in parcel(trace)[part]])
        return len(captured)

    send(api, [])
    for part in (slice(0, 2), slice(2, 4)):
        assert queries([1], part) == queries(range(2, 14), part)


def test_a_trace_with_no_agent_in_it_waits_a_day_for_one(api):
    send(api, [span(9, 0, {"http.method": "GET"}, trace=trace) for trace in (1, 2)])
    assert not Run.objects.exists()
    send(api, parcel())
    otlp.forget_runless()
    assert Trace.objects.count() == 2
    with clock.at(clock.now() + timedelta(hours=25)):
        otlp.forget_runless()
    assert Trace.objects.get().run.extra["spans"] == 5


def test_requests_that_race_for_a_trace_make_one_whole_run(transactional_db):
    senders = [Api(role) for role in ("admin", "operator", "agent")]
    parts = [[parcel(trace)[index] for trace in range(1, 6)] for index in range(3)]
    together(send, list(zip(senders, parts, strict=True)))
    runs = senders[0].items("/runs")
    assert [steps(senders[0], run) for run in runs] == [STEPS] * 5


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite locks no single row.")
@pytest.mark.parametrize("enforce", [False, True])
def test_spans_that_arrive_while_their_run_is_checked_wait_their_turn(transactional_db, monkeypatch, enforce):
    api = Api("admin")
    api.post("/rules", text="End with the town.", check=ENDS_WITH_TOWN, enforce=enforce)
    first, *rest = parcel()
    send(api, [first])
    record, sent = checks.record, []

    def someone_waits():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
            return cursor.fetchone()

    def more_arrives_meanwhile(*arguments):
        monkeypatch.undo()
        sent.append(pool.submit(together, send, [(api, rest)]))
        while not (someone_waits() or sent[0].done()):
            time.sleep(0.01)
        record(*arguments)

    monkeypatch.setattr(checks, "record", more_arrives_meanwhile)
    with ThreadPoolExecutor(1) as pool:
        checks.check_waiting()
        sent[0].result()
    checks.check_waiting()
    [run] = api.items("/runs")
    assert (run["status"], [check["outcome"] for check in run["checks"]]) == ("unscored", ["obeyed"])


def test_a_traced_run_has_its_contexts_tags_too_and_says_if_its_receipt_was_not_used(api):
    receipt = api.get("/agents/parcel-bot/context?tags=post")["receipt"]
    send(api, [*parcel(1, receipt=receipt, tags="late"), *parcel(2, receipt=receipt, agent="other")])
    own, other = Run.objects.order_by("pk")
    assert (own.tags, "thrice.receipt was not used" in own.extra) == (["late", "post"], False)
    assert "No context of other" in other.extra["thrice.receipt was not used"]


@pytest.mark.parametrize("limit", ["", "parcel-bot"])
def test_importing_a_trace_that_was_sent_live_completes_and_checks_its_run(api, write, command, limit):
    api.post("/rules", text="End with the town.", check=ENDS_WITH_TOWN, enforce=True)
    first, *_, root = parcel()
    send(Api("agent", agent=limit), [first, root])
    checks.check_waiting()
    path = write("trace.json", request(parcel()))
    assert command(path, agent="parcel-bot")[0] == "0 runs added, 1 brought up to date."
    checks.check_waiting()
    [run] = api.items("/runs")
    assert (steps(api, run), [check["outcome"] for check in run["checks"]]) == (STEPS, ["obeyed"])
    assert command(path, agent="copy")[0] == "1 run added."
