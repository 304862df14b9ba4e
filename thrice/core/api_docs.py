"""The OpenAPI document and its page. Neither needs a sign-in, since they hold nothing of the workspace."""

import json
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.views.decorators.http import require_safe
from ninja import NinjaAPI, Swagger
from ninja.responses import NinjaJSONEncoder

from thrice.core.api import api
from thrice.core.middleware import POLICY

_REFUSAL = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
_REFUSED = {
    "description": "Refused. `detail` names the cause.",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}},
}
_UNAVAILABLE = "The database is unavailable. Send the request again."
_INTRODUCTION = (
    "Send `Authorization: Bearer TOKEN`. An admin creates tokens under Settings → People. "
    "To try a route here, give one to **Authorize**. "
    "Lists are `{items, next}`, and errors are `{detail}`.\n\n"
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


class _Docs(Swagger):
    # Ninja's own template has no viewport for phones, and no place for a stylesheet.
    template = "thrice/api_docs.html"

    def get_openapi_url(self, api: NinjaAPI, path_params: dict[str, Any]) -> str:
        return reverse("openapi")


@require_safe
def openapi(request: HttpRequest) -> HttpResponse:
    return JsonResponse(document())


@require_safe
def docs(request: HttpRequest) -> HttpResponse:
    settings = {"filter": True, "docExpansion": "none", "tagsSorter": "alpha", "defaultModelsExpandDepth": -1}
    response = _Docs(settings).render_page(request, api)
    # Swagger UI's stylesheet holds its icons as data: addresses, which fetch nothing.
    response["Content-Security-Policy"] = f"{POLICY}; img-src 'self' data:"
    return response
