from django.db import models
from django.urls import reverse

from agents_app.agents.models import Agent
from agents_app.schedules.models import Schedule
from agents_app.schedules.timing import MAX_CRON_LENGTH, checked
from agents_app.versions.models import Setting, Version, VersionedText
from runs_app.models import Run
from thrice.core import clock
from thrice.core.errors import Invalid
from thrice.core.fields import Line, Text

MAX_RECIPIENTS = 20


def _in_words(cron: str) -> str:
    """A refused edit is shown too, and its expression has not been validated."""
    try:
        return checked(cron, "UTC", clock.now()).words
    except Invalid:
        return cron


class Checklist(VersionedText):
    class AgentEdits(models.TextChoices):
        HEARTBEAT = "heartbeat", "During its heartbeat"
        ALWAYS = "always", "In any run"
        NEVER = "never", "Never"

    settings = {
        "cron": Setting("When", _in_words),
        "time_zone": Setting("Time zone"),
        "agent_edits": Setting("The agent may edit it", lambda when: Checklist.AgentEdits(when).label),
    }

    agent = models.OneToOneField(Agent, models.CASCADE, related_name="checklist")
    schedule = models.OneToOneField(Schedule, models.PROTECT, related_name="checklist")
    body = Text(blank=True)
    agent_edits = Line(max_length=20, choices=AgentEdits.choices, default=AgentEdits.HEARTBEAT)
    # The latest version that a person saved, and so has seen.
    seen_version = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return f"The checklist of {self.agent}"

    def get_absolute_url(self) -> str:
        return reverse("checklist", args=[self.agent])

    @property
    def display_name(self) -> str:
        return str(self)

    @property
    def cron(self) -> str:
        return self.schedule.cron

    @property
    def time_zone(self) -> str:
        return self.schedule.time_zone


class ChecklistVersion(Version):
    checklist = models.ForeignKey(Checklist, models.CASCADE, related_name="versions")
    body = Text(blank=True)
    cron = models.CharField(max_length=MAX_CRON_LENGTH, null=True)  # noqa: DJ001
    time_zone = models.CharField(max_length=60, null=True)  # noqa: DJ001
    agent_edits = models.CharField(max_length=20, null=True)  # noqa: DJ001

    class Meta:
        constraints = [models.UniqueConstraint(fields=["checklist", "number"], name="checklist_version_once")]


class Report(models.Model):
    """A heartbeat that had something to say. The words stay in its run."""

    checklist = models.ForeignKey(Checklist, models.CASCADE, related_name="reports")
    run = models.ForeignKey(Run, models.CASCADE, related_name="heartbeat_reports")
    # A hash of what it said, so that saying the same again adds to `times` and not to the inbox.
    fingerprint = Line(max_length=64)
    times = models.PositiveIntegerField(default=1)
    closed_by = Line(max_length=200, blank=True)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        indexes = [models.Index(fields=["checklist"], condition=models.Q(closed_by=""), name="report_open")]

    def __str__(self) -> str:
        return f"Heartbeat report {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.run_id])


class Incident(models.Model):
    """One stretch of time in which the system had one problem."""

    key = Line(max_length=300)
    text = Text()
    url = Line(max_length=300)
    opened_at = models.DateTimeField(default=clock.now)
    # It has lasted long enough to tell people.
    confirmed = models.BooleanField(default=False)
    # Since when the problem has been absent. The incident is closed once that has lasted too.
    cleared_at = models.DateTimeField(null=True)
    closed = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["key"], condition=models.Q(closed=False), name="incident_open_once"
            )
        ]
