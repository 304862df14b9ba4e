"""Setting up where people are told."""

from typing import Any

from django.db import transaction

from agents_app.models import Channel
from thrice.core import audit
from thrice.core.roles import Actor
from thrice.core.text import checked_slug


def save_channel(actor: Actor, channel: Channel, **values: Any) -> Channel:
    if channel.pk is None:
        checked_slug(values.get("name", ""), "name")
    return audit.save(actor, channel, values)


@transaction.atomic
def delete_channel(actor: Actor, channel: Channel) -> None:
    """Messages that it has not delivered go with it."""
    audit.record(actor, "channel.deleted", f"channel:{channel}")
    channel.delete()
