import uuid

from django.db import models

from rules_app.rules.models import Rule, RuleVersion
from runs_app.models import Run, Status
from thrice.core import clock
from thrice.core.fields import Json, Line, Text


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
    # A task that was held out of the rule's rollout cannot disobey it, so how it fared is kept apart.
    kept_untold = models.BooleanField(null=True)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        indexes = [models.Index(fields=["rule", "created_at"])]
        constraints = [models.UniqueConstraint(fields=["run", "rule"], name="rule_checked_once_a_run")]


class Unchecked(models.Model):
    """A reported run that waits for its checks."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="unchecked")
    # The mechanical checks are done, and only questions for a judge are left.
    needs_judge = models.BooleanField(default=False)
    # One of those questions is an enforced check's, so its answer could fail the run.
    may_fail = models.BooleanField(default=False)
    # Set once the run has had to wait for an admin to choose a judge: the status that it had before.
    withheld = Line(max_length=20, choices=Status.choices, blank=True)
    # What the judge has said so far: for the fingerprint of each question, a list of its replies.
    replies = Json(default=dict)
    # New whenever more of the run arrives, so that results about less of it are not saved.
    ticket = models.UUIDField(default=uuid.uuid4)
