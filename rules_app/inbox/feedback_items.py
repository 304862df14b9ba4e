"""Runs whose user gave a thumb down, whatever their status."""

from collections.abc import Mapping
from typing import Any

from django.db.models import F, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from rules_app.inbox.decisions import Trail
from rules_app.inbox.inbox_items import CORRECT, REVIEW, RunItems
from runs_app.feedback.selectors import unreviewed_thumbs_down
from runs_app.models import UNFINISHED, Feedback, Run, Status
from runs_app.runs import services as runs
from thrice.core.errors import Conflict
from thrice.core.fields import Head
from thrice.core.roles import Actor

DISMISS = "dismiss"


class ThumbsDown(RunItems):
    """Approving agrees with the user, and so judges the run bad. Dismissing gives no verdict."""

    name, label, plural = "feedback", "Thumb down", "Thumbs down"
    status = Status.FAILED
    order = 3
    actions = (*RunItems.actions, DISMISS)

    def waiting(self) -> QuerySet[Any]:
        rated = Run.objects.filter(pk__in=unreviewed_thumbs_down().values("run"), erased_at=None)
        ended = rated.exclude(status__in=UNFINISHED).only("scripted")
        comments = Feedback.standing.filter(run=OuterRef("pk")).exclude(comment="").order_by("-pk")
        said = Coalesce(Subquery(comments.values("comment")[:1]), "task")
        return ended.annotate(explains=Value(1), of_agent=F("agent"), title=Head(said, 300))

    def decide(self, actor: Actor, record: Any, action: str, values: Mapping[str, Any], trail: Trail) -> str:
        trail.watch(record, *REVIEW)
        record.refresh_from_db()
        if not self._waits(record):
            raise Conflict(f"Run {record.pk} has no thumb down that waits for a review.")
        if action == DISMISS:
            said = f"The thumb down on run {record.pk} is dismissed."
        else:
            said = self.review(actor, record, action, values, trail)
        # A verdict that the run already had would leave it looking unreviewed since the thumb.
        if action != CORRECT:
            runs.mark_reviewed(actor, record)
        return said

    def context(self, record: Any) -> dict[str, Any]:
        return super().context(record) | {"thumbed": self._waits(record)}

    def _waits(self, run: Run) -> bool:
        return run.correctable and unreviewed_thumbs_down().filter(run=run).exists()
