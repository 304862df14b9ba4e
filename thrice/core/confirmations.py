"""Lets a service hold back a page's form until the person has seen what it will do.

The service only says what it did. Whichever form that came from is then undone, and is shown a question that
sends it again. The API, commands and tasks are never asked.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from django.http import HttpRequest, HttpResponseBase

# Takes the request and the things that were noted for it, and gives the page that asks, if one must.
Question = Callable[[Any, list[Any]], HttpResponseBase | None]
_noted: ContextVar[dict[Question, list[Any]] | None] = ContextVar("noted", default=None)


def note(question: Question, about: Any) -> None:
    if (noted := _noted.get()) is not None:
        noted.setdefault(question, []).append(about)


def asking(request: HttpRequest, write: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    """Call it in a transaction that is rolled back unless the answer is a redirect."""
    noted: dict[Question, list[Any]] = {}
    token = _noted.set(noted)
    try:
        response = write()
    finally:
        _noted.reset(token)
    for question, things in noted.items() if response.has_header("Location") else ():
        if page := question(request, things):
            return page
    return response
