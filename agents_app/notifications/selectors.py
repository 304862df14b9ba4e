from typing import Any

from django.db.models import Max, QuerySet

from agents_app.models import Announcement, Notification
from thrice.core.search import matching


def notifications(q: str = "") -> QuerySet[Notification]:
    found = Notification.objects.select_related("channel")
    return matching(found, q, "subject", "channel__name", "to", "problem")


def hanging_webhooks() -> list[str]:
    """The slugs of their agents."""
    return _hanging(Announcement.objects.all(), "run__agent")


def hanging_channels() -> list[str]:
    return _hanging(Notification.objects.all(), "channel__name")


def _hanging(messages: QuerySet[Any], receiver: str) -> list[str]:
    """Those that left a message unanswered, and have taken no later one."""
    waiting = messages.filter(pk__in=messages.filter(due_at__isnull=False).values("pk")).filter(hung=True)
    return [
        name
        for name, latest in waiting.values_list(receiver).annotate(Max("pk")).order_by(receiver)
        if not messages.filter(pk__gt=latest, delivered_at__isnull=False, **{receiver: name}).exists()
    ]
