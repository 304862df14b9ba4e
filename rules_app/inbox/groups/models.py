from django.db import models
from django.urls import reverse

from rules_app.rules.models import Rule
from runs_app.models import Run
from thrice.core.fields import Line


class FailureGroup(models.Model):
    """An agent's waiting failures that show one cause. A decision closes it, and later ones start another."""

    class Status(models.TextChoices):
        OPEN = "open"
        APPROVED = "approved"
        DISMISSED = "dismissed"

    agent = Line(max_length=100)
    # A `folding.Cause`, and how many groups of that cause came before this one.
    kind = Line(max_length=20)
    subject = Line(max_length=200, blank=True)
    round = models.PositiveIntegerField(default=0)
    label = Line(max_length=300)
    status = Line(max_length=20, choices=Status.choices, default=Status.OPEN)
    # Counted from its members, so that the inbox need not. An open group that has none is not listed.
    runs = models.PositiveIntegerField(default=0)
    tasks = models.PositiveIntegerField(default=0)
    scripted = models.BooleanField(default=False)
    # The rule that it became, or that it strengthened.
    rule = models.ForeignKey(Rule, models.PROTECT, null=True, blank=True, related_name="+")
    decided_by = Line(max_length=200, blank=True)
    decided_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent", "kind", "subject", "round"], name="group_opened_once")
        ]

    def __str__(self) -> str:
        return self.label

    def get_absolute_url(self) -> str:
        return reverse("inbox", query={"item": f"group-{self.pk}"})

    @property
    def cause(self) -> tuple[str, str]:
        return self.kind, self.subject

    @property
    def undecided(self) -> bool:
        return self.status == self.Status.OPEN


class GroupedFailure(models.Model):
    """A run may be in several groups. Those of a decided group stay as they were at the decision."""

    group = models.ForeignKey(FailureGroup, models.CASCADE, related_name="members", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="failure_groups")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["group", "run"], name="failure_grouped_once")]
