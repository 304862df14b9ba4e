from datetime import datetime

from django.db import models
from django.urls import reverse

from agents_app.agents.models import Agent
from agents_app.pipelines.models import Pipeline, PipelineRun
from agents_app.schedules.timing import MAX_CRON_LENGTH, Timing
from runs_app.models import Run
from thrice.core import clock
from thrice.core.fields import Line, Tags, Text


class Schedule(models.Model):
    class IfMissed(models.TextChoices):
        LATEST = "latest", "Run the latest one late"
        SKIP = "skip", "Skip them"
        ALL = "all", "Run each of them, in order"

    class IfOverlapping(models.TextChoices):
        SKIP = "skip", "Skip the new slot"
        WAIT = "wait", "Start when it has ended"
        ALLOW = "allow", "Run both at once"

    # An agent's heartbeat is named `heartbeat:AGENT`, which no other schedule can be.
    slug = Line(max_length=120, unique=True)
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, blank=True, related_name="schedules")
    pipeline = models.ForeignKey(Pipeline, models.PROTECT, null=True, blank=True, related_name="schedules")
    # Its task is its agent's checklist.
    heartbeat = models.BooleanField(default=False)
    task = Text(blank=True)
    tags = Tags(default=list, blank=True)
    cron = Line(max_length=MAX_CRON_LENGTH)
    time_zone = Line(max_length=60)
    if_missed = Line(max_length=10, choices=IfMissed.choices, default=IfMissed.LATEST)
    if_overlapping = Line(max_length=10, choices=IfOverlapping.choices, default=IfOverlapping.SKIP)
    paused = models.BooleanField(default=False)

    # When it was created, resumed or given new times. No earlier slot fires, whatever the clock says.
    since = models.DateTimeField(default=clock.now)
    # The first slot that has not been dealt with, and what the clock said when that was worked out.
    next_at = models.DateTimeField(default=clock.now)
    advanced_at = models.DateTimeField(default=clock.now)
    # If nothing has started by then, the schedule is reported as a problem.
    overdue_at = models.DateTimeField(default=clock.now)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(agent=None) ^ models.Q(pipeline=None), name="schedule_starts_one_thing"
            )
        ]

    def __str__(self) -> str:
        return self.slug

    def get_absolute_url(self) -> str:
        if self.heartbeat:
            return reverse("checklist", args=[self.agent])
        return reverse("schedule", args=[self.slug])

    @property
    def timing(self) -> Timing:
        return Timing(self.cron, self.time_zone)

    @property
    def target(self) -> Agent | Pipeline | None:
        return self.agent or self.pipeline

    @property
    def overdue(self) -> bool:
        return not self.paused and self.overdue_at < clock.now()

    @property
    def next_times(self) -> list[datetime]:
        return [] if self.paused else self.timing.preview(max(clock.now(), self.since))


class Firing(models.Model):
    """What became of one slot, or of one press of "Run now"."""

    class State(models.TextChoices):
        # For the schedule's previous run to end.
        WAITING = "waiting"
        STARTED = "started"
        MISSED = "missed"
        SKIPPED = "skipped"
        # What it should start could not be started.
        REFUSED = "refused"

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="firings")
    # Null if a person started it.
    slot = models.DateTimeField(null=True)
    state = Line(max_length=10, choices=State.choices)
    reason = Text(blank=True)
    run = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="firing")
    pipeline_run = models.OneToOneField(PipelineRun, models.SET_NULL, null=True, related_name="firing")
    started_by = Line(max_length=200, blank=True)
    # Its run is a heartbeat whose report could not be written when it ended, and is to be tried again.
    report_pending = models.BooleanField(default=False, db_default=False)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["schedule", "slot"], name="slot_fires_once")]
        indexes = [
            models.Index(fields=["schedule"], condition=models.Q(state="waiting"), name="firing_waiting")
        ]

    @property
    def work(self) -> Run | PipelineRun | None:
        return self.run or self.pipeline_run

    @property
    def local_time(self) -> datetime:
        return self.schedule.timing.local(self.slot or self.created_at)

    @property
    def task_key(self) -> str:
        moment = f"{self.slot:%Y-%m-%dT%H:%MZ}" if self.slot else f"now-{self.pk}"
        return f"{self.schedule.slug}@{moment}"
