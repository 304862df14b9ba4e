"""Gathers the features' Celery tasks, where Celery looks for them."""

import rules_app.back_tests.tasks
import rules_app.causes.tasks
import rules_app.checks.tasks
import rules_app.inbox.tasks
import rules_app.judges.tasks
import rules_app.patterns.tasks
import rules_app.review_model.tasks
import rules_app.rollouts.tasks  # noqa: F401
