from django.db import models
from django.urls import reverse

from agents_app.executor.models import Effect
from agents_app.tools.limits.labels import MAX_TARGET_LENGTH
from runs_app.models import Run
from thrice.core import clock
from thrice.core.fields import Json, Line, Text


class Limit(models.TextChoices):
    CAP = "cap", "Daily cap"
    COOLDOWN = "cooldown", "Cooldown"
    DUPLICATE = "duplicate", "Duplicate"
    # The call does not say where it goes or what it is about, so the limits cannot be applied.
    UNCLEAR = "unclear", "Unclear call"


class Action(models.Model):
    """A mutating call that was sent or refused, however many tries it took."""

    class State(models.TextChoices):
        DONE = "done"
        UNCONFIRMED = "unconfirmed"
        FAILED = "failed"
        REFUSED = "refused"

    tool = Line(max_length=64)
    agent = Line(max_length=100)
    run = models.ForeignKey(Run, models.CASCADE, related_name="actions")
    # As in `Effect.call`.
    call = Line(max_length=30)
    arguments = Json()
    # In the spelling of `labels.target`.
    target = Line(max_length=MAX_TARGET_LENGTH, blank=True)
    topic = Text(blank=True)
    at = models.DateTimeField(default=clock.now)

    # The latest entry for an effect takes its outcome from the effect.
    effect = models.OneToOneField(Effect, models.CASCADE, null=True, related_name="action")
    # The outcome of a refused call, or of one whose effect has since been sent again.
    ended = Line(max_length=20, choices=State.choices, blank=True)
    said = Text(blank=True)
    # A try met a temporary fault, and its worker will try again.
    retrying = models.BooleanField(default=False)
    limit = Line(max_length=20, choices=Limit.choices, blank=True)
    free_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["tool", "at"]), models.Index(fields=["tool", "target", "at"])]

    def get_absolute_url(self) -> str:
        step = self.call.partition(".")[0]
        return f"{reverse('run', args=[self.run_id])}?step={step}#step-{step}"

    @property
    def detail(self) -> str:
        return self.effect.result if self.effect else self.said
