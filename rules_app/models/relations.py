from django.db import models
from django.urls import reverse

from rules_app.models.corrections import Correction
from rules_app.models.rules import Rule
from thrice.core import clock
from thrice.core.fields import Line, Text


class RuleReading(models.Model):
    """The vector of a rule's text, as of the version that was last compared with the other rules."""

    rule = models.OneToOneField(Rule, models.CASCADE, primary_key=True, related_name="reading")
    version = models.PositiveIntegerField()
    vector = models.BinaryField()
    encoder = Line(max_length=300)
    read_under = Line(max_length=300)


class RulePair(models.Model):
    """Two rules on one subject. It is a conflict if it has a reason."""

    class Redundancy(models.TextChoices):
        DUPLICATE = "duplicate"
        SUPERSEDED = "superseded"

    older = models.ForeignKey(Rule, models.CASCADE, related_name="pairs_as_older")
    newer = models.ForeignKey(Rule, models.CASCADE, related_name="pairs_as_newer")
    # Of what the two say. When that changes, the pair is judged afresh.
    fingerprint = Line(max_length=64)
    # Whether one run can be given both.
    overlaps = models.BooleanField(default=True)
    reason = Text(blank=True)
    # A model's opinion: null until it is asked.
    model_sees_conflict = models.BooleanField(null=True)
    opinion = Text(blank=True)
    redundant = models.ForeignKey(Rule, models.CASCADE, null=True, related_name="redundant_in")
    redundancy = Line(max_length=20, choices=Redundancy.choices, blank=True)
    both_kept = models.BooleanField(default=False)
    decided_by = Line(max_length=200, blank=True)
    found_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["older", "newer"], name="rules_paired_once")]

    def __str__(self) -> str:
        return f"Rules {self.older_id} and {self.newer_id}"

    def get_absolute_url(self) -> str:
        return f"{reverse('inbox')}?item=conflict-{self.pk}"

    @property
    def ranked(self) -> tuple[Rule, Rule]:
        """The one that prevails comes first: a person's over a learned one, and otherwise the newer."""
        outranks = (self.older.origin, self.newer.origin) == (Rule.Origin.PERSON, Rule.Origin.LEARNED)
        return (self.older, self.newer) if outranks else (self.newer, self.older)

    def other_than(self, rule: Rule) -> Rule:
        return self.newer if rule.pk == self.older_id else self.older


class Repeat(models.Model):
    """A correction that is about the same thing as a rule which already existed, and why that happened."""

    class Cause(models.TextChoices):
        NOT_YET = "not_yet", "The rule did not exist yet"
        OUT_OF_SCOPE = "out_of_scope", "The run was out of the rule’s scope"
        OVER_BUDGET = "over_budget", "The rule was cut by the token budget"
        EXPIRED = "expired", "The rule had expired"
        IGNORED = "ignored", "The rule was delivered and ignored"
        NO_RECEIPT = (
            "no_receipt",
            "The rule was in force, but the run has no receipt to show that it was read",
        )
        CONTRADICTS = "contradicts", "This says the opposite of the rule"

    correction = models.OneToOneField(Correction, models.CASCADE, related_name="repeat")
    rule = models.ForeignKey(Rule, models.CASCADE, related_name="repeats")
    cause = Line(max_length=20, choices=Cause.choices)
