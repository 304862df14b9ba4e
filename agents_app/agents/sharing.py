"""Whose words a run may read: those of its own task, and of others only where an admin lets them share."""

import re

from django.db.models import Q, QuerySet

from agents_app.models import Agent
from runs_app.models import Run

# A task key that nobody gave. It is a hash of the task's words.
_HASHED = re.compile(r"[0-9a-f]{16}")


def slugs() -> QuerySet[Agent, str]:
    """Of the agents whose tasks share, as `Agent.shares` says of one."""
    return Agent.objects.filter(Q(shares_between_tasks=True) | Q(memory_tools=True)).values_list(
        "slug", flat=True
    )


def same_task(one: Run, other: Run) -> bool:
    """Two people who both ask "Where is my order?" get one task key, so the key alone does not settle it."""
    if (one.task_key, one.user) != (other.task_key, other.user):
        return False
    return one.messages == other.messages or not _HASHED.fullmatch(one.task_key)
