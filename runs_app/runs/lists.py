"""The list that a reader came from, which `n` follows.

A link to a run carries the list's own address, filters and all, in `?list=`. The view at that address says
which run comes next, so any page of any app can be such a list.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from django.http import HttpRequest, QueryDict
from django.urls import is_valid_path, reverse
from django.utils.http import url_has_allowed_host_and_scheme

from runs_app.models import Run
from runs_app.sessions import selectors as sessions
from thrice.core.pages import came_from

V = TypeVar("V", bound=Callable[..., Any])


class Place(NamedTuple):
    run: int
    step: int | None = None


def lists_runs(following: Callable[..., Place | None]) -> Callable[[V], V]:
    """For a page that lists runs. `following(query, after, **path_arguments)` gives the next, or None.

    `after` is the id of the run being read, which a verdict may have taken out of the list.
    """

    def decorate(view: V) -> V:
        view.following = following  # type: ignore[attr-defined]
        return view

    return decorate


def list_of(request: HttpRequest) -> str:
    """The list's address, or "". A form or a part of a page belongs to the list of the page that it is on."""
    if "listed" not in vars(request):
        vars(request)["listed"] = _list_of(request)
    return str(vars(request)["listed"])


def _list_of(request: HttpRequest) -> str:
    address = request.GET.get("list", "")
    if not address and (request.method == "POST" or getattr(request, "htmx", False)):
        address = QueryDict(urlsplit(came_from(request)).query).get("list", "")
    found = url_has_allowed_host_and_scheme(address, None) and is_valid_path(urlsplit(address).path)
    return address if found and hasattr(found.func, "following") else ""


def following(address: str, after: int) -> Place | None:
    """`address` is one that `list_of` gave."""
    parts = urlsplit(address)
    found: Any = is_valid_path(parts.path)
    return found.func.following(QueryDict(parts.query), after, **found.kwargs)  # type: ignore[no-any-return]


def run_url(run: int, step: int | None = None, listed: str = "", call: int | None = None) -> str:
    """A run's page, open at a step or at one of its calls."""
    query = {name: value for name, value in {"step": step, "call": call, "list": listed}.items() if value}
    fragment = f"step-{step}-{call}" if call else f"step-{step}"
    return reverse("run", args=[run], query=query, fragment=fragment if step else None)


def back_to(request: HttpRequest, run: Run, step: int | None = None, call: int | None = None) -> str:
    """Where a form about a run leads: to its turn if it was sent from the session's page, else to the run."""
    found = is_valid_path(urlsplit(came_from(request)).path)
    if found and found.url_name == "session" and run.session:
        return sessions.url_of(run.agent, run.session, run.pk)
    return run_url(run.pk, step, list_of(request), call)
