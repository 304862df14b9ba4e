from agents_app.notifications import services, webhooks
from thrice.core.queue import every, task


@task("agents.announce", threads=64, group=webhooks.address_of)
def announce(pk: int) -> None:
    webhooks.deliver(pk)


@every(3600, "heartbeat.tidy")
def tidy() -> None:
    services.delete_old_notifications()
