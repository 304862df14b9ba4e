"""Gathers the features' Celery tasks, where Celery looks for them."""

import runs_app.failures.tasks
import runs_app.feedback.tasks
import runs_app.ingest.tasks  # noqa: F401
