import re

import pytest

from tests.llm.vendors import tool_call
from tests.support.servers import HANG_UP, Response, Server, calling, completion

POST = calling("publish", text="Hello")
SECRET = "s3cret/value+1"
FORM = {"secret_header": "Authorization", "keyed_by": "all", "approval_hours": 72, "timeout_seconds": 60}


def test_an_admin_adds_edits_and_removes_a_tool_on_its_page(api, pages, agent, tool_server):
    fields = FORM | {"url": tool_server.url, "parameters": '{"properties": {"order": {}}}', "mutating": "on"}
    pages.submit("/new/tool", name="refund", **fields | {"keyed_by": "some", "key_names": "order"})
    assert api.items("/tools")[0]["key_fields"] == ["order"]
    assert 'value="order"' in pages.read("/tools/refund/edit")
    pages.submit("/tools/refund/edit", **fields | {"keyed_by": "none"})
    assert api.items("/tools")[0]["key_fields"] == []
    api.patch("/agents/writer", tools=["refund"])
    assert api.refused("DELETE", "/tools/refund") == (409, "It is still used by writer.")
    api.patch("/agents/writer", tools=[])
    pages.submit("/tools/refund/delete")
    assert api.items("/tools") == []


@pytest.mark.parametrize(
    "fields",
    [
        {"name": "two words"},
        {"url": ""},
        {"url": "http://me:pw@127.0.0.1/"},
        {"secret_env": "DATABASE_URL"},
        {"secret_header": "Two Words"},
        {"parameters": {"type": "array"}},
        {"parameters": {"properties": {"a": {"pattern": "("}}}},
        {"parameters": {"properties": {"a": {"$ref": "other.json"}}}},
        {"parameters": {"$schema": 7}},
        {"key_fields": ["order"], "mutating": True, "parameters": {"properties": {"text": {}}}},
        {"key_fields": [], "mutating": False},
        {"verify_with": "missing", "mutating": True},
    ],
    ids=str,
)
def test_a_bad_tool_is_refused_by_its_field(api, tool_server, fields):
    status, detail = api.refused("POST", "/tools", **{"name": "publish", "url": tool_server.url, **fields})
    assert (status, detail.partition(":")[0]) == (422, next(iter(fields)))


@pytest.mark.parametrize(
    ("name", "written", "said"),
    [
        ("lookup", '{"id": "seven"}', "id: 'seven' is not of type 'integer'"),
        ("lookup", "", "'id' is a required property"),
        ("lookup", '{"id": ', "not valid JSON"),
        ("lookup", "[7]", "must be a JSON object"),
        ("find", '{"id": 7}', "The tools are: find"),
    ],
)
def test_a_bad_call_goes_back_to_the_model_and_not_to_the_server(
    add_tool, tool_server, model, run_task, name, written, said
):
    add_tool(name, parameters={"properties": {"id": {"type": "integer"}}, "required": ["id"]})
    model.will(completion(None, tool_calls=[tool_call(arguments=written)]), calling(name, id=7))
    assert run_task()["status"] == "succeeded"
    assert said in model.requests[1].last
    assert [request.body for request in tool_server.requests] == [{"id": 7}]


def test_arguments_never_change_the_address(add_tool, tool_server, model, run_task):
    with Server() as elsewhere:
        add_tool(url=f"{tool_server.url}/{{text}}")
        model.will(calling("publish", text="../admin", url=elsewhere.url))
        run_task()
    assert (elsewhere.requests, "admin" in tool_server.requests[0].path) == ([], False)


@pytest.mark.parametrize("status", [301, 302, 307])
def test_a_redirect_is_not_followed_and_is_not_learned_from(
    api, add_tool, tool_server, model, run_task, carry_on, status
):
    add_tool()
    with Server() as elsewhere:
        tool_server.will(Response("", status, {"Location": elsewhere.url}))
        model.will(POST, "It would not work.", POST, "Posted.")
        run = run_task(expected="posted")
    assert (run["status"], "redirect" in run["reason"], elsewhere.requests) == ("errored", True, [])
    assert api.items("/reflections") == []
    assert carry_on(api.post(f"/runs/{run['id']}/resume"))["status"] == "succeeded"


@pytest.mark.parametrize("letter", ["x", "語"])
def test_a_long_reply_is_cut_and_says_so(add_tool, tool_server, model, run_task, letter):
    add_tool()
    tool_server.will(letter * 1_000_000)
    model.will(POST)
    run_task()
    kept, _, note = model.requests[1].last.partition("\n")
    assert (65_000 < len(kept.encode()) <= 65_536, "cut off" in note) == (True, True)


def test_text_that_cannot_be_stored_is_mended(add_tool, tool_server, model, run_task, pages):
    add_tool(mutating=True)
    tool_server.will("a\x00<script>b")
    model.will(calling("publish", text="\x00\ud800"))
    run = run_task()
    assert (run["status"], "a\ufffd&lt;script&gt;b" in pages.read(f"/runs/{run['id']}")) == (
        "succeeded",
        True,
    )


@pytest.mark.parametrize("status", [200, 400, 401, 500])
@pytest.mark.parametrize(("header", "sent"), [("Authorization", f"Bearer {SECRET}"), ("X-Api-Key", SECRET)])
def test_a_secret_is_on_no_record_even_when_the_server_echoes_it(
    add_tool, tool_server, model, run_task, on_record, monkeypatch, status, header, sent
):
    monkeypatch.setenv("THRICE_KEY_BLOG", SECRET)
    add_tool(mutating=True, secret_env="THRICE_KEY_BLOG", secret_header=header)
    tool_server.default = Response({"got": sent, "retry": "/?key=s3cret%2Fvalue%2B1"}, status)
    model.will(POST)
    record = on_record(run_task()) + repr([request.raw for request in model.requests])
    assert tool_server.requests[0].headers[header] == sent
    assert ("[hidden]" in record, "s3cret" in record) == (True, False)


def test_a_missing_secret_errors_the_run_and_names_the_variable(add_tool, tool_server, model, run_task):
    add_tool(mutating=True, secret_env="THRICE_KEY_BLOG")
    model.will(POST)
    run = run_task()
    assert (run["status"], "THRICE_KEY_BLOG" in run["reason"], tool_server.requests) == ("errored", True, [])


def test_a_read_is_tried_four_times(add_tool, tool_server, model, run_task):
    add_tool()
    tool_server.default = HANG_UP
    model.will(POST)
    assert (run_task()["status"], len(tool_server.requests)) == ("errored", 4)


def test_a_tool_mutates_unless_marked_so_a_payment_that_answers_504_is_posted_once(
    api, pages, agent, tool_server, model, run_task, hold_of
):
    assert re.search(r'name="mutating"[^>]* checked', pages.read("/new/tool"))
    assert api.post("/tools", name="pay", url=tool_server.url)["mutating"]
    api.patch("/agents/writer", tools=["pay"])
    tool_server.default = Response("Gateway Timeout", 504)
    model.will(calling("pay"))
    assert (hold_of(run_task())["kind"], len(tool_server.requests)) == ("unknown", 1)
    api.patch("/tools/pay", mutating=False)
    assert not api.patch("/tools/pay", description="Reads.")["mutating"]
