"""A run, with its attempts, their steps, and the reflections on those that failed."""

import re
import uuid
from datetime import datetime

from django.db import models
from django.db.models import Q
from django.urls import reverse

from runs_app.runs.records import HASHED_KEY
from thrice.core import clock
from thrice.core.errors import Conflict
from thrice.core.fields import Json, Line, Tags, Text
from thrice.core.text import shorten

# The sources of runs that were not executed here.
OUTSIDE = ("reported", "imported")
PANEL_TAG = "panel-turn"
# A member's turn on a panel is a run, but not the agent's own work: nobody reviews, retries or tries it.
OWN_WORK = ~Q(tags__has=PANEL_TAG, source="executed")


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    ERRORED = "errored"
    CANCELLED = "cancelled"
    UNSCORED = "unscored"


UNFINISHED = (Status.QUEUED, Status.RUNNING, Status.WAITING)
JUDGED = (Status.SUCCEEDED, Status.FAILED)
REVIEWABLE = (*JUDGED, Status.UNSCORED)
# It came to a result, and nothing found fault with that.
PASSING = (Status.SUCCEEDED, Status.UNSCORED)
# The outside runs whose tool calls grouping has yet to search for mistakes. A partial index holds just these.
# SQLite uses that index only if the condition has no `IN`, and hides the status behind a double negation.
UNGROUPED_RUNS = (
    Q(grouped_at=None, tool_calls__gt=0)
    & (Q(source="reported") | Q(source="imported"))
    & ~(~Q(status="failed") & ~Q(status="unscored"))
)


class _Listed(models.Manager["Run"]):
    def get_queryset(self) -> models.QuerySet["Run"]:
        return super().get_queryset().exclude(source__in=UNLISTED)


class Run(models.Model):
    class Source(models.TextChoices):
        EXECUTED = "executed"
        REPORTED = "reported"
        IMPORTED = "imported"
        TRIAL = "trial"
        # A heartbeat that found all well. Like a trial's run, it is in no list or count.
        QUIET = "quiet"

    # A slug and no foreign key, so that agents running elsewhere need no set-up.
    agent = Line(max_length=100)
    task = Text()
    task_key = Line(max_length=200)
    # Shared by the runs that are turns of one conversation.
    session = Line(max_length=200, blank=True)
    # Of an outside run: how many of the user's messages are known to open turns that other runs hold.
    earlier_turns = models.PositiveIntegerField(default=0, db_default=0)
    # Of a report with calls: a hash of how it ends, by which a later report is known to repeat it.
    ending = Line(max_length=32, blank=True, default="", db_default="")
    # The id by which the sender knows the person that the run was for.
    user = Line(max_length=200, blank=True)
    intent = models.UUIDField(default=uuid.uuid4, db_index=True)
    tags = Tags(default=list, blank=True)
    # The sender's own labels, such as a release.
    metadata = Json(default=dict, blank=True)
    # The conversation before the task, as OpenAI-style messages.
    messages = Json(default=list, blank=True)
    expected = Json(null=True, blank=True)
    # The calls that the task asks for, each `{name, arguments}`. Null means that nobody said.
    expected_calls = Json(null=True, blank=True)
    # The digest of the `Toolset` that its model was offered, if an outside run came with one.
    toolset = Line(max_length=32, blank=True)
    source = Line(max_length=20, choices=Source.choices, default=Source.EXECUTED)
    rerun_of = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="reruns")
    follows = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="follow_ups")
    import_key = Line(max_length=64, blank=True)
    # Whatever an imported record held that has no field here.
    extra = Json(default=dict, blank=True)
    started_by = Line(max_length=200, blank=True)

    status = Line(max_length=20, choices=Status.choices, default=Status.QUEUED)
    phase = Line(max_length=20, blank=True)
    # Why it is waiting, or how it went wrong.
    reason = Text(blank=True)
    # It failed on a budget and not on its attempts, so it can be resumed.
    over_budget = models.BooleanField(default=False)
    output = Text(blank=True)
    score = models.FloatField(null=True, blank=True)
    attempt_count = models.PositiveIntegerField(default=0)
    tool_calls = models.PositiveIntegerField(default=0)
    model = Line(max_length=200, blank=True)
    scripted = models.BooleanField(default=False)
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    cost = models.FloatField(default=0)
    # Of an outside run: the tokens that no price is known for, and that `cost` therefore leaves out.
    unpriced_tokens = models.PositiveBigIntegerField(default=0)
    # Time spent working, without the time spent queued or waiting.
    seconds = models.FloatField(default=0)

    # While there is a verdict, `status` follows it and the evaluator's is kept here.
    verdict = models.BooleanField(null=True, blank=True)
    verdict_by = Line(max_length=200, blank=True)
    evaluated_status = Line(max_length=20, blank=True)
    reviewed_at = models.DateTimeField(null=True, blank=True)
    reviewed_by = Line(max_length=200, blank=True)

    # When it began and ended. An outside run has its own times if it came with any.
    created_at = models.DateTimeField(default=clock.now, db_index=True)
    finished_at = models.DateTimeField(null=True, blank=True)
    # When Thrice first stored it, which for an old log is much later.
    arrived_at = models.DateTimeField(default=clock.now, db_index=True)
    # Imported with no time of its own. Its date is only that of the import, so charts leave it out.
    undated = models.BooleanField(default=False)
    # By retention or by erasure. Nothing adds steps to the run afterwards.
    steps_removed_at = models.DateTimeField(null=True, blank=True)
    erased_at = models.DateTimeField(null=True, blank=True)
    # When grouping took it out of `UNGROUPED_RUNS`. It stays null for a run that was never among them.
    grouped_at = models.DateTimeField(null=True, blank=True)

    # A trial's runs stay out of every list, count and lesson unless they are asked for by name.
    objects = _Listed()
    everything = models.Manager()

    class Meta:
        indexes = [
            models.Index(fields=["agent", "id"]),
            models.Index(fields=["agent", "created_at"], name="run_agent_time"),
            # The list's page and its counts read this alone, and not the runs with their long texts.
            models.Index(
                fields=["created_at", "id", "status", "source", "agent", "reviewed_at", "erased_at"],
                name="run_listed",
            ),
            models.Index(fields=["status", "id"]),
            models.Index(fields=["agent", "task_key"]),
            models.Index(fields=["task_key", "id"]),
            models.Index(fields=["session", "id"], name="run_session"),
            models.Index(fields=["ending", "agent"], condition=~Q(ending=""), name="run_ending"),
            models.Index(fields=["user", "id"], name="run_user"),
            models.Index(fields=["agent", "status", "id"]),
            models.Index(fields=["status", "id"], condition=Q(reviewed_at=None), name="run_unreviewed"),
            models.Index(fields=["reviewed_at"], condition=Q(reviewed_at__isnull=False), name="run_reviewed"),
            models.Index(fields=["id"], condition=UNGROUPED_RUNS, name="run_ungrouped"),
            models.Index(fields=["toolset"], condition=Q(toolset__gt=""), name="run_toolset"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "import_key"], condition=~Q(import_key=""), name="run_imported_once"
            )
        ]

    phases = ("planning", "executing", "evaluating", "reflecting")

    def __str__(self) -> str:
        return f"Run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    def refuse_if_erased(self, done: str) -> None:
        """Reads the row again, since the erasure may have come after this run was loaded."""
        stored = Run.everything.filter(pk=self.pk).values_list("erased_at", flat=True)
        if stored.first():
            raise Conflict(f"Run {self.pk} was erased, so it cannot be {done}.")

    @property
    def given_key(self) -> str:
        """Its task key, unless that is only its session or a hash of its task."""
        made = self.task_key == self.session or re.match(HASHED_KEY, self.task_key)
        return "" if made else self.task_key

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def reviewable(self) -> bool:
        return self.status in REVIEWABLE and self.listed and not self.erased_at

    @property
    def correctable(self) -> bool:
        return self.finished and self.listed and not self.erased_at

    @property
    def listed(self) -> bool:
        return self.source not in UNLISTED

    @property
    def in_trial(self) -> bool:
        return self.source == self.Source.TRIAL

    @property
    def resumable(self) -> bool:
        if self.steps_removed_at or self.erased_at:
            return False
        over_budget = self.status == Status.FAILED and self.over_budget and self.verdict is None
        return self.source == self.Source.EXECUTED and (
            over_budget or self.status in (Status.ERRORED, Status.CANCELLED)
        )

    @property
    def has_own_time(self) -> bool:
        return self.source in OUTSIDE and self.created_at != self.arrived_at

    @property
    def ruled_at(self) -> datetime:
        """The moment whose rules it is held to if it has no receipt.

        A live trace's clock is not relied on for that: one that runs slow would escape every new rule.
        """
        if self.source == self.Source.REPORTED and "trace_id" in self.extra:
            return self.arrived_at
        return self.created_at

    @property
    def progress(self) -> str:
        """Changes whenever a page that watches the run has something new to show."""
        return f"{self.status}.{self.phase}.{self.attempt_count}.{self.seconds}.{len(self.reason)}"


# The sources that `Run.objects` leaves out.
UNLISTED = (Run.Source.TRIAL, Run.Source.QUIET)


class Toolset(models.Model):
    """The definitions of an outside agent's tools, stored once for all the runs that came with them."""

    digest = Line(max_length=32, primary_key=True)
    definitions = Json()


class Attempt(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="attempts", db_index=False)
    number = models.PositiveIntegerField()
    output = Text(blank=True)
    concluded = models.BooleanField(default=False)
    # Null until it is concluded, and afterwards if nothing could score it.
    passed = models.BooleanField(null=True)
    score = models.FloatField(null=True)
    # What each evaluator said, as `records.Finding` dictionaries.
    findings = Json(default=list)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="attempt_numbered_once")]


class Step(models.Model):
    class Kind(models.TextChoices):
        SYSTEM = "system"
        USER = "user"
        ASSISTANT = "assistant"
        TOOL = "tool"
        PLAN = "plan"
        EVALUATION = "evaluation"
        REFLECTION = "reflection"
        REPAIR = "repair"
        NOTICE = "notice"

    run = models.ForeignKey(Run, models.CASCADE, related_name="steps", db_index=False)
    # Counted through the whole run, from 1.
    position = models.PositiveIntegerField()
    attempt = models.PositiveIntegerField()
    kind = Line(max_length=20, choices=Kind.choices)
    name = Line(max_length=200, blank=True)
    text = Text(blank=True)
    # An assistant's `calls`, `reasoning`, `ending` and `raw` turn; a tool result's `call_id`.
    data = Json(default=dict)
    is_error = models.BooleanField(default=False)
    input_tokens = models.PositiveIntegerField(default=0)
    output_tokens = models.PositiveIntegerField(default=0)
    seconds = models.FloatField(null=True)
    # In dollars, or null if it is not known.
    cost = models.FloatField(null=True)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["run", "position"], name="step_recorded_once")]


class Reflection(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="reflections")
    attempt = models.PositiveIntegerField()
    agent = Line(max_length=100)
    text = Text()
    lesson = Text()
    # "Be more careful" and its like.
    empty_advice = models.BooleanField(default=False)
    # By the review model, for a run that came without one.
    written_later = models.BooleanField(default=False)
    # The position of the first wrong step, if its writer named one.
    step = models.PositiveIntegerField(null=True, blank=True)
    # What its writer was not shown, because the run did not fit the model's context.
    left_out = Line(max_length=300, blank=True)
    created_at = models.DateTimeField(default=clock.now)
    # Null until grouping has taken it up.
    grouped_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["agent", "id"]),
            models.Index(fields=["id"], condition=Q(grouped_at=None), name="reflection_ungrouped"),
        ]

    def __str__(self) -> str:
        return shorten(self.lesson, 80)

    def get_absolute_url(self) -> str:
        return f"{reverse('run', args=[self.run_id])}?attempt={self.attempt}#reflection"

    @property
    def step_url(self) -> str:
        return f"{reverse('run', args=[self.run_id])}?step={self.step}#step-{self.step}"
