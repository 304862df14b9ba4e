"""Addresses as people's browsers know them, which a proxy can hide from the request."""

from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest
from django.utils.http import url_has_allowed_host_and_scheme


def absolute(request: HttpRequest, path: str) -> str:
    return f"{settings.THRICE_URL}{path}" if settings.THRICE_URL else request.build_absolute_uri(path)


def own_or_home(request: HttpRequest, address: str) -> str:
    """The address if it is on this site, so that it is safe to redirect to."""
    hosts = {request.get_host(), urlsplit(settings.THRICE_URL).netloc or request.get_host()}
    # `redirect` would read a bare word as the name of a view.
    return address if "/" in address and url_has_allowed_host_and_scheme(address, hosts) else "/"
