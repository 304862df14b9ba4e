"""A session, and how it began: by password, by link or through a proxy."""

from django.contrib import auth
from django.db import transaction
from django.http import HttpRequest

from thrice.core import audit
from thrice.core.accounts import throttle
from thrice.core.models import Person

_METHOD = "signed_in_by"


@transaction.atomic
def start(request: HttpRequest, person: Person, method: str) -> None:
    auth.login(request, person)
    request.session[_METHOD] = method
    throttle.forgive(person.username)
    audit.record(person.actor, "person.signed_in", person, method=method)


def method(request: HttpRequest) -> str:
    return str(request.session.get(_METHOD, ""))


def password_set(request: HttpRequest, person: Person) -> None:
    """Keeps this session while the person's others end. The next change will ask for this password."""
    auth.update_session_auth_hash(request, person)
    if method(request) == "link":
        request.session[_METHOD] = "password"
