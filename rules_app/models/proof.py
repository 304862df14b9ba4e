import uuid

from django.db import models

from rules_app.models.corrections import Correction
from rules_app.models.rules import Rule, RuleVersion
from runs_app.models import Run
from thrice.core import clock
from thrice.core.fields import Line, Text


class Example(models.Model):
    """A corrected output that a rule keeps. Editing one drops it and adds another, so receipts stay true."""

    rule = models.ForeignKey(Rule, models.PROTECT, related_name="examples")
    correction = models.ForeignKey(Correction, models.PROTECT, related_name="examples")
    task = Text()
    output = Text()
    # The task that it came from, by its key and by its words. That task is never shown it.
    task_key = Line(max_length=200)
    task_hash = Line(max_length=64)
    dropped = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return f"Example {self.pk} of rule {self.rule_id}"

    def get_absolute_url(self) -> str:
        return f"{self.rule.get_absolute_url()}#examples"


class CheckResult(models.Model):
    """How one run fared against one rule's check."""

    class Outcome(models.TextChoices):
        OBEYED = "obeyed", "Obeyed unaided"
        RETRIED = "retried", "Obeyed on a later try"
        REPAIRED = "repaired"
        BROKEN = "broken"
        NOT_APPLICABLE = "not_applicable", "Did not apply"

    run = models.ForeignKey(Run, models.CASCADE, related_name="check_results", db_index=False)
    rule = models.ForeignKey(Rule, models.PROTECT, related_name="check_results", db_index=False)
    version = models.ForeignKey(RuleVersion, models.PROTECT, related_name="+", db_index=False)
    outcome = Line(max_length=20, choices=Outcome.choices)
    # What was wrong, at the end or before it was put right.
    message = Text(blank=True)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        indexes = [models.Index(fields=["rule", "created_at"])]
        constraints = [models.UniqueConstraint(fields=["run", "rule"], name="rule_checked_once_a_run")]


class Unchecked(models.Model):
    """A reported run that waits for its checks."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="unchecked")
    # The mechanical checks are done, and only questions for a judge are left.
    needs_judge = models.BooleanField(default=False)
    # New whenever more of the run arrives, so that results about less of it are not saved.
    ticket = models.UUIDField(default=uuid.uuid4)
