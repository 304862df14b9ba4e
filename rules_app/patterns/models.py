from django.db import models

from rules_app.models.corrections import Correction
from rules_app.models.rules import DEFAULT_CATEGORY, Rule
from runs_app.models import Reflection, Run
from runs_app.outcomes.models import Outcome
from thrice.core import addresses, clock
from thrice.core.fields import Line, Text
from thrice.core.text import shorten

DATA_POINTS_NEEDED = 3
# A measured pattern's evidence counts only while its confidence is above this.
CONFIDENCE_NEEDED = 0.7


class Pattern(models.Model):
    class Status(models.TextChoices):
        GATHERING = "gathering"
        READY = "ready"
        APPROVED = "approved"
        REJECTED = "rejected"

    agent = Line(max_length=100)
    # The draft rule.
    text = Text()
    category = Line(max_length=100, default=DEFAULT_CATEGORY)
    status = Line(max_length=20, choices=Status.choices, default=Status.GATHERING)
    # Counted from the evidence by `patterns.tally`, so that lists can sort on them.
    data_points = models.PositiveIntegerField(default=0)
    points_against = models.PositiveIntegerField(default=0)
    # Kept by `recent_failures.refresh`, and true until that moment. A full tally clears the moment.
    recent_failures = models.PositiveIntegerField(default=0)
    recent_until = models.DateTimeField(null=True, blank=True)
    # Whether any of it was written by the demo's script.
    scripted = models.BooleanField(default=False)
    tallied_at = models.DateTimeField(default=clock.now)
    # It comes from outcomes, so the analysis keeps its evidence and grouping leaves it alone.
    measured = models.BooleanField(default=False)
    confidence = models.FloatField(null=True, blank=True)

    # A `meaning.Group`, or empty when grouping must rebuild it. `revision` counts its changes.
    summary = models.BinaryField(default=b"")
    revision = models.PositiveIntegerField(default=0)

    drafted_by_model = models.BooleanField(default=False)
    # The data points when a model was last asked for a draft, and why that gave none.
    drafted_at_points = models.PositiveIntegerField(default=0)
    draft_problem = Text(blank=True)
    # A reviewer has moved evidence into it or out of it.
    arranged = models.BooleanField(default=False)
    # The same lesson, in other agents' patterns.
    shared = models.ManyToManyField("self")

    # The rule that it became, or that it strengthened.
    rule = models.ForeignKey(Rule, models.PROTECT, null=True, blank=True, related_name="patterns")
    decided_by = Line(max_length=200, blank=True)
    decided_at = models.DateTimeField(null=True, blank=True)
    points_when_decided = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        indexes = [
            models.Index(fields=["agent", "status"]),
            models.Index(fields=["status", "data_points", "id"]),
        ]
        constraints = [
            models.CheckConstraint(
                condition=~models.Q(status="approved")
                | models.Q(points_when_decided__gte=DATA_POINTS_NEEDED),
                name="pattern_approved_at_three_points",
            )
        ]

    def __str__(self) -> str:
        return shorten(self.text, 80)

    def get_absolute_url(self) -> str:
        return addresses.numbered("pattern", self.pk)

    @property
    def undecided(self) -> bool:
        return self.status in (self.Status.GATHERING, self.Status.READY)

    @property
    def confident(self) -> bool:
        return (self.confidence or 0) > CONFIDENCE_NEEDED

    @property
    def untouched(self) -> bool:
        return self.decided_at is None and not self.arranged

    def forget_draft(self) -> None:
        self.drafted_by_model, self.drafted_at_points, self.draft_problem = False, 0, ""

    @property
    def dots(self) -> list[bool]:
        return [dot < self.data_points for dot in range(DATA_POINTS_NEEDED)]


class Evidence(models.Model):
    """A reflection, correction or finding that grouping has reached, or an outcome. It pins its run."""

    class Kind(models.TextChoices):
        REFLECTION = "reflection"
        CORRECTION = "correction"
        FINDING = "finding"
        OUTCOME = "outcome"

    # Null if it holds no lesson.
    pattern = models.ForeignKey(Pattern, models.PROTECT, null=True, related_name="evidence")
    kind = Line(max_length=20, choices=Kind.choices)
    reflection = models.OneToOneField(Reflection, models.PROTECT, null=True, related_name="evidence")
    correction = models.OneToOneField(Correction, models.PROTECT, null=True, related_name="evidence")
    outcome = models.ForeignKey(Outcome, models.PROTECT, null=True, related_name="evidence")
    run = models.ForeignKey(Run, models.PROTECT, related_name="evidence")
    attempt = models.PositiveIntegerField(null=True)
    step = models.PositiveIntegerField(null=True)
    agent = Line(max_length=100)
    task_key = Line(max_length=200, db_index=True)
    text = Text()
    lesson = Text()
    opposes = models.BooleanField(default=False)
    # The rule or memory that it repeats, unless something outside the model failed the attempt.
    echo_of = Line(max_length=100, blank=True)
    outside_fault = models.BooleanField(default=False)
    # Findings with the same signature are the same mistake, whatever their vectors say.
    signature = Line(max_length=64, blank=True, db_index=True)

    vector = models.BinaryField(default=b"")
    # The encoder that made the vector, and the one that was in use; they differ after a fall-back.
    encoder = Line(max_length=300, blank=True)
    read_under = Line(max_length=300, blank=True, db_index=True)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        indexes = [
            models.Index(fields=["pattern", "id"]),
            models.Index(fields=["pattern", "id"], condition=models.Q(opposes=True), name="evidence_against"),
        ]

    def get_absolute_url(self) -> str:
        run = addresses.numbered("run", self.run_id)
        if self.step:
            return f"{run}?step={self.step}#step-{self.step}"
        if self.outcome_id:
            return f"{run}#outcomes"
        if self.correction_id:
            return f"{run}#correction-{self.correction_id}"
        return f"{run}?attempt={self.attempt}#reflection"

    @property
    def by_wording(self) -> bool:
        """The embedding model could not read it, so character n-grams placed it."""
        return self.encoder != self.read_under


class Examination(models.Model):
    """A run's steps have been searched for findings."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="examination")


class ReflectionAsked(models.Model):
    """The review model has had its turn at a run that came with no reflection."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="reflection_asked")
    # Why there is still none.
    problem = Text(blank=True)
