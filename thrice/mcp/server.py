"""The MCP server. It checks each call's rights and arguments, and turns refusals into tool errors."""

import inspect
import logging
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import replace
from functools import cache, wraps
from importlib.metadata import version
from typing import Any

import httpx
from asgiref.sync import async_to_sync, sync_to_async
from django.conf import settings
from django.db import OperationalError, close_old_connections, connection
from django.http import HttpRequest, HttpResponse
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import ToolAnnotations

from thrice.core import addresses, erasures
from thrice.core.errors import Refusal
from thrice.core.roles import Actor, Right, Role
from thrice.core.text import shorten, storable_json
from thrice.mcp.tools import TOOLS, caller, lender

logger = logging.getLogger(__name__)
INSTRUCTIONS = (
    "Thrice holds this team's rules for its agents. Call get_rules before you start a task, check_draft "
    "before you answer or act, and report_run when you finish. If someone corrects you, call "
    "propose_correction."
)
_PARAMETERS = {tool.__name__: set(inspect.signature(tool).parameters) for tool in TOOLS}


class _Server(MCPServer):
    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        # The SDK would drop an unknown argument in silence.
        if name in _PARAMETERS and (unknown := arguments.keys() - _PARAMETERS[name]):
            raise ToolError(f"{name} takes no {shorten(', '.join(sorted(unknown)), 200)}.")
        try:
            arguments = storable_json(arguments)
        except Refusal as refusal:
            raise ToolError(str(refusal)) from refusal
        return await super().call_tool(name, arguments, context)


@cache
def server() -> MCPServer:
    # No subscriptions: nothing here changes, and an open stream would hold one of the web server's threads.
    built = _Server(
        "thrice", instructions=INSTRUCTIONS, version=version("thrice"), log_level=None, subscriptions=False
    )
    for tool, right in TOOLS.items():
        hints = ToolAnnotations(
            read_only_hint=right == Right.READ_RULES, destructive_hint=False, open_world_hint=False
        )
        built.add_tool(_guarded(tool, right), description=inspect.getdoc(tool), annotations=hints)
    return built


def _guarded(tool: Callable[..., Any], right: Right) -> Callable[..., Any]:
    def call(**arguments: Any) -> Any:
        actor = caller.get()
        # A model is calling, whoever lent it the token, so nothing that it writes counts as a person's.
        before, lent = caller.set(replace(actor, role=Role.AGENT)), lender.set(actor)
        try:
            actor.require(right)
            return erasures.afresh(lambda: tool(**arguments))
        except Refusal as refusal:
            raise ToolError(str(refusal)) from refusal
        except OperationalError as error:
            raise ToolError("The database is unavailable. Call the tool again.") from error
        except Exception:
            logger.exception("The MCP tool %s failed", tool.__name__)
            raise
        finally:
            caller.reset(before)
            lender.reset(lent)
            # Django does this at the end of a request, but on stdio there are no requests.
            if not connection.in_atomic_block:
                close_old_connections()

    @wraps(tool)
    async def on_a_thread(**arguments: Any) -> Any:
        # Over HTTP this is the request's own thread, with its database connection.
        return await sync_to_async(call)(**arguments)

    return on_a_thread


def answer(request: HttpRequest, actor: Actor, body: bytes) -> HttpResponse:
    """Serves one request from the SDK's stateless streamable-HTTP app."""
    # Django has checked the host name.
    own = TransportSecuritySettings(
        validate_host=False, allowed_origins=[addresses.absolute(request, "/").rstrip("/")]
    )
    app = server().streamable_http_app(
        json_response=True,
        stateless_http=True,
        transport_security=own,
        max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
    )
    headers = [
        (name.encode("latin-1"), value.encode("latin-1"))
        for name, value in request.headers.items()
        if name.lower() in ("accept", "content-type", "origin") or name.lower().startswith("mcp-")
    ]

    async def exchange() -> httpx.Response:
        caller.set(actor)
        async with app.router.lifespan_context(app):
            sent = httpx.Request("POST", "http://thrice/mcp", headers=headers, content=body)
            reply = await httpx.ASGITransport(app).handle_async_request(sent)
            await reply.aread()
            return reply

    # In a copy, so that the caller does not stay set on this thread.
    reply = copy_context().run(async_to_sync(exchange))
    return HttpResponse(reply.content, reply.headers.get("Content-Type", "text/plain"), reply.status_code)
