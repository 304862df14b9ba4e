"""Sets channels up, and sends their notifications with the Slack and email senders of agents' tools."""

from collections import defaultdict
from datetime import timedelta
from typing import Any

from django.db import transaction

from agents_app.models import Channel, Notification, Tool
from agents_app.notifications import outbox
from agents_app.tools import dispatch
from agents_app.tools.results import Fault
from thrice.core import audit, clock
from thrice.core.lanes import Lane
from thrice.core.roles import Actor
from thrice.core.text import checked_slug

# A mail server answers several times during one send, and has the whole time-out for each answer.
_LONGEST_SEND = timedelta(minutes=5)
_lanes: defaultdict[int, Lane] = defaultdict(lambda: Lane(deliver_due))


def save_channel(actor: Actor, channel: Channel, **values: Any) -> Channel:
    if channel.pk is None:
        checked_slug(values.get("name", ""), "name")
    return audit.save(actor, channel, values)


@transaction.atomic
def delete_channel(actor: Actor, channel: Channel) -> None:
    """Messages that it has not delivered go with it."""
    audit.record(actor, "channel.deleted", f"channel:{channel}")
    channel.delete()


def notify(channel: Channel, subject: str, body: str, quoting_body: str) -> None:
    bodies = {"body": body, "quoting_body": quoting_body if channel.quotes_runs else ""}
    for to in channel.addresses:
        outbox.add(Notification(channel=channel, to=to, subject=subject, **bodies))


def start_deliveries() -> None:
    """Sends from this process, so that news of a dead worker or broker needs neither. Several may at once.

    Each channel has a thread, so one that hangs holds up no other.
    """
    for channel in set(outbox.due(Notification).values_list("channel", flat=True)):
        _lanes[channel].offer(channel)


def deliver_due(channel: int) -> None:
    """After a failure, the channel's other messages wait for the next call."""
    due = outbox.due(Notification).filter(channel=channel)
    for notification in due.select_related("channel").order_by("pk")[:50]:
        if outbox.deliver(notification, _send, claim_for=_LONGEST_SEND):
            break


def send_test(actor: Actor, channel: Channel) -> str:
    """One try, made at once and never repeated. Returns what went wrong, if anything."""
    body = f"{actor.name} sent this to test the channel {channel}. Nothing is wrong."
    sent = [
        Notification(channel=channel, to=to, subject="A test", body=body, tries=1) for to in channel.addresses
    ]
    for notification in sent:
        notification.problem = _send(notification)
        notification.delivered_at = None if notification.problem else clock.now()
    problem = " ".join(dict.fromkeys(one.problem for one in sent if one.problem))
    with transaction.atomic():
        Notification.objects.bulk_create(sent)
        audit.record(actor, "channel.tested", channel, ok=not problem)
    return problem


def delete_old_notifications() -> None:
    Notification.objects.filter(created_at__lt=clock.now() - timedelta(days=30), due_at=None).delete()


def _send(notification: Notification) -> str:
    channel = notification.channel
    body = (channel.quotes_runs and notification.quoting_body) or notification.body
    tool = Tool(kind=channel.kind, secret_env=channel.secret_env, sender=channel.sender)
    tool.timeout_seconds = outbox.TIMEOUT_SECONDS
    # Slack reads `text`, and email the rest.
    message = {
        "text": body,
        "to": notification.to,
        "subject": f"[Thrice] {notification.subject}",
        "body": body,
    }
    try:
        result = dispatch.send(tool, message, notification.message_id.hex)
    except Fault as fault:
        return str(fault)
    return result.text.removeprefix("Error: ") if result.is_error else ""
