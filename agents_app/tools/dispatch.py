"""One try of a tool of any kind."""

from typing import Any

from agents_app.models import Tool
from agents_app.tools import http, mail
from agents_app.tools.results import Result


def send(tool: Tool, arguments: dict[str, Any], key: str = "", *, repeated: bool = False) -> Result:
    """Raises `Fault` if no answer came. `repeated` says that an earlier try may have arrived."""
    if tool.kind == Tool.Kind.MCP:
        # The SDK takes most of a second to import, which only its users should pay.
        from agents_app.tools import mcp_client

        return mcp_client.call(tool, arguments, key, repeated)
    senders = {Tool.Kind.HTTP: http.call, Tool.Kind.SLACK: http.post_to_slack, Tool.Kind.EMAIL: mail.send}
    return senders[Tool.Kind(tool.kind)](tool, arguments, key, repeated)
