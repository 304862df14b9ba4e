from django.db import models
from django.db.models import Q

from runs_app.runs.models import Run
from thrice.core import clock
from thrice.core.fields import Line, Text

# The comments that grouping has yet to take up. A partial index holds just these.
UNGROUPED_COMMENTS = Q(grouped_at=None, withdrawn=False, comment__gt="")


class _Standing(models.Manager["Feedback"]):
    def get_queryset(self) -> models.QuerySet["Feedback"]:
        return super().get_queryset().filter(withdrawn=False)


class Feedback(models.Model):
    """An end user's thumb and comment. It is never a verdict, so it changes no run's status.

    A run has a row for each different thing that was said of it. Those that stand all have the same thumb.
    """

    # Null while it waits for its trace or session to arrive.
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="feedback")
    # What the sender named the run by, if not by its id.
    trace_id = Line(max_length=32, blank=True, db_index=True)
    session = Line(max_length=200, blank=True, db_index=True)
    # The only agent whose run it may attach to, if its token or its sender named one.
    scope = Line(max_length=100, blank=True)
    good = models.BooleanField()
    comment = Text(blank=True)
    # The user has since given the other thumb.
    withdrawn = models.BooleanField(default=False)
    sent_by = Line(max_length=200, blank=True)
    created_at = models.DateTimeField(default=clock.now)
    # When it was last sent. Sending the same again changes only this.
    repeated_at = models.DateTimeField(default=clock.now)
    # When grouping took its comment as evidence.
    grouped_at = models.DateTimeField(null=True, blank=True)

    objects = models.Manager()
    standing = _Standing()

    class Meta:
        verbose_name_plural = "feedback"
        indexes = [
            models.Index(fields=["good", "run"], condition=Q(withdrawn=False), name="feedback_standing"),
            models.Index(fields=["created_at"], name="feedback_created"),
            models.Index(fields=["id"], condition=UNGROUPED_COMMENTS, name="feedback_ungrouped"),
        ]

    def __str__(self) -> str:
        return f"Feedback {self.pk}"

    @property
    def agent(self) -> str:
        return self.run.agent if self.run else self.scope
