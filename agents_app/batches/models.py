from django.db import models
from django.urls import reverse

from agents_app.panels.models import PanelDecision
from agents_app.pipelines.models import PipelineRun
from agents_app.schedules.models import Firing
from runs_app.models import Run
from thrice.core import clock
from thrice.core.fields import Json, Line


class Batch(models.Model):
    """Work that was rerun or resumed together."""

    class Action(models.TextChoices):
        RERUN = "rerun"
        RESUME = "resume"

    action = Line(max_length=10, choices=Action.choices, default=Action.RERUN)
    # The filters that its runs were chosen by, with true in place of one that could name a person.
    filters = Json(default=dict)
    # How many matches were passed over, by reason.
    skipped = Json(default=dict)
    created_by = Line(max_length=200)
    created_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return f"Batch {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("batch", args=[self.pk])


class Resumption(models.Model):
    """One piece of work that a batch resumed: a run, or the pipeline run or decision that it was part of."""

    class Kind(models.TextChoices):
        RUN = "run", "Run"
        PIPELINE = "pipeline", "Pipeline run"
        SCHEDULE = "schedule", "Scheduled run"
        HEARTBEAT = "heartbeat", "Heartbeat"
        PANEL = "panel", "Panel decision"

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="resumptions")
    kind = Line(max_length=10, choices=Kind.choices)
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    # The status that the fault, or the person who cancelled it, had left.
    before = Line(max_length=20)
    pipeline_run = models.ForeignKey(PipelineRun, models.SET_NULL, null=True, related_name="+")
    decision = models.ForeignKey(PanelDecision, models.SET_NULL, null=True, related_name="+")
    # Set if its schedule runs every slot, one at a time. The work is resumed when the slot's turn comes.
    queued_slot = models.ForeignKey(Firing, models.SET_NULL, null=True, related_name="+")
