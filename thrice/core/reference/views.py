"""These need no sign-in: they describe the program, and hold nothing of the workspace."""

from typing import Any, cast

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from thrice.core import addresses
from thrice.core.pages import Request
from thrice.core.reference import reading
from thrice.core.reference.document import document


@require_safe
def openapi(request: HttpRequest) -> HttpResponse:
    return JsonResponse(document())


@require_safe
def routes(request: HttpRequest) -> HttpResponse:
    found = [route for route in reading.routes(document()) if route.matches(request.GET.get("q", ""))]
    return _show(request, "thrice/reference/routes.html", routes=found)


@require_safe
def route(request: HttpRequest, name: str) -> HttpResponse:
    found = next((route for route in reading.routes(document()) if route.id == name), None)
    if found is None:
        raise Http404
    curl = found.curl(addresses.absolute(request, "/").rstrip("/"))
    return _show(request, "thrice/reference/route.html", route=found, curl=curl)


def _show(request: HttpRequest, template: str, **context: Any) -> HttpResponse:
    if request.user.is_authenticated:
        # It brings the sidebar.
        cast(Request, request).actor = request.user.actor
    return render(request, template, context)
