from agents_app.models import Channel
from agents_app.notifications import services


def deliver_all():
    """What each channel's thread would do, in turn and in this thread."""
    for channel in Channel.objects.order_by("pk"):
        services.deliver_due(channel.pk)
