"""Gathers the Celery tasks of the project's own features, where Celery looks for them."""

import thrice.ops.tasks  # noqa: F401
