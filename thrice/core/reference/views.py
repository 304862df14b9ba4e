"""These need no sign-in: they describe the program, and hold nothing of the workspace."""

from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.views.decorators.http import require_safe
from ninja import NinjaAPI, Swagger

from thrice.core.api import api
from thrice.core.middleware import POLICY
from thrice.core.reference.document import document


class _Docs(Swagger):
    # Ninja's own template has no viewport for phones, and no place for a stylesheet.
    template = "thrice/reference/docs.html"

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
