from celery import shared_task

from agents_app.notifications import outbox, webhooks
from thrice.core.queue import every


@shared_task(name="agents.announce")
def announce(pk: int) -> None:
    webhooks.deliver(pk)


@every(3600, "heartbeat.tidy")
def tidy() -> None:
    outbox.tidy()
