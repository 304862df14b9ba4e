"""MCP servers, through the official SDK over streamable HTTP. Each call has a connection of its own."""

import asyncio
import json
import logging
import re
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import httpx2
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client

from agents_app.models import McpServer, Tool
from agents_app.tools import mcp_content
from agents_app.tools.http import credentials
from agents_app.tools.results import MOST_BYTES_READ, Fault, Result
from runs_app.images.extraction import Extractor
from thrice.core import outbound
from thrice.core.text import shorten, storable

T = TypeVar("T")
_MOST_PAGES = 50
_LIST_SECONDS = 30
_LOCKED = (401, 403, 407)
# All that a server built on the SDK says of an exception that its tool did not expect.
_CRASHED = re.compile(r"Error executing tool \S+")
_CALLERS_ERRORS = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)

# The SDK logs what servers send, which may echo a credential. Its failures are reported, masked, as faults.
logging.getLogger("mcp").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Listed:
    name: str
    description: str
    parameters: dict[str, Any]
    read_only: bool


def list_tools(server: McpServer) -> list[Listed]:
    async def listing(client: Client) -> list[types.Tool]:
        tools, cursor = [], None
        for _ in range(_MOST_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                return tools
        raise ValueError(f"its list of tools goes on past {_MOST_PAGES} pages")

    secrets = credentials(server)[1]
    return [
        Listed(
            tool.name,
            outbound.hide(tool.description or "", secrets),
            json.loads(outbound.hide(json.dumps(tool.input_schema), secrets)),
            bool(tool.annotations and tool.annotations.read_only_hint),
        )
        for tool in _session(server, {}, _LIST_SECONDS, listing)
    ]


def call(tool: Tool, arguments: dict[str, Any], key: str, repeated: bool) -> Result:
    meta: Any = {"idempotencyKey": key} if key else None

    async def calling(client: Client) -> Result:
        try:
            answer = await client.call_tool(tool.remote_name, arguments, meta=meta)
        except MCPError as error:
            if error.code not in _CALLERS_ERRORS:
                raise
            return Result(f"Error: {error.message}", is_error=True)
        return Result(mcp_content.as_text(answer), is_error=answer.is_error)

    assert tool.server
    result = _session(tool.server, {"Idempotency-Key": key} if key else {}, tool.timeout_seconds, calling)
    # A short secret could turn up in base64 by chance, so the images go first.
    text = (extractor := Extractor()).text(storable(result.text))
    result = Result.of(outbound.hide(text, credentials(tool.server)[1]), extractor, is_error=result.is_error)
    crashed = result.is_error and bool(_CRASHED.fullmatch(result.text))
    # A crash is no refusal, and may come after the tool has acted.
    if crashed and tool.mutating:
        raise Fault(shorten(result.text, 400), maybe_applied=True)
    return replace(result, outside=crashed)


def _session(
    server: McpServer, headers: dict[str, str], seconds: float, use: Callable[[Client], Awaitable[T]]
) -> T:
    secret_headers, secrets = credentials(server)
    connected = False
    answers: list[T] = []
    statuses: list[int] = []

    async def watch(response: httpx2.Response) -> None:
        response.stream = _Capped(response.stream)
        if response.request.method == "POST":
            statuses.append(response.status_code)

    async def session() -> None:
        nonlocal connected
        async with (
            httpx2.AsyncClient(
                headers={**headers, **secret_headers, "Accept-Encoding": "identity"},
                timeout=seconds,
                max_redirects=0,
                event_hooks={"response": [watch]},
            ) as http,
            Client(
                streamable_http_client(server.url, http_client=http, max_sse_event_size=MOST_BYTES_READ),
                validate_tool_results=False,
            ) as client,
        ):
            connected = True
            answers.append(await use(client))

    outbound.release_database()
    try:
        _complete(session, seconds)
    except Exception as error:
        # An answer counts even if closing the session failed.
        if not answers:
            status = statuses[-1] if statuses else 200
            reason = shorten(outbound.hide(_reason(error, status, seconds), secrets), 400)
            lasting = status in _LOCKED or 300 <= status < 400
            raise Fault(reason, maybe_applied=connected, passing=not lasting) from None
    return answers[0]


def _complete(work: Callable[[], Coroutine[Any, Any, None]], seconds: float) -> None:
    over = threading.Event()

    async def until_over() -> None:
        task = asyncio.create_task(work())
        while not (await asyncio.wait([task], timeout=0.1))[0]:
            # Again and again, since closing a session makes requests that can hang too.
            if over.is_set():
                task.cancel()
        task.result()

    try:
        outbound.wait_for(lambda: asyncio.run(until_over()), seconds)
    finally:
        over.set()


class _Capped(httpx2.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        read = 0
        async for chunk in self._stream:
            if (read := read + len(chunk)) > MOST_BYTES_READ:
                raise httpx2.ReadError("the reply is larger than 16 MB")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _reason(error: BaseException, status: int, seconds: float) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError | httpx2.TimeoutException):
        return f"No answer within {seconds:g} seconds."
    if status in _LOCKED:
        return f"The credential was refused: HTTP {status}."
    if 300 <= status < 400:
        return f"The server answered with a redirect (HTTP {status}), which is not followed."
    with_status = f" with HTTP {status}" if status >= 400 else ""
    return f"The MCP server failed{with_status}: {str(error) or type(error).__name__}"
