"""MCP tools, against a server built with the official SDK."""

import base64
import json
import random
import socket
import threading
from typing import Annotated

import pytest
import uvicorn
from mcp import types
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse

from agents_app.tools import mcp_content, results
from tests.support.images import encoded, picture, sent_in
from tests.support.servers import Server, calling
from tests.support.stack import eventually

SECRET = "s3cret-mcp-token"
READ_ONLY = ToolAnnotations(read_only_hint=True)


class Shop:
    """`instead`, if set, answers every request in the server's place."""

    def __init__(self, **options):
        self.mcp, self.refunds, self.headers, self.instead = MCPServer("shop"), [], [], None

        @self.mcp.tool(annotations=READ_ONLY, structured_output=False)
        def look_up(order: Annotated[int, Field(description=f"As seen by {SECRET}")], pad: int = 0) -> str:
            """Finds an order."""
            if not order:
                raise ToolError(f"No such order for {SECRET}")
            return f"Order {order} has shipped." + "x" * pad

        @self.mcp.tool(name="orders.refund", structured_output=False)
        def refund(order: int, pad: int = 0) -> str:
            self.refunds.append(order)
            if order < 0:
                raise RuntimeError("It crashed after refunding.")
            return "Refunded." + "x" * pad

        self.app = self.mcp.streamable_http_app(**options)

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            self.headers.append(Headers(scope=scope))
            if self.instead and scope["path"] == "/mcp":
                return await self.instead(scope, receive, send)
        return await self.app(scope, receive, send)


@pytest.fixture
def shop(request, api, agent, monkeypatch):
    monkeypatch.setenv("THRICE_KEY_SHOP", SECRET)
    # The SDK's server would switch on logging at INFO for the whole process.
    monkeypatch.setattr("mcp.server.mcpserver.server.configure_logging", lambda level: None)
    shop = Shop(**getattr(request, "param", {}))
    server = uvicorn.Server(uvicorn.Config(shop, log_config=None, ws="none", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        shop.url = f"http://127.0.0.1:{listening.getsockname()[1]}/mcp"
        thread = threading.Thread(target=server.run, args=[[listening]], daemon=True)
        thread.start()
        try:
            eventually(lambda: server.started)
            api.post("/mcp-servers", name="shop", url=shop.url, secret_env="THRICE_KEY_SHOP")
            api.patch("/agents/writer", tools=api.post("/mcp-servers/shop/refresh")["added"])
            yield shop
        finally:
            server.should_exit = True
            thread.join()


def test_a_tool_mutates_unless_its_server_says_otherwise(api, pages, shop):
    tools = {tool["name"]: tool for tool in api.items("/tools")}
    assert {name: tool["mutating"] for name, tool in tools.items()} == {
        "shop_look_up": False,
        "shop_orders_refund": True,
    }
    assert tools["shop_look_up"]["parameters"]["required"] == ["order"]
    assert "Finds an order." in pages.read("/tools/shop_look_up/edit")


def test_a_refresh_keeps_the_admins_choices_and_reports_what_changed(api, shop):
    api.patch("/tools/shop_orders_refund", needs_approval=True)
    shop.mcp.remove_tool("look_up")
    shop.mcp.add_tool(lambda: "Open.", name="hours")
    refreshed = api.post("/mcp-servers/shop/refresh")
    assert (refreshed["added"], refreshed["removed"]) == (["shop_hours"], [])
    assert "no longer offers shop_look_up" in refreshed["problems"][0]
    api.patch("/agents/writer", tools=[])
    assert api.post("/mcp-servers/shop/refresh")["removed"] == ["shop_look_up"]
    assert [tool["name"] for tool in api.items("/tools") if tool["needs_approval"]] == ["shop_orders_refund"]


def test_a_refresh_warns_of_a_tool_that_is_no_longer_read_only(api, shop):
    shop.mcp.remove_tool("look_up")
    shop.mcp.add_tool(lambda: "Found and reserved.", name="look_up")
    [problem] = api.post("/mcp-servers/shop/refresh")["problems"]
    assert problem.startswith("shop_look_up is read-only here")


def test_the_page_adds_a_server_lists_its_tools_and_removes_it(api, pages, shop):
    page = pages.submit("/new/tool/mcp", name="again", url=shop.url, secret_header="Authorization").text
    assert "Added again_look_up, again_orders_refund." in page
    assert api.refused("DELETE", "/mcp-servers/shop")[0] == 409
    assert api.refused("DELETE", "/tools/again_look_up")[0] == 409
    pages.submit("/tools/mcp/again/delete")
    assert len(api.items("/tools")) == 2


@pytest.mark.parametrize("shop", [{}, {"json_response": True, "stateless_http": True}], indirect=True)
def test_calls_reach_the_server_and_an_effect_happens_once(api, shop, model, run_task, carry_on):
    model.will(*[calling("shop_look_up", order=7), calling("shop_orders_refund", order=7), "Done."] * 2)
    run = carry_on(api.post(f"/runs/{run_task()['id']}/rerun"))
    assert (run["status"], shop.refunds) == ("succeeded", [7])
    assert [request.last for request in model.requests[1:3]] == ["Order 7 has shipped.", "Refunded."]
    [effect] = api.items(f"/runs/{run['id']}/effects")
    assert {headers.get("Idempotency-Key") for headers in shop.headers} == {None, effect["key"]}


def test_a_call_that_hangs_is_closed_when_the_runs_time_is_up(api, shop, model, run_task):
    hanging = []

    async def hang(scope, receive, send):
        hanging.append(True)
        while (await receive())["type"] != "http.disconnect":
            pass
        hanging.pop()

    api.patch("/agents/writer", budget_seconds=2)
    api.patch("/tools/shop_look_up", timeout_seconds=3600)
    shop.instead = hang
    model.will(calling("shop_look_up", order=7))
    assert "budget of 2 seconds" in run_task()["reason"]
    eventually(lambda: not hanging, 20)


def test_an_error_goes_to_the_model_and_the_credential_nowhere(shop, model, run_task, on_record):
    model.will(calling("shop_look_up", order=0))
    run = run_task()
    assert "No such order for [hidden]" in model.requests[1].last
    assert {headers["Authorization"] for headers in shop.headers} == {f"Bearer {SECRET}"}
    assert "s3cret" not in on_record(run)


@pytest.mark.parametrize(("status", "said"), [(401, "credential was refused"), (503, "HTTP 503")])
def test_a_server_that_refuses_errors_the_run_and_says_why(api, pages, shop, model, run_task, status, said):
    shop.instead = PlainTextResponse(f"Not for {SECRET}", status)
    model.will(calling("shop_orders_refund", order=7))
    run = run_task()
    assert (run["status"], said in run["reason"], "s3cret" in run["reason"]) == ("errored", True, False)
    assert said in api.refused("POST", "/mcp-servers/shop/refresh")[1]
    assert said in pages.submit("/tools/mcp/shop/edit", url=shop.url, secret_header="Authorization").text


@pytest.mark.parametrize("same_server", [True, False])
def test_a_redirect_is_not_followed(shop, model, run_task, same_server):
    with Server() as elsewhere:
        shop.instead = PlainTextResponse("", 307, {"Location": "/moved" if same_server else elsewhere.url})
        model.will(calling("shop_look_up", order=7))
        run = run_task()
    assert (run["status"], "redirect" in run["reason"].lower(), elsewhere.requests) == ("errored", True, [])


def test_a_long_reply_is_cut(shop, model, run_task):
    model.will(calling("shop_look_up", order=7, pad=100_000))
    run_task()
    assert (len(model.requests[1].last) < 66_000, "cut off" in model.requests[1].last) == (True, True)


@pytest.mark.parametrize("shop", [{}, {"json_response": True}], indirect=True)
def test_a_reply_too_large_to_read_leaves_the_outcome_unknown(shop, model, run_task, hold_of):
    model.will(calling("shop_orders_refund", order=7, pad=17_000_000))
    hold = hold_of(run_task())
    assert (hold["kind"], "16 MB" in hold["note"], shop.refunds) == ("unknown", True, [7])


def test_a_crash_after_acting_is_an_unknown_outcome(shop, model, run_task, hold_of):
    model.will(calling("shop_orders_refund", order=-1))
    assert (hold_of(run_task())["kind"], shop.refunds) == ("unknown", [-1])


@pytest.fixture
def told(api, shop, model, run_task):
    """What the model is told by a tool that this function serves."""

    def told(function, **options):
        shop.mcp.add_tool(function, name="serve", **options)
        api.patch("/agents/writer", tools=api.post("/mcp-servers/shop/refresh")["added"])
        model.will(calling("shop_serve"))
        assert run_task()["status"] == "succeeded"
        return model.requests[1].last

    return told


def text(words):
    return types.TextContent(type="text", text=words)


def embedded(uri, mime_type, **held):
    kind = types.TextResourceContents if "text" in held else types.BlobResourceContents
    return types.EmbeddedResource(type="resource", resource=kind(uri=uri, mime_type=mime_type, **held))


def test_every_kind_of_content_is_shown_or_named(told):
    noise = base64.b64encode(random.Random(1).randbytes(6000)).decode()
    link = {"uri": "https://shop.test/7", "name": "Order 7", "description": "Its page."}

    def serve() -> types.CallToolResult:
        content = [
            text("Found."),
            embedded("file:///note.txt", "text/plain", text="Leave it at the door."),
            embedded("file:///lines.csv", "text/csv", blob=base64.b64encode("Käse,2".encode()).decode()),
            embedded("file:///bill.pdf", "application/pdf", blob=noise),
            types.ResourceLink(type="resource_link", **link),
            types.AudioContent(type="audio", data=noise, mime_type="audio/wav"),
        ]
        data = {"id": 7, "scan": noise, "icon": f"data:font/woff;base64,{noise[:40]}"}
        return types.CallToolResult(content=content, structured_content=data)

    said = told(serve)
    assert said.splitlines()[:-1] == [
        "Found.",
        "[Resource: file:///note.txt, text/plain]",
        "Leave it at the door.",
        "[Resource: file:///lines.csv, text/csv]",
        "Käse,2",
        "[Resource: file:///bill.pdf]",
        "[application/pdf, 6,000 bytes, not kept]",
        "[Link: https://shop.test/7, Order 7, Its page.]",
        "[audio/wav, 6,000 bytes, not kept]",
    ]
    assert results.as_json(said) == {
        "id": 7,
        "scan": "[binary data, 6,000 bytes, not kept]",
        "icon": "[font/woff, 30 bytes, not kept]",
    }


def test_an_image_reaches_the_model_as_an_image(told, model):
    shot, scan = picture(size=(300, 300)), picture(1)

    def serve() -> types.CallToolResult:
        image = types.ImageContent(type="image", data=encoded(shot), mime_type="image/png")
        return types.CallToolResult(content=[image, embedded("file:///a.png", None, blob=encoded(scan))])

    told(serve)
    assert sent_in(model.requests[1]) == [shot, scan]


def test_the_sdks_structured_copy_of_a_value_is_not_shown_twice(told):
    def serve() -> list[dict[str, int]]:
        return [{"id": 7}]

    assert json.loads(told(serve)) == {"id": 7}


@pytest.mark.parametrize(
    ("texts", "structured", "said", "data"),
    [
        (["Done."], {"result": "Done."}, "Done.", "Done."),
        (['{"id":7}'], {"id": 7}, '{"id":7}', {"id": 7}),
        ([], {"result": []}, '{"result": []}', {"result": []}),
        (['{"a": 1}'], {"id": 7}, '{"a": 1}\nStructured content: {"id": 7}', {"a": 1, "id": 7}),
    ],
)
def test_structured_content_is_what_later_steps_read(texts, structured, said, data):
    answer = types.CallToolResult(content=list(map(text, texts)), structured_content=structured)
    assert (mcp_content.as_text(answer), results.as_json(said)) == (said, data)


@pytest.mark.parametrize("annotations", [READ_ONLY, None])
def test_an_error_is_told_to_the_model_whatever_its_words(told, annotations):
    words, calls = "The timeout must be under 60. Rate limit: 429 too many requests; service unavailable.", []

    def serve() -> str:
        calls.append(1)
        raise ToolError(words)

    assert (words in told(serve, annotations=annotations), calls) == (True, [1])


def test_a_read_only_tools_crash_is_told_to_the_model(told):
    assert told(lambda: 1 / 0, annotations=READ_ONLY) == "Error executing tool serve"
