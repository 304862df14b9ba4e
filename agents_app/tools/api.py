from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Schema

from agents_app.models import McpServer, Tool
from agents_app.tools import services
from thrice.core.api import Body, Count, Limit, Listing, Router, listing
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


class ToolChange(EndpointChange):
    description: str | None = None
    parameters: dict[str, Any] | None = None
    timeout_seconds: Count | None = None
    sender: str | None = None
    recipients: str | None = None
    mutating: bool | None = None
    honours_keys: bool | None = None
    key_fields: list[str] | None = None
    needs_approval: bool | None = None
    approval_hours: Count | None = None
    verify_with: str | None = None
    verify_contains: str | None = None
    daily_cap: Count | None = None
    time_zone: str | None = None
    target_field: str | None = None
    targets: list[str] | None = None
    cooldown_hours: float | None = None
    rank_by: str | None = None
    topic_field: str | None = None
    duplicate_hours: float | None = None
    duplicates_by_target: bool | None = None


class ToolIn(ToolChange):
    name: str
    kind: Literal["http", "slack", "email"] | None = None


class EndpointOut(Schema):
    id: int
    name: str
    url: str
    secret_env: str
    secret_header: str


class ToolOut(EndpointOut):
    kind: str
    description: str
    parameters: dict[str, Any]
    timeout_seconds: int
    sender: str
    recipients: str
    mutating: bool
    honours_keys: bool
    key_fields: list[str] | None
    needs_approval: bool
    approval_hours: int
    verify_with: str | None
    verify_contains: str
    daily_cap: int | None
    time_zone: str
    target_field: str
    targets: list[str]
    cooldown_hours: float | None
    rank_by: str
    topic_field: str
    duplicate_hours: float | None
    duplicates_by_target: bool

    @staticmethod
    def resolve_verify_with(tool: Tool) -> str | None:
        return tool.verify_with.name if tool.verify_with else None


class RefreshedOut(Schema):
    added: list[str]
    removed: list[str]
    problems: list[str]


class Removed(Schema):
    name: str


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
