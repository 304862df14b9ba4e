"""What holds for every request: the browser's security policy, who may send how much, and 405 in JSON."""

from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.middleware import common
from django.utils.datastructures import MultiValueDict
from django.utils.deprecation import MiddlewareMixin

from thrice.core import bodies, pages

# No inline code and nothing remote: text that slipped past escaping could neither run nor phone home.
POLICY = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

Handler = Callable[[HttpRequest], HttpResponse]


def browser_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.setdefault("Content-Security-Policy", POLICY)
        # Going back must fetch a page again, or its forms would carry keys that are already used.
        response.setdefault("Cache-Control", "no-store")
        return response

    return middleware


class CommonMiddleware(common.CommonMiddleware):
    """Lets probes and scrapers use any host name, since they address one container. No link is made of it."""

    def process_request(self, request: HttpRequest) -> Any:
        return None if request.path in ("/healthz", "/metrics") else super().process_request(request)


def form_sizes(get_response: Handler) -> Handler:
    """Refuses a form whose files are too large. Django limits the size of every other body itself."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.content_type == "multipart/form-data" and bodies.declared_too_large(request):
            raise RequestDataTooBig
        return get_response(request)

    return middleware


class LargeForms(MiddlewareMixin):
    """Checks the sender of a large form before the CSRF check reads it, and so spools its files."""

    def process_view(self, request: HttpRequest, view: Any, *_: Any) -> HttpResponse | None:
        # A view that takes a token is exempt from that check, and checks the token before it reads.
        if bodies.declared_size(request) <= bodies.MOST_UNCHECKED or getattr(view, "csrf_exempt", False):
            return None
        return pages.refuse_large_body(request, getattr(view, "right", None))


def allow_fields(most: int) -> Callable[[pages.GuardedView], pages.GuardedView]:
    """For a page whose form can have more fields than Django's limit, such as a tick for each row."""

    def decorate(view: pages.GuardedView) -> pages.GuardedView:
        view.most_fields = most  # type: ignore[attr-defined]
        return view

    return decorate


class LongForms(MiddlewareMixin):
    """Reads the form of a page that has `allow_fields`, before the CSRF check would refuse it."""

    def process_view(self, request: Any, view: Any, *_: Any) -> None:
        if hasattr(view, "most_fields") and request.content_type == "application/x-www-form-urlencoded":
            try:
                body = request.body.decode(errors="replace")
                fields = parse_qsl(body, keep_blank_values=True, max_num_fields=view.most_fields)
            except ValueError:
                raise TooManyFieldsSent from None
            request.POST, request._files = QueryDict(mutable=True), MultiValueDict()
            for name, value in fields:
                request.POST.appendlist(name, value)


def api_methods(get_response: Handler) -> Handler:
    """Ninja refuses a wrong method before any route is reached, and not in JSON."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.status_code != 405 or not request.path.startswith("/api/"):
            return response
        detail = f"This address takes {response['Allow']}, not {request.method}."
        return JsonResponse({"detail": detail}, status=405, headers={"Allow": response["Allow"]})

    return middleware
