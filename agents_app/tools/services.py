"""Adding, changing and removing tools and MCP servers."""

import re
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from agents_app.models import McpServer, Tool
from agents_app.tools.limits import slots
from agents_app.tools.results import Fault
from agents_app.tools.selectors import users_of
from runs_app.outcomes.readings import metric_name
from thrice.core import audit, clock
from thrice.core.errors import Conflict, Invalid, Refusal
from thrice.core.roles import Actor
from thrice.core.text import fingerprint


def _texts(**described: str) -> dict[str, Any]:
    properties = {
        name: {"type": "string", "minLength": 1, "description": text} for name, text in described.items()
    }
    return {
        "type": "object",
        "properties": properties,
        "required": list(described),
        "additionalProperties": False,
    }


PRESETS: dict[str, dict[str, Any]] = {
    Tool.Kind.SLACK: {
        "name": "post_to_slack",
        "description": "Post a message to the team's channel.",
        "parameters": _texts(text="The message."),
        "secret_env": "THRICE_KEY_SLACK_WEBHOOK",
    },
    Tool.Kind.EMAIL: {
        "name": "send_email",
        "description": "Send a plain-text email to one person.",
        "parameters": _texts(to="The recipient's address.", subject="The subject line.", body="The text."),
        "secret_env": "THRICE_KEY_SMTP_URL",
        "needs_approval": True,
    },
}


@dataclass
class Refreshed:
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        changes = [
            f"{verb} {', '.join(names)}."
            for verb, names in (("Added", self.added), ("Removed", self.removed))
            if names
        ]
        return " ".join([*changes, *self.problems]) or "It offers the same tools as before."


def new_tool(kind: str) -> Tool:
    return Tool(kind=kind, **PRESETS.get(kind, {}))


@transaction.atomic
def save_tool(actor: Actor, tool: Tool, **values: Any) -> Tool:
    """`verify_with` is given by name."""
    if tool.kind != Tool.Kind.HTTP and (fixed := sorted({"parameters", "url"} & values.keys())):
        raise Invalid(f"This is fixed for a tool of the kind {tool.kind}.", fixed[0])
    if "verify_with" in values:
        name = values["verify_with"]
        values["verify_with"] = Tool.objects.filter(name=name).first() if name else None
        if name and values["verify_with"] in (None, tool):
            raise Invalid(f"There is no other tool named {name!r}.", "verify_with")
    if values.get("rank_by"):
        values["rank_by"] = metric_name(values["rank_by"], "rank_by")
    labelled_by = (tool.target_field, tool.topic_field)
    audit.save(actor, tool, values)
    if labelled_by != (tool.target_field, tool.topic_field):
        slots.relabel(tool)
    return tool


@transaction.atomic
def delete_tool(actor: Actor, tool: Tool) -> None:
    if tool.server:
        raise Conflict(
            f"{tool} comes from the MCP server {tool.server}. Leave it unticked, or remove the server."
        )
    _refuse_if_used(Tool.objects.filter(pk=tool.pk))
    audit.record(actor, "tool.deleted", f"tool:{tool}")
    tool.delete()


@transaction.atomic
def delete_server(actor: Actor, server: McpServer) -> None:
    _refuse_if_used(server.tools.all())
    audit.record(actor, "mcpserver.deleted", f"mcpserver:{server}")
    server.tools.update(verify_with=None)
    server.delete()


def save_server(actor: Actor, server: McpServer, **values: Any) -> McpServer:
    return audit.save(actor, server, values)


def refresh_server(actor: Actor, server: McpServer) -> Refreshed:
    """Asks the server for its tools. What an admin has decided about a tool stays as it is."""
    from agents_app.tools import mcp_client

    try:
        listed = {tool.name: tool for tool in mcp_client.list_tools(server)}
    except Fault as fault:
        raise Conflict(f"{server} did not list its tools. {fault}") from None
    refreshed = Refreshed()
    with transaction.atomic():
        known = {
            tool.remote_name: tool
            for tool in McpServer.objects.select_for_update().get(pk=server.pk).tools.all()
        }
        for name, offered in listed.items():
            # A tool that does not say it is read-only is taken to mutate.
            tool = known.get(name) or Tool(
                kind=Tool.Kind.MCP, server=server, remote_name=name, mutating=not offered.read_only
            )
            values = {
                "name": tool.name or _local_name(server, name),
                "description": offered.description,
                "parameters": offered.parameters,
            }
            try:
                audit.save(actor, tool, values)
            except Refusal as refusal:
                refreshed.problems.append(f"{name} was skipped: {refusal}")
            else:
                refreshed.added += [] if name in known else [tool.name]
            if not (tool.mutating or offered.read_only):
                refreshed.problems.append(f"{tool} is read-only here, but the server does not mark it so.")
        for gone in (tool for name, tool in known.items() if name not in listed):
            if users := users_of(Tool.objects.filter(pk=gone.pk)):
                refreshed.problems.append(f"The server no longer offers {gone}, which {users} still use.")
            else:
                audit.record(actor, "tool.deleted", f"tool:{gone}")
                refreshed.removed.append(gone.name)
                gone.delete()
        McpServer.objects.filter(pk=server.pk).update(listed_at=clock.now())
    return refreshed


def _local_name(server: McpServer, remote: str) -> str:
    """A name that providers accept, and that no other tool has."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}_{remote}")
    fits = len(name) <= 64 and not Tool.objects.filter(name=name).exists()
    return name if fits else f"{name[:57]}_{fingerprint(remote)[:6]}"


def _refuse_if_used(tools: QuerySet[Tool]) -> None:
    if users := users_of(tools):
        raise Conflict(f"It is still used by {users}.")
