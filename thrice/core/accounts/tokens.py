"""API tokens. Only a hash is stored; a secret this random needs no slow hash."""

import secrets
from contextlib import suppress
from datetime import timedelta

from django.db import OperationalError, transaction

from thrice.core import audit, clock
from thrice.core.errors import Invalid
from thrice.core.models import Token
from thrice.core.roles import Actor, Role
from thrice.core.text import checked_slug, fingerprint

# Noting every use would turn each read into a write.
_USE_NOTED_EVERY = timedelta(minutes=5)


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


def authenticate(secret: str) -> Token | None:
    token = Token.objects.filter(digest=fingerprint(secret), revoked_at=None).first()
    if token and (token.used_at is None or clock.now() - token.used_at > _USE_NOTED_EVERY):
        # Reads, such as those of /metrics, go on while the disk is full.
        with suppress(OperationalError), transaction.atomic():
            Token.objects.filter(pk=token.pk).update(used_at=clock.now())
    return token
