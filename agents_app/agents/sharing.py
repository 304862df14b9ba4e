"""Whose words a run may read: those of its own task, and of others only where an admin lets them share."""

import re

from django.db.models import Q, QuerySet

from agents_app.models import Agent
from runs_app.models import PANEL_TAG, Run
from runs_app.runs.records import HASHED_KEY
from thrice.core.redaction import original


def slugs() -> QuerySet[Agent, str]:
    """Of the agents whose tasks share, as `Agent.shares` says of one."""
    return Agent.objects.filter(Q(shares_between_tasks=True) | Q(memory_tools=True)).values_list(
        "slug", flat=True
    )


def same_task(one: Run, other: Run) -> bool:
    """Two people who both ask "Where is my order?" get one task key, so the key alone does not settle it."""
    if one.intent == other.intent:
        return True
    if (one.task_key, one.user) != (other.task_key, other.user):
        return False
    # With no user, two conversations about one ticket may be with two people.
    if not one.user and one.session != other.session:
        return False
    # A vote has the key of the work that it judges, but not its session.
    if re.match(HASHED_KEY, one.task_key) or PANEL_TAG in one.tags:
        return _request(one) == _request(other)
    return True


def _request(run: Run) -> tuple[object, ...]:
    """With its secrets, since a token may be all that tells two customers apart."""
    return original(run.task).split(), original(run.messages), sorted(run.tags)
