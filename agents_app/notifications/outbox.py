"""Stores messages and delivers them, with the senders that agents' tools use."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet

from agents_app.models import Channel, Notification, Tool
from agents_app.notifications.webhooks import DELAYS
from agents_app.tools import dispatch
from agents_app.tools.results import Fault
from thrice.core import audit, clock, faults
from thrice.core.roles import Actor
from thrice.core.search import matching

KEPT = timedelta(days=30)
_SECONDS = 15
# Longer than a send can take: a mail server has `_SECONDS` for each of its answers.
_CLAIM = timedelta(minutes=5)


def find(q: str = "") -> QuerySet[Notification]:
    return matching(
        Notification.objects.select_related("channel"), q, "subject", "channel__name", "to", "problem"
    )


def prepare(channel: Channel, subject: str, body: str) -> None:
    Notification.objects.bulk_create(
        Notification(channel=channel, to=to, subject=subject, body=body, due_at=clock.now())
        for to in channel.addresses
    )


def deliver_due() -> None:
    """Any number of processes may do this at once. A channel's turn ends at a failure, which can be slow."""
    due = Notification.objects.filter(due_at__lte=clock.now())
    for channel in sorted(set(due.values_list("channel", flat=True))):
        for notification in list(due.filter(channel=channel).select_related("channel").order_by("pk")[:50]):
            if _deliver(notification):
                break


def send_test(actor: Actor, channel: Channel) -> str:
    """One try, made at once. Returns what went wrong, if anything."""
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


def tidy() -> None:
    Notification.objects.filter(created_at__lt=clock.now() - KEPT, due_at=None).delete()


def _deliver(notification: Notification) -> str:
    """Returns what went wrong, if anything."""
    mine = Notification.objects.filter(pk=notification.pk, delivered_at=None)
    # Putting it off is the claim: if this process dies, it falls due again.
    with transaction.atomic():
        if not mine.filter(tries=notification.tries).update(
            due_at=clock.now() + _CLAIM, tries=F("tries") + 1
        ):
            return ""
    problem = "Thrice hit an internal error; the log has the details."
    with faults.contained(f"Sending notification {notification.pk}"):
        problem = _send(notification)
    now, again = clock.now(), problem and notification.tries < len(DELAYS)
    with transaction.atomic():
        mine.update(
            problem=problem,
            delivered_at=None if problem else now,
            due_at=now + timedelta(seconds=DELAYS[notification.tries]) if again else None,
        )
    return problem


def _send(notification: Notification) -> str:
    channel = notification.channel
    tool = Tool(
        kind=channel.kind, secret_env=channel.secret_env, sender=channel.sender, timeout_seconds=_SECONDS
    )
    message = {
        "to": notification.to,
        "subject": f"[Thrice] {notification.subject}",
        "body": notification.body,
        "text": notification.body,
    }
    try:
        result = dispatch.send(tool, message, notification.message_id.hex)
    except Fault as fault:
        return str(fault)
    return result.text.removeprefix("Error: ") if result.is_error else ""
