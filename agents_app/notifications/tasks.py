from celery import shared_task

from agents_app.notifications import services, webhooks
from thrice.core.queue import every


@shared_task(name="agents.announce")
def announce(pk: int) -> None:
    webhooks.deliver(pk)


@every(3600, "heartbeat.tidy")
def tidy() -> None:
    services.delete_old_notifications()
