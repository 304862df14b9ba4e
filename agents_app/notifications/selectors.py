from django.db.models import QuerySet

from agents_app.models import Notification
from thrice.core.search import matching


def notifications(q: str = "") -> QuerySet[Notification]:
    found = Notification.objects.select_related("channel")
    return matching(found, q, "subject", "channel__name", "to", "problem")
