"""Patterns, their evidence, and how far each run has been searched for evidence."""

from django.db import models
from django.urls import reverse

from rules_app.corrections.models import Correction
from rules_app.language.drafts import instruction_in
from rules_app.language.lessons import general_instruction
from rules_app.language.rewording import has_gaps, singles_somebody_out
from rules_app.rules.models import DEFAULT_CATEGORY, Rule
from runs_app.models import Feedback, Outcome, Reflection, Run
from thrice.core import clock
from thrice.core.fields import Line, Text
from thrice.core.text import shorten

DATA_POINTS_NEEDED = 3
# A measured pattern's evidence counts only while its confidence is above this.
CONFIDENCE_NEEDED = 0.7


class StandingPatterns(models.Manager["Pattern"]):
    def get_queryset(self) -> models.QuerySet["Pattern"]:
        return super().get_queryset().exclude(status=Pattern.Status.MERGED)


class Pattern(models.Model):
    class Status(models.TextChoices):
        GATHERING = "gathering"
        READY = "ready"
        APPROVED = "approved"
        REJECTED = "rejected"
        # It has lost all its evidence, and is kept so that links to it still lead somewhere.
        MERGED = "merged"

    UNDECIDED = (Status.GATHERING, Status.READY)

    agent = Line(max_length=100)
    # The draft rule or, if its notes hold no instruction, the most typical of them.
    text = Text()
    category = Line(max_length=100, default=DEFAULT_CATEGORY)
    status = Line(max_length=20, choices=Status.choices, default=Status.GATHERING)
    # Counted from the evidence by `counts.tally`, so that lists can sort on them.
    data_points = models.PositiveIntegerField(default=0)
    points_against = models.PositiveIntegerField(default=0)
    # It would be ready if a person confirmed the evidence that Thrice cannot read.
    awaits_reading = models.BooleanField(default=False)
    # Counted by `recent_failures.refresh`. The count holds until `recent_until`, which new evidence clears.
    recent_failures = models.PositiveIntegerField(default=0)
    recent_until = models.DateTimeField(null=True, blank=True)
    # Whether any of it was written by the demo's script.
    scripted = models.BooleanField(default=False)
    tallied_at = models.DateTimeField(default=clock.now)
    # It comes from outcomes, so the analysis keeps its evidence and grouping leaves it alone.
    measured = models.BooleanField(default=False)
    confidence = models.FloatField(null=True, blank=True)

    # From `neighbourhood.summarise`, or empty until grouping rebuilds it. `revision` counts its changes.
    summary = models.BinaryField(default=b"")
    revision = models.PositiveIntegerField(default=0)

    drafted_by_model = models.BooleanField(default=False)
    # The data points when a model was last asked for a draft, and why that gave none.
    drafted_at_points = models.PositiveIntegerField(default=0)
    draft_problem = Text(blank=True)
    # A reviewer has moved evidence into it or out of it.
    arranged = models.BooleanField(default=False)
    merged_into = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+")
    # The same lesson, in other agents' patterns.
    shared = models.ManyToManyField("self")

    # The rule that it became, or that it strengthened.
    rule = models.ForeignKey(Rule, models.PROTECT, null=True, blank=True, related_name="patterns")
    decided_by = Line(max_length=200, blank=True)
    decided_at = models.DateTimeField(null=True, blank=True)
    points_when_decided = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=clock.now)

    objects = StandingPatterns()
    everything = models.Manager()

    class Meta:
        indexes = [
            models.Index(fields=["agent", "status"]),
            models.Index(
                fields=["id"], condition=models.Q(awaits_reading=True), name="pattern_awaits_reading"
            ),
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
        return reverse("pattern", args=[self.pk])

    @property
    def undecided(self) -> bool:
        return self.status in self.UNDECIDED

    @property
    def confident(self) -> bool:
        return (self.confidence or 0) > CONFIDENCE_NEEDED

    @property
    def draft(self) -> str:
        """The rule that it offers. Empty if its notes only tell what happened, or hold for one task alone."""
        if self.status == self.Status.APPROVED:
            return self.text
        if self.measured:
            return "" if singles_somebody_out(self.text) else self.text
        draft = general_instruction(self.text) if self.drafted_by_model else instruction_in(self.text)
        return "" if has_gaps(draft) else draft

    def forget_draft(self) -> None:
        self.drafted_by_model, self.drafted_at_points, self.draft_problem = False, 0, ""

    @property
    def dots(self) -> list[bool]:
        return [dot < self.data_points for dot in range(DATA_POINTS_NEEDED)]


class Evidence(models.Model):
    """A reflection, correction, comment, finding or outcome on a lesson. Its run cannot be deleted."""

    class Kind(models.TextChoices):
        REFLECTION = "reflection"
        CORRECTION = "correction"
        FEEDBACK = "feedback", "An end user’s comment"
        FINDING = "finding"
        OUTCOME = "outcome"

    class Unsure(models.TextChoices):
        UNREAD = "unread", "Thrice cannot tell whether this is for the lesson or against it."
        VETOED = "vetoed", "The review model takes this for another lesson."

    # A note is evidence that a person or a model wrote, unlike what Thrice finds or measures.
    NOTES = (Kind.REFLECTION, Kind.CORRECTION, Kind.FEEDBACK)

    # Null if it holds no lesson, or is waiting for its first pattern.
    pattern = models.ForeignKey(Pattern, models.PROTECT, null=True, related_name="evidence")
    kind = Line(max_length=20, choices=Kind.choices)
    reflection = models.OneToOneField(Reflection, models.PROTECT, null=True, related_name="evidence")
    correction = models.OneToOneField(Correction, models.PROTECT, null=True, related_name="evidence")
    feedback = models.OneToOneField(Feedback, models.PROTECT, null=True, related_name="evidence")
    outcome = models.ForeignKey(Outcome, models.PROTECT, null=True, related_name="evidence")
    run = models.ForeignKey(Run, models.PROTECT, related_name="evidence")
    attempt = models.PositiveIntegerField(null=True)
    step = models.PositiveIntegerField(null=True)
    agent = Line(max_length=100)
    task_key = Line(max_length=200, db_index=True)
    text = Text()
    lesson = Text()
    opposes = models.BooleanField(default=False)
    # Grouping has yet to place it, or to look at it again.
    waiting = models.BooleanField(default=False)
    # The reviewer who said that it belongs here.
    placed_by = Line(max_length=200, blank=True)
    # Why it is shown and not counted, until a reviewer decides.
    unsure = Line(max_length=20, choices=Unsure.choices, blank=True)
    # The review model has had its chance to veto it in this pattern.
    model_checked = models.BooleanField(default=False)
    # The review model's general lesson from it, and the language that was asked for.
    distilled = Text(blank=True)
    distilled_in = Line(max_length=10, blank=True)
    # The note is in another language than that, so the distilled lesson stands for it in grouping.
    translated = models.BooleanField(default=False)
    # The rule or memory that it repeats, unless something outside the model failed the attempt.
    echo_of = Line(max_length=100, blank=True)
    outside_fault = models.BooleanField(default=False)
    # Findings with the same signature are the same mistake, whatever their vectors say.
    signature = Line(max_length=64, blank=True, db_index=True)

    vector = models.BinaryField(default=b"")
    # The encoder that made the vector, and the one that was in use; they differ after a fall-back.
    encoder = Line(max_length=300, blank=True)
    read_under = Line(max_length=300, blank=True, db_index=True)
    # A fingerprint of the words that the vector was made from.
    read_as = Line(max_length=64, blank=True)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        indexes = [
            models.Index(fields=["pattern", "id"]),
            models.Index(fields=["pattern", "id"], condition=models.Q(opposes=True), name="evidence_against"),
            models.Index(fields=["agent", "id"]),
            # These find the latest notes of the agents that have a review model, past any number of others.
            models.Index(fields=["agent", "reflection"], name="evidence_agent_reflections"),
            models.Index(
                fields=["agent", "created_at", "correction"],
                condition=models.Q(correction__gt=0),
                name="evidence_agent_corrections",
            ),
            models.Index(fields=["id"], condition=models.Q(waiting=True), name="evidence_waiting"),
        ]

    def get_absolute_url(self) -> str:
        run = reverse("run", args=[self.run_id])
        if self.step:
            return f"{run}?step={self.step}#step-{self.step}"
        if self.outcome_id:
            return f"{run}#outcomes"
        if self.feedback_id:
            return f"{run}#feedback"
        if self.correction_id:
            return f"{run}#correction-{self.correction_id}"
        return f"{run}?attempt={self.attempt}#reflection"

    @property
    def quote(self) -> str:
        """A reflection tells a whole attempt, so only its lesson is quoted."""
        return self.lesson if self.kind == self.Kind.REFLECTION else self.text

    @property
    def wording(self) -> str:
        """What is compared with other notes."""
        return self.distilled if self.translated else self.quote

    @property
    def by_wording(self) -> bool:
        """The embedding model could not read it, so character n-grams placed it."""
        return self.encoder != self.read_under


# A withdrawn correction is still shown in its pattern, but draws no note to it and has no say on its lesson.
STANDING_NOTES = models.Q(kind__in=[Evidence.Kind.REFLECTION, Evidence.Kind.FEEDBACK]) | models.Q(
    correction__withdrawn=False
)


class NearMiss(models.Model):
    """A note that nearly joined a pattern, offered there as "also this?"."""

    pattern = models.ForeignKey(Pattern, models.CASCADE, related_name="near_misses")
    evidence = models.ForeignKey(Evidence, models.CASCADE, related_name="+")
    score = models.FloatField(default=0)
    # A reviewer has said no.
    dismissed = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pattern", "evidence"], name="near_miss_offered_once")]


class Examination(models.Model):
    """A run's steps have been searched for findings."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="examination")


class ReflectionAsked(models.Model):
    """The review model has had its turn at a run that came with no reflection."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="reflection_asked")
    # Why there is still none.
    problem = Text(blank=True)
