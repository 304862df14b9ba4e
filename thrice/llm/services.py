"""Connecting, changing and removing providers."""

from typing import Any

from django.db import transaction
from django.db.models import ProtectedError

from thrice.core import audit
from thrice.core.errors import Conflict
from thrice.core.roles import Actor
from thrice.llm import spending
from thrice.llm.models import Provider
from thrice.llm.selectors import named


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
