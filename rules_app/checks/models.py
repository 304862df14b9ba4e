import uuid

from django.db import models
from django.urls import reverse

from rules_app.checks.outcomes import Flag, Outcome
from rules_app.rules.models import Rule, RuleVersion
from runs_app.models import Run, Status
from thrice.core import clock
from thrice.core.fields import Json, Line, Text


class CheckResult(models.Model):
    """How one run fared against one rule's check."""

    Outcome = Outcome

    class Uncounted(models.TextChoices):
        IMPORTED = "imported"
        RESENT = "resent", "A report that was sent again"

    run = models.ForeignKey(Run, models.CASCADE, related_name="check_results", db_index=False)
    rule = models.ForeignKey(Rule, models.PROTECT, related_name="check_results", db_index=False)
    version = models.ForeignKey(RuleVersion, models.PROTECT, related_name="+", db_index=False)
    outcome = Line(max_length=20, choices=Outcome.choices)
    # What was wrong, at the end or before it was put right.
    message = Text(blank=True)
    # A task that was held out of the rule's rollout cannot disobey it, so how it fared is kept apart.
    kept_untold = models.BooleanField(null=True)
    # A `Flag` for each step that it did not simply pass. Null if it was stored before these were kept.
    places = Json(null=True)
    # Why it says nothing of obedience, if it does not.
    uncounted = Line(max_length=20, choices=Uncounted.choices, blank=True, default="")
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        indexes = [models.Index(fields=["rule", "created_at"])]
        constraints = [models.UniqueConstraint(fields=["run", "rule"], name="rule_checked_once_a_run")]

    def get_absolute_url(self) -> str:
        place = {name: at for name, at in {"step": self.step, "call": self.call}.items() if at}
        fragment = "-".join(["step", *map(str, place.values())]) if place else None
        return reverse("run", args=[self.run_id], query=place, fragment=fragment)

    @property
    def counted(self) -> bool:
        return not self.uncounted

    @property
    def flags(self) -> list[Flag]:
        return [Flag(**place) for place in self.places or ()]

    @property
    def flag(self) -> Flag | None:
        """The first step that gave it its outcome."""
        return next((flag for flag in self.flags if flag.outcome == self.outcome), None)

    @property
    def step(self) -> int | None:
        return self.flag.step if self.flag else None

    @property
    def call(self) -> int | None:
        return self.flag.call if self.flag else None


class Backfill(models.Model):
    """Imported runs that wait to be scored: those with ids from `first` to `last`, for one rule or all."""

    rule = models.ForeignKey(Rule, models.CASCADE, null=True, related_name="+")
    first = models.BigIntegerField(default=0)
    last = models.BigIntegerField(default=2**62)
    created_at = models.DateTimeField(default=clock.now)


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
