"""The Celery app. Messages only wake a worker: what there is to do is in the database."""

from typing import Any

from celery import Celery, signals
from django.apps import apps

app = Celery("thrice", fixups=[])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.update(
    # Otherwise a channel that RabbitMQ closes would end the worker.
    broker_channel_error_retry=True,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_ignore_result=True,
    task_publish_retry=False,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=8,
    beat_scheduler="celery.beat:Scheduler",
    # Filled by `thrice.core.queue.every`.
    beat_schedule={},
)
app.autodiscover_tasks(lambda: [config.name for config in apps.get_app_configs()])
app.set_default()


@signals.setup_logging.connect
def _keep_django_logging(**_: Any) -> None:
    """Having a receiver stops Celery from replacing the logging that the settings describe."""
