from django.db import models
from django.urls import reverse

from agents_app.executor.models import Effect
from runs_app.models import Run
from thrice.core import clock
from thrice.core.fields import Json, Line, Text


class Hold(models.Model):
    """A call that waits for a person. Its run holds no worker meanwhile."""

    class Kind(models.TextChoices):
        APPROVAL = "approval", "Needs approval"
        REPEAT = "repeat", "May be a repeat"
        UNKNOWN = "unknown", "Outcome unknown"

    class State(models.TextChoices):
        WAITING = "waiting"
        APPROVED = "approved"
        REJECTED = "rejected"
        SETTLED = "settled"
        EXPIRED = "expired"
        CANCELLED = "cancelled"

    run = models.ForeignKey(Run, models.CASCADE, related_name="holds")
    # `position.index`: the model's turn, and which of its calls.
    call = Line(max_length=30)
    kind = Line(max_length=20, choices=Kind.choices)
    tool = Line(max_length=64)
    arguments = Json()
    # What the person is shown beside the call: what was sent before, or the effect whose outcome is unknown.
    effects = models.ManyToManyField(Effect, related_name="holds")
    state = Line(max_length=20, choices=State.choices, default=State.WAITING)
    edited_arguments = Json(null=True)
    note = Text(blank=True)
    decided_by = Line(max_length=200, blank=True)
    decided_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["run"], condition=models.Q(state="waiting"), name="run_waits_once"
            )
        ]

    def __str__(self) -> str:
        return f"{self.tool} in run {self.run_id}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.run_id])

    @property
    def step(self) -> int:
        return int(self.call.partition(".")[0])

    @property
    def call_number(self) -> int:
        """Its place among its step's calls, from 1."""
        return int(self.call.partition(".")[2]) + 1
