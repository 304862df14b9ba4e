"""The decorators that every page has (sign-in, role, one-time form keys, refusals), and the error pages."""

import re
import sys
from collections.abc import Callable, Iterable
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, cast
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import is_valid_path
from django_htmx.middleware import HtmxDetails

from thrice.core import addresses, bodies, confirmations, faults, idempotency
from thrice.core.accounts import proxy
from thrice.core.errors import Forbidden, Refusal, Unauthenticated
from thrice.core.models import Person
from thrice.core.roles import Actor, Right

P = ParamSpec("P")
FORM_KEY = "form_key"
# A form that is sent again from a page of confirmation says which page it was first sent from.
CAME_FROM = "came_from"
_NOT_CONTENT = (FORM_KEY, "csrfmiddlewaretoken")
# Lists the keys of the forms that were saved last, so that the page's script can let go of their drafts.
_SAVED_COOKIE = "thrice_saved"
_SAVED_KEY = re.compile(r"\b[0-9a-f]{32}\b")


class Request(HttpRequest):
    """A request that a page's or a route's decorator has let in."""

    actor: Actor
    user: Person
    htmx: HtmxDetails
    # The parsed body, for a route of the API.
    json: Any


View = Callable[Concatenate[Request, P], HttpResponseBase]
GuardedView = Callable[..., HttpResponseBase]


def page(right: Right) -> Callable[[View[P]], GuardedView]:
    """A page that only reads."""
    return _guard(right, ["GET", "HEAD"], keyed=False)


def form_page(right: Right, *, keyed: bool = True) -> Callable[[View[P]], GuardedView]:
    """A page that shows a form and takes it back. A saved form must answer with a redirect."""
    return _guard(right, ["GET", "HEAD", "POST"], keyed=keyed)


def action(right: Right, *, keyed: bool = True) -> Callable[[View[P]], GuardedView]:
    """The target of a button. A refusal is shown on the page that the button was on.

    A keyed view runs in one transaction: pass `keyed=False` if it saves nothing or calls the network.
    """
    return _guard(right, ["POST"], keyed=keyed)


def _guard(right: Right, methods: list[str], *, keyed: bool) -> Callable[[View[P]], GuardedView]:
    def decorate(view: View[P]) -> GuardedView:
        @wraps(view)
        def guarded(incoming: HttpRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponseBase:
            request = cast(Request, incoming)
            try:
                proxy.follow(request)
            except Unauthenticated as refusal:
                return _error(request, 403, "You cannot sign in", refusal.message)
            if not incoming.user.is_authenticated:
                return _to_sign_in(request)
            request.actor = request.user.actor
            try:
                request.actor.require(right)
                if request.method not in methods:
                    return HttpResponseNotAllowed(methods)
                if request.method != "POST":
                    return view(request, *args, **kwargs)
                write = partial(view, request, *args, **kwargs)
                return _acknowledge(request, once(request, write) if keyed else write())
            except Refusal as refusal:
                return _refuse(request, refusal)

        guarded.right = right  # type: ignore[attr-defined]
        guarded.methods = methods  # type: ignore[attr-defined]
        return guarded

    return decorate


def refuse_large_body(incoming: HttpRequest, right: Right | None) -> HttpResponse | None:
    """Answers without reading the body, unless its sender has the page's right. A public page has none."""
    request = cast(Request, incoming)
    if right is None:
        return _error(request, 413, "Too large", "This address takes no more than a small form.")
    if (actor := proxy.actor_of(request)) is None:
        return _to_sign_in(request)
    request.actor = actor
    try:
        actor.require(right)
        bodies.admit(request)
    except Refusal as refusal:
        return _refusal_page(request, refusal)
    return None


def _to_sign_in(request: Request) -> HttpResponse:
    """A preview or a refresh leaves its page as it is, since someone may be typing there."""
    wanted = request.get_full_path() if request.method == "GET" and not request.htmx else came_from(request)
    # A refused form is shown at the address that it was sent to, which may take nothing but a POST.
    found = is_valid_path(urlsplit(wanted).path)
    response = redirect_to_login(
        wanted if not found or "GET" in getattr(found.func, "methods", ["GET"]) else "/"
    )
    return HttpResponse(status=204, headers={"Thrice-Sign-In": response.url}) if request.htmx else response


def _acknowledge(request: Request, response: HttpResponseBase) -> HttpResponseBase:
    key = request.POST.get(FORM_KEY, "")
    if response.has_header("Location") and _SAVED_KEY.fullmatch(key):
        keys = [key, *_SAVED_KEY.findall(request.COOKIES.get(_SAVED_COOKIE, ""))[:7]]
        response.set_cookie(_SAVED_COOKIE, ".".join(keys), samesite="Lax", secure=settings.CSRF_COOKIE_SECURE)
    return response


def once(request: Request, write: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    """Runs a form's write once, however often its key is sent."""
    key = request.POST.get(FORM_KEY)
    if not key:
        return write()
    files = [(file.name, file.size) for name in request.FILES for file in request.FILES.getlist(name)]
    content = [request.path, _typed(request), files]
    vars(request)[CAME_FROM] = request.POST.get(CAME_FROM)
    asking = partial(confirmations.asking, request, write)
    response = idempotency.once(request.actor, key, content, asking, lambda sent: sent.get("Location"))
    if response.has_header(idempotency.REPLAYED):
        messages.info(request, "That was sent twice and saved once.")
    return response


def came_from(request: HttpRequest) -> str:
    return addresses.own_or_home(request, vars(request).get(CAME_FROM) or request.headers.get("Referer", ""))


def onward(request: HttpRequest) -> str:
    """Where a form says to go next, if that is on this site."""
    wanted = request.POST.get("next", "")
    return addresses.own_or_home(request, wanted) if wanted else came_from(request)


def whole_number(request: HttpRequest, name: str) -> int:
    """A number from the query string; anything else counts as 0."""
    given = request.GET.get(name, "")
    return int(given) if given.isdecimal() and len(given) < 10 else 0


def done(request: HttpRequest, message: str, to: Any) -> HttpResponse:
    """Redirects to a model, a view's name or an address, where the message is shown as a success."""
    messages.success(request, message)
    return redirect(to)


def warn(request: HttpRequest, warnings: Iterable[str]) -> None:
    for warning in warnings:
        messages.warning(request, warning)


def back(request: HttpRequest, message: str) -> HttpResponse:
    return done(request, message, came_from(request))


def _typed(request: HttpRequest) -> list[tuple[str, str]]:
    names = [name for name in request.POST if name not in _NOT_CONTENT]
    return [(name, value) for name in names for value in request.POST.getlist(name)]


def _refuse(request: Request, refusal: Refusal) -> HttpResponse:
    if isinstance(refusal, idempotency.KeyReused):
        return _resend(request, "This form was already saved once, with different content.", 409)
    if request.method == "POST" and not isinstance(refusal, Forbidden) and not request.htmx:
        messages.error(request, refusal.message)
        return redirect(came_from(request))
    return _refusal_page(request, refusal)


def _refusal_page(request: Request, refusal: Refusal) -> HttpResponse:
    title = "Your role does not allow this" if isinstance(refusal, Forbidden) else "That did not work"
    return render(request, "error.html", {"title": title, "message": str(refusal)}, status=refusal.status)


def _resend(request: HttpRequest, message: str, status: int) -> HttpResponse:
    typed = [(name, value) for name, value in _typed(request) if "password" not in name]
    return render(request, "resend.html", {"message": message, "typed": typed}, status=status)


def expired_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    if cast(Request, request).htmx and not request.user.is_authenticated:
        return _to_sign_in(cast(Request, request))
    # Only this site's own forms are offered again: another site's would be one click from being sent.
    if request.headers.get("Sec-Fetch-Site") == "same-origin":
        return _resend(request, "This form expired, probably because you signed in again.", 403)
    return _error(request, 403, "This form was not accepted", f"Reload the page and try again. {reason}")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _error(request, 404, "Not found", "There is nothing at this address.")


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        return _error(request, 413, "Too large", bodies.declared_too_large(request) or bodies.TOO_LARGE)
    hints = {
        "DisallowedHost": "Thrice does not know this host name. Set THRICE_URL to the address people use.",
        "TooManyFieldsSent": "A form or an address may have 1,000 fields at most.",
        "TooManyFilesSent": "Upload 1,000 files at most at a time.",
    }
    message = hints.get(type(exception).__name__, "The request could not be read.")
    return _error(request, 400, "Bad request", message)


def server_error(request: HttpRequest) -> HttpResponse:
    if faults.is_outage(sys.exception()):
        return _unavailable(request)
    return _error(request, 500, "Something broke", "Thrice hit an error; the server's log has the details.")


def _unavailable(request: HttpRequest) -> HttpResponse:
    """Rendered without the request, because with one the sidebar would read the database."""
    headers = {"Retry-After": "2"}
    if request.path.startswith("/api/"):
        detail = "The database is unavailable. Send the request again."
        return JsonResponse({"detail": detail}, status=503, headers=headers)
    again = " That sends your form again, and it is saved only once." if request.method == "POST" else ""
    context = {
        "title": "Thrice is unavailable for now",
        "message": f"Its database is down or its disk is full. Reload this page in a moment.{again}",
    }
    return HttpResponse(render_to_string("error.html", context), status=503, headers=headers)


def _error(request: HttpRequest, status: int, title: str, message: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    return render(request, "error.html", {"title": title, "message": message}, status=status)
