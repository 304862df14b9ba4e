"""Connecting, changing and testing providers."""

import copy
import time
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import ProtectedError

from thrice.core import audit
from thrice.core.errors import Conflict
from thrice.core.roles import Actor
from thrice.core.text import shorten
from thrice.llm import calls, spending
from thrice.llm.chat import Busy, Message, ModelFault, ModelRequest, ModelSettings
from thrice.llm.models import Provider
from thrice.llm.selectors import named

_TEST_SECONDS = 60


@dataclass(frozen=True)
class ConnectionTest:
    ok: bool
    message: str
    seconds: float


@transaction.atomic
def save_provider(actor: Actor, provider: Provider, **values: Any) -> Provider:
    """`fallback` is a provider's name, or empty for none."""
    if values.get("fallback"):
        # Two changes made at once could otherwise close a circle that neither of them sees.
        list(Provider.objects.select_for_update(no_key=True).order_by("pk"))
        values["fallback"] = named(values["fallback"], "fallback")
    elif "fallback" in values:
        values["fallback"] = None
    former_name = provider.name
    spending.settle(audit.save(actor, provider, values), former_name)
    return provider


@transaction.atomic
def delete_provider(actor: Actor, provider: Provider) -> None:
    audit.record(actor, "provider.deleted", f"provider:{provider.name}")
    try:
        provider.delete()
    except ProtectedError as error:
        users = ", ".join(sorted(map(str, error.protected_objects)))
        raise Conflict(f"{provider} is still used by {users}.") from error


def test_connection(provider: Provider) -> ConnectionTest:
    """One short request, with no retries and no fallback. The provider need not be saved."""
    provider = copy.copy(provider)
    provider.fallback = None
    provider.timeout_seconds = min(provider.timeout_seconds, _TEST_SECONDS)
    request = ModelRequest(
        [Message("user", "Reply with the word: ready")], "test", ModelSettings(max_tokens=16)
    )
    started = time.monotonic()
    try:
        reply = calls.complete(provider, request, tries=1)
    except (Busy, ModelFault) as fault:
        return ConnectionTest(False, str(fault), time.monotonic() - started)
    said = f" “{shorten(reply.text, 80)}”" if reply.text.strip() else "."
    return ConnectionTest(True, f"{reply.model} answered{said}", time.monotonic() - started)
