"""Gathers the features' Celery tasks, where Celery looks for them."""

import agents_app.executor.tasks
import agents_app.external.tasks
import agents_app.heartbeat.tasks
import agents_app.memory.tasks
import agents_app.notifications.tasks
import agents_app.panels.tasks
import agents_app.pipelines.tasks
import agents_app.schedules.tasks
import agents_app.sync.tasks
import agents_app.trials.tasks  # noqa: F401
