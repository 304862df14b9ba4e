from django.db import models
from django.urls import reverse

from rules_app.patterns.models import Pattern
from rules_app.rules.models import Rule
from runs_app.models import Run
from thrice.core import clock
from thrice.core.fields import Json, Line, Tags, Text

# Every comparison is of this arm against one that lacks the change.
WITH = "with"
WITHOUT = "without"
ENFORCED = "enforced"


class Suite(models.Model):
    """Tasks that people keep for trials."""

    name = Line(max_length=100, unique=True)
    created_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("suite", args=[self.pk])


class TaskContent(models.Model):
    task = Text()
    task_key = Line(max_length=200)
    tags = Tags(default=list, blank=True)
    messages = Json(default=list, blank=True)
    expected = Json(null=True, blank=True)
    # The run that it was taken from, whose tool results a trial replays.
    source_run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="+")

    class Meta:
        abstract = True


class SuiteTask(TaskContent):
    suite = models.ForeignKey(Suite, models.CASCADE, related_name="tasks", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["suite", "task_key"], name="task_in_suite_once")]


class Trial(models.Model):
    class Kind(models.TextChoices):
        RULE = "rule"
        PLAYBOOK = "playbook"
        MODEL = "model"
        AUDIT = "audit"
        REPLAY = "replay"

    kind = Line(max_length=20, choices=Kind.choices)
    agent = Line(max_length=100)
    title = Text()
    pattern = models.ForeignKey(Pattern, models.SET_NULL, null=True, related_name="trials")
    # What was tried, where it is not a stored rule: a playbook's `slug` and `body`, or a `provider`.
    # A replay's has its model, and the rule and the tools as they were when it began.
    change = Json(default=dict)
    scripted = models.BooleanField(default=False)
    cancelled = models.BooleanField(default=False)
    created_by = Line(max_length=200)
    created_at = models.DateTimeField(default=clock.now)
    ended_at = models.DateTimeField(null=True, db_index=True)
    # Why a replay cannot ask its model now, and when it tries again.
    waiting = Text(blank=True)
    due_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Trial {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("trial", args=[self.pk])

    @property
    def status(self) -> str:
        return "done" if self.ended_at else "running"

    @property
    def replays(self) -> bool:
        return self.kind == self.Kind.REPLAY


class Comparison(models.Model):
    """What one change did. An audit has one for each rule, and any other trial has one."""

    class Verdict(models.TextChoices):
        HELPS = "helps"
        HURTS = "hurts"
        UNCLEAR = "unclear"

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="comparisons")
    title = Text()
    baseline = Line(max_length=40, default=WITHOUT)
    rule = models.ForeignKey(Rule, models.PROTECT, null=True, related_name="comparisons")
    rule_version = models.PositiveIntegerField(null=True)
    # The criterion that is the rule's own check, or the question that a judge is asked about each pair.
    own_criterion = Line(max_length=40, blank=True)
    question = Text(blank=True)
    verdict = Line(max_length=20, choices=Verdict.choices, default=Verdict.UNCLEAR)
    # The model obeys the rule without being told.
    unneeded = models.BooleanField(default=False)
    fixed = models.PositiveIntegerField(default=0)
    broken = models.PositiveIntegerField(default=0)
    unpicked = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["pk"]


class TrialTask(TaskContent):
    class ScoredBy(models.TextChoices):
        CHECK = "check", "by the rule’s check"
        CALL = "call", "by comparing it with the recorded call"
        JUDGE = "judge", "by a judge model"

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="tasks")
    # In a replay, the evidence is the steps where the agent was wrong.
    is_evidence = models.BooleanField(default=False)
    # For a replay: the position of the source run's step, and which of its calls, from 0, if not its words.
    step = models.PositiveIntegerField(null=True)
    call = models.PositiveIntegerField(null=True)
    scored_by = Line(max_length=20, choices=ScoredBy.choices, blank=True)


class TrialRun(models.Model):
    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="trial_run")
    task = models.ForeignKey(TrialTask, models.CASCADE, related_name="arms")
    arm = Line(max_length=40)
    # The rules that score it, as `RuleSnapshot.stored` gives them. Every arm of a task has the same ones.
    checks = Json(default=list)
    # Whether each criterion was met, by name. Null until the run is evaluated.
    criteria = Json(null=True)
    # The criteria that were met only because their check had nothing to look at, or the model did not act.
    idle = Json(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "arm"], name="arm_run_once")]


class Preference(models.Model):
    """Which output is better: 1 for the one with the change, -1 for the other, 0 for neither."""

    comparison = models.ForeignKey(Comparison, models.CASCADE, related_name="preferences", db_index=False)
    task = models.ForeignKey(TrialTask, models.CASCADE, related_name="+")
    # A judge model's, once for each order in which it was shown them.
    judged = Json(default=list)
    picked = models.SmallIntegerField(null=True)
    picked_by = Line(max_length=200, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["comparison", "task"], name="pair_preferred_once")]
