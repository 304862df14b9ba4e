"""Completes the OpenAPI document with what the door adds to every route: roles, retries and refusals."""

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


@cache
def document() -> dict[str, Any]:
    described: dict[str, Any] = json.loads(json.dumps(api.get_openapi_schema(), cls=NinjaJSONEncoder))
    described["components"]["schemas"]["Refusal"] = _REFUSAL
    for operation in (each for methods in described["paths"].values() for each in methods.values()):
        operation["summary"] = operation["summary"].capitalize()
        if any(parameter["name"] == "If-None-Match" for parameter in operation["parameters"]):
            operation["responses"]["304"] = {"description": "Nothing has changed since that `ETag`."}
        operation["responses"] |= {"4XX": _REFUSED, "503": _REFUSED | {"description": _UNAVAILABLE}}
    return described
