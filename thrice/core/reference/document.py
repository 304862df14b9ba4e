"""Completes the OpenAPI document with what every route shares: its roles and its refusals."""

import json
from functools import cache
from typing import Any

from ninja.responses import NinjaJSONEncoder

from thrice.core.api import api

_REFUSAL = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
_REFUSED = {
    "description": "Refused. `detail` names the cause.",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}},
}
_UNAVAILABLE = "The database is unavailable. Send the request again."
_INTRODUCTION = (
    "Send `Authorization: Bearer TOKEN`. An admin creates tokens under Settings. To try a route here, give "
    "one to **Authorize**. Lists are `{items, next}`, and errors are `{detail}`.\n\n"
    "An agent that runs elsewhere fetches its context (`GET /agents/{slug}/context`), checks its draft "
    "(`POST /agents/{slug}/check`) and reports its run (`POST /runs/report`). It can also use MCP "
    "(`POST /mcp`, or `thrice mcp` on stdio), or send OpenTelemetry traces (`POST /v1/traces`)."
)


@cache
def document() -> dict[str, Any]:
    described: dict[str, Any] = json.loads(json.dumps(api.get_openapi_schema(), cls=NinjaJSONEncoder))
    described["info"]["description"] = _INTRODUCTION
    described["components"]["schemas"]["Refusal"] = _REFUSAL
    for operation in (each for methods in described["paths"].values() for each in methods.values()):
        operation["summary"] = operation["summary"].capitalize()
        roles = f"**Roles:** {', '.join(operation['x-roles'])}"
        operation["description"] = f"{operation.get('description', '')}\n\n{roles}".lstrip()
        if any(parameter["name"] == "If-None-Match" for parameter in operation["parameters"]):
            operation["responses"]["304"] = {"description": "Nothing has changed since that `ETag`."}
        operation["responses"] |= {"4XX": _REFUSED, "503": _REFUSED | {"description": _UNAVAILABLE}}
    return described
