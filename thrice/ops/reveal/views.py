from django.http import HttpResponse
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers

from thrice.core.pages import Request, action
from thrice.core.roles import Right
from thrice.ops.reveal import services


@action(Right.ADMINISTER, keyed=False)
def reveal(request: Request, kind: str, key: str) -> HttpResponse:
    """It answers with the page itself, so that no address shows secrets without a new audit entry."""
    subject = services.find(kind, key)
    context = {"subject": subject, "secrets": services.reveal(request.actor, kind, subject)}
    response = render(request, "thrice/ops/secrets.html", context)
    add_never_cache_headers(response)
    return response
