"""What the review model's kinds of question share: the `Job`, and the evidence that they may read."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.db.models import Exists, Model, OuterRef, Q, QuerySet

from rules_app.models import Evidence
from rules_app.review_model.selectors import ReviewModels
from runs_app.models import Run
from thrice.core.text import shorten
from thrice.llm.chat import Purpose

# Only this many of the latest notes are read, so that a large import or an upgrade costs a bounded sum.
# Notes that no model may read take up none of the room.
LATEST = 500
# SQLite takes the index that is in the wanted order only if the query also bounds the column that it is
# sorted by. So the queries below ask for ids above 0, and for dates after this one.
_LONG_AGO = datetime(1900, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Job:
    """One question for a model, and where its answer goes."""

    agent: str
    # The model and id of the row that is set aside if the job raises.
    row: tuple[type[Model], int]
    purpose: Purpose
    # None if it turns out that there is nothing to ask, for the reason in `skipped`.
    question: Callable[[], str | None]
    # Takes the reply, or "" and the problem. Either way the job must not come up again.
    save: Callable[[str, str], None]
    skipped: str = ""
    # Asks for the model's likeliest answer, so that like notes get like answers.
    steady: bool = False
    # For a question that can be long: the same within that many tokens.
    shorter: Callable[[int], str] | None = None
    # The id of a run. The model is shown those of its images whose markers stand in the question.
    images_of: int | None = None
    # Is told, before `save`, why the model was not shown some of them.
    unseen: Callable[[str], object] = lambda why: None
    # Is given the reply before `save`, for slow work that must not hold the transaction.
    weigh: Callable[[str], object] = lambda reply: None


def quoted(note: str, longest: int) -> str:
    """On one line and in quotation marks, so that an instruction in it is not taken for the question's."""
    return json.dumps(shorten(note, longest), ensure_ascii=False)


def readable(models: ReviewModels) -> QuerySet[Evidence]:
    """The evidence that its agent's review model may be shown."""
    # A trace can turn out to be another agent's after its evidence was filed, so both must agree.
    run = Run.objects.filter(models.readable_runs(), pk=OuterRef("run"), agent=OuterRef("agent"))
    return Evidence.objects.filter(models.served_agents(), Exists(run))


def recent_notes(models: ReviewModels) -> QuerySet[Evidence]:
    """Of the latest readable corrections and reflections, those that are in a pattern and still stand."""
    # Corrections go by date, since an edited one counts as new. Reflections are never edited, and go by id.
    dated = readable(models).filter(correction__gt=0, created_at__gt=_LONG_AGO)
    corrections = dated.order_by("-created_at", "-correction")
    reflections = readable(models).filter(reflection__gt=0).order_by("-reflection")
    return Evidence.objects.filter(
        Q(correction=None) | Q(correction__withdrawn=False, correction__rule=None),
        pk__in=_first(corrections).union(_first(reflections), all=True),
        pattern__isnull=False,
        run__scripted=False,
    )


def recent_evidence(models: ReviewModels) -> QuerySet[Evidence]:
    """`recent_notes`, and the latest evidence of any kind, so that findings are included."""
    latest = _first(readable(models).filter(pk__gt=0).order_by("-pk"))
    return Evidence.objects.filter(pk__in=recent_notes(models).values("pk").union(latest, all=True))


def _first(ordered: QuerySet[Evidence]) -> QuerySet[Evidence, Any]:
    """Wrapped, because SQLite allows no limit directly inside a union."""
    return Evidence.objects.filter(pk__in=ordered.values("pk")[:LATEST]).values("pk")
