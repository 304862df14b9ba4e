from django.db import models
from django.urls import reverse

from runs_app.runs.models import Run
from thrice.core import clock
from thrice.core.fields import Json, Line


class Upload(models.Model):
    """Files sent through the page, and how far their import has come."""

    class State(models.TextChoices):
        # A table, whose columns a person is checking.
        DRAFT = "draft"
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    agent = Line(max_length=100)
    # Names the pieces, which are stored before this row so that no transaction is as long as a file.
    batch = models.UUIDField(unique=True)
    files = Json(default=list)
    score_scale = Line(max_length=80, blank=True)
    # A `columns.Choices`.
    choices = Json(default=dict)
    state = Line(max_length=20, choices=State.choices, default=State.QUEUED)
    # How many tries in a row have stored nothing, as when a file exhausts its worker's memory.
    tries = models.PositiveIntegerField(default=0)
    # An `imports.Tally`.
    tally = Json(default=dict)
    created_by = Line(max_length=200)
    created_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        first = self.files[0]["name"]
        return first if len(self.files) == 1 else f"{first} and {len(self.files) - 1} more"

    def get_absolute_url(self) -> str:
        return reverse("upload", args=[self.pk])

    @property
    def finished(self) -> bool:
        return self.state in (self.State.DONE, self.State.FAILED)


class UploadPiece(models.Model):
    batch = models.UUIDField(db_index=True)
    file = models.PositiveIntegerField()
    data = models.BinaryField()
    created_at = models.DateTimeField(default=clock.now)


class Trace(models.Model):
    """The spans that have arrived so far, from which the run is put together again when more do."""

    # The agent of a limited token or of an import, so that neither can add to another agent's trace.
    scope = Line(max_length=100, blank=True)
    trace_id = Line(max_length=32)
    # Null until a span tells of an agent's work.
    run = models.OneToOneField(Run, models.CASCADE, null=True, related_name="trace")
    # As `Archive.pack` writes them. Empty once the run's steps have been removed.
    spans = models.BinaryField()
    updated_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trace_id", "scope"], name="trace_stored_once")]
