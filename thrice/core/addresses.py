"""Addresses as people's browsers know them, which a proxy can hide from the request."""

from functools import cache
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme


def numbered(name: str, pk: int) -> str:
    """`reverse` for an address that ends in a number. A list asks for one in every row."""
    return f"{_before_the_number(name)}{pk}"


@cache
def _before_the_number(name: str) -> str:
    return reverse(name, args=[0]).removesuffix("0")


def absolute(request: HttpRequest, path: str) -> str:
    return f"{settings.THRICE_URL}{path}" if settings.THRICE_URL else request.build_absolute_uri(path)


def own_or_home(request: HttpRequest, address: str) -> str:
    """The address if it is on this site, so that it is safe to redirect to."""
    hosts = {request.get_host(), urlsplit(settings.THRICE_URL).netloc or request.get_host()}
    # `redirect` would read a bare word as the name of a view.
    return address if "/" in address and url_has_allowed_host_and_scheme(address, hosts) else "/"
