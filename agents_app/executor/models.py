from django.db import models

from agents_app.agents.models import Agent
from runs_app.models import Run
from thrice.core import clock
from thrice.core.fields import Json, Line, Text


class Execution(models.Model):
    """Who may work on a run. Queued has `due_at`, running has `lease_until`, and anything else has neither.

    Both are on the database's clock, so that workers need not agree about the time.
    """

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="execution")
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="executions")
    # The batch that started it as a rerun.
    batch = models.ForeignKey("agents_app.Batch", models.SET_NULL, null=True, related_name="executions")
    # The run is offered no tool that changes anything.
    read_only = models.BooleanField(default=False)
    # Slugs of playbooks that the run reads beside its agent's own, whatever their tags.
    playbooks = Json(default=list)
    due_at = models.DateTimeField(null=True)
    lease_until = models.DateTimeField(null=True)
    worker = Line(max_length=200, blank=True)
    # Goes up whenever the run changes hands; a write that carries an older value is refused.
    fence = models.PositiveIntegerField(default=0)
    # Claims in a row that ended with no step recorded and no word from their worker.
    strikes = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(
                fields=["due_at"], condition=models.Q(due_at__isnull=False), name="execution_queued"
            ),
            models.Index(
                fields=["lease_until"],
                condition=models.Q(lease_until__isnull=False),
                name="execution_running",
            ),
        ]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(due_at=None) | models.Q(lease_until=None),
                name="execution_queued_or_running",
            )
        ]


class Effect(models.Model):
    """A mutating call under its idempotency key. It is committed before anything is sent."""

    class State(models.TextChoices):
        # It may have reached the server. Unless its sender is still at work, the outcome is unknown.
        SENDING = "sending"
        DONE = "done"
        # Certainly not applied: it was refused, or never left.
        NOT_DONE = "not_done"

    key = Line(max_length=64, unique=True)
    intent = models.UUIDField(db_index=True)
    tool = Line(max_length=64)
    arguments = Json()
    state = Line(max_length=20, choices=State.choices)
    result = Text(blank=True)
    # An earlier try has an unknown outcome, so a refusal does not prove that it was never applied.
    in_doubt = models.BooleanField(default=False)
    # Null unless the tool names a call that verifies it.
    verified = models.BooleanField(null=True)
    # The call that sent it last, and the lease that it held.
    run = models.ForeignKey(Run, models.PROTECT, related_name="effects")
    attempt = models.PositiveIntegerField()
    call = Line(max_length=30)
    fence = models.PositiveIntegerField()
    created_at = models.DateTimeField(default=clock.now)
