import uuid
from functools import cached_property

from django.db import models
from django.urls import reverse

from agents_app.panels.models import PanelDecision
from agents_app.pipelines.stages import Stage
from runs_app.models import Run
from thrice.core import clock
from thrice.core.fields import Json, Line, Tags, Text


class Pipeline(models.Model):
    slug = Line(max_length=100, unique=True)
    # What a run is asked to do when it is started without a task of its own.
    task = Text(blank=True)
    # `Stage` dictionaries, in order.
    definition = Json(default=list)
    version = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return self.slug

    def get_absolute_url(self) -> str:
        return reverse("pipeline", args=[self.slug])

    @property
    def stages(self) -> list[Stage]:
        return [Stage(**stored) for stored in self.definition]


class PipelineRun(models.Model):
    class Status(models.TextChoices):
        RUNNING = "running"
        # For a reviewer, at a stage's gate.
        WAITING = "waiting"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        CANCELLED = "cancelled"

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, related_name="runs")
    # Copies, so that editing the pipeline leaves this run as it is.
    definition = Json()
    version = models.PositiveIntegerField()
    task = Text()
    task_key = Line(max_length=200)
    tags = Tags(default=list, blank=True)
    intent = models.UUIDField(default=uuid.uuid4)
    status = Line(max_length=20, choices=Status.choices, default=Status.RUNNING)
    reason = Text(blank=True)
    # The output of the last stage.
    output = Text(blank=True)
    started_by = Line(max_length=200)
    created_at = models.DateTimeField(default=clock.now)
    finished_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Pipeline run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("pipeline-run", args=[self.pk])

    @property
    def stages(self) -> list[Stage]:
        return [Stage(**stored) for stored in self.definition]

    @property
    def finished(self) -> bool:
        return self.status not in UNDER_WAY

    @property
    def resumable(self) -> bool:
        return self.status in (self.Status.FAILED, self.Status.CANCELLED)


UNDER_WAY = (PipelineRun.Status.RUNNING, PipelineRun.Status.WAITING)


class StageRun(models.Model):
    """One try at a stage. A pipeline run's latest is where it stands."""

    class State(models.TextChoices):
        WORKING = "working"
        VERIFYING = "verifying"
        WAITING = "waiting"
        # Until `due_at`, a reviewer can still take either of these back.
        APPROVED = "approved"
        REJECTED = "rejected"
        DONE = "done"
        # The verifying call answered, and did not confirm the work.
        UNCONFIRMED = "unconfirmed"
        # Its run passed, but what it tried to send was turned down.
        REFUSED = "refused"
        FAILED = "failed"
        CANCELLED = "cancelled"

    pipeline_run = models.ForeignKey(PipelineRun, models.CASCADE, related_name="tries")
    # Counted from 0.
    position = models.PositiveIntegerField()
    name = Line(max_length=100)
    # The same for every try at this stage, so that none repeats an effect.
    intent = models.UUIDField(db_index=True)
    state = Line(max_length=20, choices=State.choices, default=State.WORKING)
    # The work is done by a panel or by an agent, so one of these two is set.
    decision = models.ForeignKey(PanelDecision, models.PROTECT, null=True, related_name="stage_runs")
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="stage_runs")
    # What later stages read: the work's output, or a reviewer's edit of it.
    output = Text(blank=True)
    # On the database's clock: when to make the verifying call, or to act on a reviewer's decision.
    due_at = models.DateTimeField(null=True)
    # Verifying calls begun. Only the latest may record its answer.
    calls = models.PositiveIntegerField(default=0)
    verified = models.BooleanField(null=True)
    verification = Text(blank=True)
    edited = models.BooleanField(default=False)
    note = Text(blank=True)
    decided_by = Line(max_length=200, blank=True)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        ordering = ["pk"]
        indexes = [
            models.Index(fields=["state"]),
            models.Index(fields=["due_at"], condition=models.Q(due_at__isnull=False), name="stage_due"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["pipeline_run"],
                condition=models.Q(state__in=["working", "verifying", "waiting", "approved"]),
                name="one_stage_at_a_time",
            )
        ]

    def __str__(self) -> str:
        return f"{self.name} in pipeline run {self.pipeline_run_id}"

    def get_absolute_url(self) -> str:
        return reverse("pipeline-run", args=[self.pipeline_run_id])

    @cached_property
    def stage(self) -> Stage:
        """Ask only of a run's latest try: resuming with a newer version can remove an older try's stage."""
        return self.pipeline_run.stages[self.position]
