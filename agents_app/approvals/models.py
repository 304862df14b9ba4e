from django.db import models
from django.urls import reverse

from agents_app.executor.models import Effect
from runs_app.models import Run
from runs_app.runs.stopped import Objection
from thrice.core import clock
from thrice.core.fields import Json, Line, Text


class Hold(models.Model):
    """A call that waits for a person. Its run holds no worker meanwhile. An outside agent's has no run."""

    class Kind(models.TextChoices):
        APPROVAL = "approval", "Needs approval"
        REPEAT = "repeat", "May be a repeat"
        RULE = "rule", "Held by a rule"
        UNKNOWN = "unknown", "Outcome unknown"

    class State(models.TextChoices):
        WAITING = "waiting"
        APPROVED = "approved"
        REJECTED = "rejected"
        SETTLED = "settled"
        EXPIRED = "expired"
        CANCELLED = "cancelled"

    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="holds")
    # `position.index`: the model's turn, and which of its calls.
    call = Line(max_length=30, blank=True)
    kind = Line(max_length=20, choices=Kind.choices)
    tool = Line(max_length=200)
    arguments = Json()
    # What the person is shown beside the call: what was sent before, or the effect whose outcome is unknown.
    effects = models.ManyToManyField(Effect, related_name="holds")
    # The rules that the call breaks, and that let a reviewer decide: each an `Objection` as a dictionary.
    objections = Json(default=list)
    state = Line(max_length=20, choices=State.choices, default=State.WAITING)
    edited_arguments = Json(null=True)
    note = Text(blank=True)
    decided_by = Line(max_length=200, blank=True)
    decided_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=clock.now)

    # The rest is for an agent that runs elsewhere. The key is a hash of the call and its conversation.
    agent = Line(max_length=100, blank=True)
    key = Line(max_length=64, blank=True)
    session = Line(max_length=200, blank=True)
    # The user's latest message, which names it in the inbox.
    request = Text(blank=True)
    # Its latest messages and calls, for the reviewer, until the hold runs out.
    conversation = Json(null=True)
    # When the agent was told that it may send the call.
    used_at = models.DateTimeField(null=True)
    # The runs that show the call, and the one in which it was sent.
    reported_in = models.ManyToManyField(Run, related_name="outside_holds")
    sent_in = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["agent", "key"]), models.Index(fields=["agent", "expires_at"])]
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "key"], condition=models.Q(state="waiting", run=None), name="call_waits_once"
            ),
            models.UniqueConstraint(
                fields=["run"], condition=models.Q(state="waiting"), name="run_waits_once"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.tool} in run {self.run_id}" if self.run_id else f"{self.tool} by {self.agent}"

    def get_absolute_url(self) -> str:
        return (
            reverse("run", args=[self.run_id]) if self.run_id else f"{reverse('inbox')}?item=hold-{self.pk}"
        )

    @property
    def objected(self) -> list[Objection]:
        return [Objection(**each) for each in self.objections]

    @property
    def approvals(self) -> dict[int, str]:
        """By rule id, what its approval lets pass."""
        return {each.rule_id: f"{self.decided_by} approved it. {each.problem}" for each in self.objected}

    @property
    def step(self) -> int:
        return int(self.call.partition(".")[0])

    @property
    def call_number(self) -> int:
        """Its place among its step's calls, from 1."""
        return int(self.call.partition(".")[2]) + 1
