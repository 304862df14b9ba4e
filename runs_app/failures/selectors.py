"""Finds runs by what they show. Each read first takes in the writes that a worker has not reached."""

from django.db.models import QuerySet

from runs_app.failures.signs import SIGNS
from runs_app.models import Run, Sign, SignCount
from thrice.core.derived.hits import Hits


def signs() -> QuerySet[Sign]:
    SIGNS.catch_up()
    return Sign.objects.all()


def counts(agent: str) -> QuerySet[SignCount]:
    SIGNS.catch_up()
    return SignCount.objects.filter(agent=agent)


def showing(runs: QuerySet[Run], kind: str, subject: str | int) -> QuerySet[Run]:
    """`subject` is a tool's name, or the id of a rule or a pattern."""
    SIGNS.catch_up()
    return Hits(SIGNS.table, f"kind = '{Sign.Kind(kind)}' AND subject = %s", str(subject)).among(runs)
