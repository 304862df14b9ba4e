from django.db import models

from rules_app.rules.models import Rule, RuleVersion
from runs_app.models import Run
from thrice.core import clock
from thrice.core.fields import Line


class Rollout(models.Model):
    """One comparison. It lasts while the rule says and does the same, however its share changes."""

    rule = models.ForeignKey(Rule, models.PROTECT, related_name="rollouts")
    # Its assignments are those of this version and of later ones, up to the next rollout's.
    first = models.ForeignKey(RuleVersion, models.PROTECT, related_name="+")
    started_at = models.DateTimeField(default=clock.now)
    ended_at = models.DateTimeField(null=True)
    # What a worker last found, if that was clear. It is only for the inbox: pages compare afresh.
    verdict = Line(max_length=20, blank=True)
    # The verdict despite which a person let it go on.
    dismissed = Line(max_length=20, blank=True)

    def __str__(self) -> str:
        return f"The rollout of rule {self.rule_id}"

    def get_absolute_url(self) -> str:
        return f"{self.rule.get_absolute_url()}#rollout"


class Assignment(models.Model):
    """The side that one run was on, as its receipt has it."""

    class Doubt(models.TextChoices):
        NO_KEY = "no_key"
        OTHER_TASK = "other_task"

    run = models.ForeignKey(Run, models.CASCADE, related_name="assignments", db_index=False)
    rule = models.ForeignKey(Rule, models.PROTECT, related_name="+", db_index=False)
    version = models.PositiveIntegerField()
    # The runs with one draw were sent to a side together, so they are one task.
    draw = models.BigIntegerField(null=True)
    share = models.PositiveSmallIntegerField()
    given = models.BooleanField()
    # Why it does not count, if it does not.
    doubt = Line(max_length=20, choices=Doubt.choices, blank=True)

    class Meta:
        indexes = [models.Index(fields=["rule", "doubt", "run", "version"], name="assignments_of_rule")]
        constraints = [models.UniqueConstraint(fields=["run", "rule"], name="run_assigned_once")]
