"""People, sign-in links and API tokens. A token is random enough to be stored under a fast hash."""

import secrets
from contextlib import suppress
from datetime import timedelta

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.password_validation import validate_password
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import OperationalError, transaction
from django.urls import reverse

from thrice.core import audit, clock
from thrice.core.accounts import selectors
from thrice.core.errors import Conflict, Invalid
from thrice.core.models import Person, SignInLink, Token
from thrice.core.roles import Actor, Role
from thrice.core.text import checked_slug, fingerprint

LINK_LIFE = timedelta(hours=24)
# Noting every use would turn each read into a write.
_USE_NOTED_EVERY = timedelta(minutes=5)


@transaction.atomic
def add_person(actor: Actor, username: str, role: str, password: str = "") -> Person:
    # No index compares names in any case, so people are added one at a time.
    Person.objects.select_for_update().order_by("pk").first()
    if taken := selectors.namesakes(username):
        raise Conflict(f"Another person already has this username, spelled “{taken[0]}”.", "username")
    person = Person()
    person.set_unusable_password()
    audit.save(actor, person, {"username": Person.normalize_username(username), "role": role})
    if password:
        set_password(actor, person, password)
    return person


@transaction.atomic
def change_person(
    actor: Actor, person: Person, *, role: str | None = None, is_active: bool | None = None
) -> Person:
    admins = Person.objects.filter(role=Role.ADMIN, is_active=True)
    had_admin = bool(list(admins.select_for_update()))
    changes = {"role": role, "is_active": is_active}
    audit.save(actor, person, {name: value for name, value in changes.items() if value is not None})
    if had_admin and not admins.exists():
        raise Conflict(f"{person} is the only admin. Make someone else an admin first.")
    if not person.is_active:
        SignInLink.objects.filter(person=person).delete()
        _end_sessions(person)
    return person


def _end_sessions(person: Person) -> None:
    """Otherwise reactivating them would bring their old sessions back to life."""
    for session in Session.objects.filter(expire_date__gt=clock.now()):
        if session.get_decoded().get(SESSION_KEY) == str(person.pk):
            session.delete()


@transaction.atomic
def set_password(actor: Actor, person: Person, password: str) -> None:
    try:
        validate_password(password, person)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), "password") from error
    person.set_password(password)
    person.save(update_fields=["password"])
    audit.record(actor, "person.password_set", person)


@transaction.atomic
def first_admin(actor: Actor) -> Person:
    """The longest-standing admin. A workspace without one gets one, with no password."""
    admin = Person.objects.filter(role=Role.ADMIN, is_active=True).order_by("pk").first()
    if admin:
        return admin
    taken = selectors.namesakes("admin")
    return add_person(actor, f"admin-{secrets.token_hex(2)}" if taken else "admin", Role.ADMIN)


@transaction.atomic
def issue_link(actor: Actor, person: Person) -> str:
    """The path of a link that signs the person in once. Their earlier links stop working."""
    if not person.is_active:
        raise Conflict(f"{person} is deactivated. Reactivate them first.")
    secret = secrets.token_urlsafe(32)
    SignInLink.objects.filter(person=person).delete()
    SignInLink.objects.create(person=person, digest=fingerprint(secret), expires_at=clock.now() + LINK_LIFE)
    audit.record(actor, "person.link_issued", person)
    # Naming the module spares `thrice up` from loading every view and route before it starts anything.
    return reverse("sign-in-link", "thrice.core.accounts.urls", [secret])


def redeem_link(secret: str) -> Person | None:
    usable = SignInLink.objects.filter(digest=fingerprint(secret), expires_at__gt=clock.now())
    link = usable.select_related("person").first()
    return link.person if link and usable.delete()[0] and link.person.is_active else None


def create_token(actor: Actor, name: str, role: str, agent: str = "") -> tuple[Token, str]:
    if agent and role != Role.AGENT:
        raise Invalid("Only a token with the agent role can be limited to one agent.", "agent")
    secret = f"thrice_{secrets.token_urlsafe(32)}"
    token = Token(digest=fingerprint(secret), hint=secret[-4:], created_by=actor.name)
    values = {"name": name.strip(), "role": role, "agent": agent and checked_slug(agent)}
    return audit.save(actor, token, values), secret


@transaction.atomic
def revoke_token(actor: Actor, token: Token) -> Token:
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=clock.now()):
        audit.record(actor, "token.revoked", token)
    token.refresh_from_db()
    return token


def authenticate_token(secret: str) -> Token | None:
    try:
        token = Token.objects.get(digest=fingerprint(secret))
    except Token.DoesNotExist:
        return None
    if token.revoked_at:
        return None
    if token.used_at is None or clock.now() - token.used_at > _USE_NOTED_EVERY:
        # Reads, such as those of /metrics, go on while the disk is full.
        with suppress(OperationalError), transaction.atomic():
            Token.objects.filter(pk=token.pk).update(used_at=clock.now())
    return token
