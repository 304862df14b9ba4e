from datetime import datetime
from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from agents_app.models import McpServer, Tool
from agents_app.tools import services
from agents_app.tools.limits import selectors as limits
from thrice.core import paging
from thrice.core.api import Body, Limit, Listing, ModelBody, ModelOut, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class EndpointChange(Body):
    url: str | None = None
    secret_env: str | None = None
    secret_header: str | None = None


class ServerIn(EndpointChange):
    name: str
    url: str


class ToolChange(ModelBody, model=Tool, exclude=["name", "kind", "remote_name", "created_at"]):
    key_fields: list[str] | None = None
    verify_with: str | None = None
    targets: list[str] | None = None


class ToolIn(ToolChange):
    name: str
    kind: Literal["http", "slack", "email"] | None = None


class EndpointOut(Schema):
    id: int
    name: str
    url: str
    secret_env: str
    secret_header: str


class ToolOut(ModelOut, model=Tool, exclude=["remote_name", "created_at"]):
    key_fields: list[str] | None
    verify_with: str | None
    targets: list[str]

    @staticmethod
    def resolve_verify_with(tool: Tool) -> str | None:
        return tool.verify_with.name if tool.verify_with else None


class RefreshedOut(Schema):
    added: list[str]
    removed: list[str]
    problems: list[str]


class Removed(Schema):
    name: str


class ActionOut(Schema):
    id: int
    tool: str
    agent: str
    run_id: int
    status: str = Field(alias="state")
    target: str
    topic: str
    arguments: dict[str, Any]
    detail: str
    limit: str
    free_at: datetime | None
    at: datetime


class CountersOut(Schema):
    tool: str = Field(alias="tool.name")
    daily_cap: int | None = Field(alias="tool.daily_cap")
    used: int
    left: int | None
    failed: int
    refused: int
    resets_at: datetime


class TargetOut(Schema):
    name: str
    last_used: datetime | None
    free_at: datetime | None
    median: float | None
    outcomes: int


class TargetsOut(Schema):
    metric: str | None
    items: list[TargetOut]
    next: str | None


@router.route("GET", "/tools", Right.READ, Listing[ToolOut])
def list_tools(request: Request, limit: Limit = 50) -> Any:
    return listing(request, Tool.objects.select_related("verify_with"), limit)


@router.route("POST", "/tools", Right.ADMINISTER, ToolOut, status=201)
def create_tool(request: Request, body: ToolIn) -> Tool:
    values = body.stated()
    return services.save_tool(request.actor, services.new_tool(values.pop("kind", Tool.Kind.HTTP)), **values)


@router.route("GET", "/tools/{name}", Right.READ, ToolOut)
def get_tool(request: Request, name: str) -> Tool:
    return get_object_or_404(Tool, name=name)


@router.route("PATCH", "/tools/{name}", Right.ADMINISTER, ToolOut)
def change_tool(request: Request, name: str, body: ToolChange) -> Tool:
    return services.save_tool(request.actor, get_object_or_404(Tool, name=name), **body.changes(Tool))


@router.route("DELETE", "/tools/{name}", Right.ADMINISTER, Removed)
def delete_tool(request: Request, name: str) -> Any:
    services.delete_tool(request.actor, get_object_or_404(Tool, name=name))
    return {"name": name}


@router.route("GET", "/mcp-servers", Right.READ, Listing[EndpointOut])
def list_mcp_servers(request: Request, limit: Limit = 50) -> Any:
    return listing(request, McpServer.objects.all(), limit)


@router.route("POST", "/mcp-servers", Right.ADMINISTER, EndpointOut, status=201)
def create_mcp_server(request: Request, body: ServerIn) -> McpServer:
    """Saves the address. Refresh the server to fetch its tools."""
    return services.save_server(request.actor, McpServer(), **body.stated())


@router.route("PATCH", "/mcp-servers/{name}", Right.ADMINISTER, EndpointOut)
def change_mcp_server(request: Request, name: str, body: EndpointChange) -> McpServer:
    return services.save_server(
        request.actor, get_object_or_404(McpServer, name=name), **body.changes(McpServer)
    )


@router.route("POST", "/mcp-servers/{name}/refresh", Right.ADMINISTER, RefreshedOut, keyed=False)
def refresh_mcp_server(request: Request, name: str) -> Any:
    return services.refresh_server(request.actor, get_object_or_404(McpServer, name=name))


@router.route("DELETE", "/mcp-servers/{name}", Right.ADMINISTER, Removed)
def delete_mcp_server(request: Request, name: str) -> Any:
    services.delete_server(request.actor, get_object_or_404(McpServer, name=name))
    return {"name": name}


@router.route("GET", "/actions", Right.READ, Listing[ActionOut])
def list_actions(
    request: Request,
    tool: str = "",
    agent: str = "",
    status: str = "",
    target: str = "",
    q: str = "",
    limit: Limit = 50,
) -> Any:
    return listing(request, limits.find(tool, agent, status, target, q), limit)


@router.route("GET", "/actions/today", Right.READ, Listing[CountersOut])
def list_counters(request: Request, limit: Limit = 50) -> Any:
    """For each mutating tool, over its own day."""
    found = listing(request, limits.mutating_tools(), limit, paging.in_order)
    return found | {"items": [limits.counters(tool) for tool in found["items"]]}


@router.route("GET", "/tools/{name}/targets", Right.READ, TargetsOut)
def list_targets(request: Request, name: str, limit: Limit = 50) -> Any:
    """Those that are not resting come first, best performers first."""
    metric, found = limits.ranked(get_object_or_404(Tool, name=name))
    return listing(request, found, limit, paging.in_order) | {"metric": metric and metric.name}
