import uuid
from typing import ClassVar

from django.core.exceptions import ValidationError
from django.db import models
from django.urls import reverse

from agents_app.heartbeat.models import MAX_RECIPIENTS
from agents_app.models.validators import validate_secret_name
from agents_app.tools import addresses
from runs_app.models import Run
from thrice.core import clock
from thrice.core.fields import Line, Text, between

_LONGEST_ADDRESS = 320


class Channel(models.Model):
    """Somewhere to tell people, and what to tell them."""

    class Kind(models.TextChoices):
        SLACK = "slack", "Slack-compatible webhook"
        EMAIL = "email", "Email"

    name = Line(max_length=100, unique=True)
    kind = Line(max_length=10, choices=Kind.choices)
    # Names the variable that holds the webhook's or the mail server's address.
    secret_env = Line(max_length=100, validators=[validate_secret_name])
    sender = Line(max_length=200, blank=True)
    recipients = Text(blank=True)
    incidents = models.BooleanField(default=True)
    holds = models.BooleanField(default=True)
    reports = models.BooleanField(default=True)
    digest = models.BooleanField(default=True)
    digest_hour = models.PositiveIntegerField(default=9, validators=between(0, 23))
    # Whether messages quote tasks, outputs and reasons, or only name the run and link to it.
    quotes_runs = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("channel-edit", args=[self.name])

    @property
    def addresses(self) -> list[str]:
        """Each gets a message of its own, so that one refusal does not repeat the others."""
        if self.kind == self.Kind.SLACK:
            return [""]
        return list(dict.fromkeys(addresses.split(self.recipients)))

    def clean(self) -> None:
        if self.kind != self.Kind.EMAIL:
            return
        if not 0 < len(self.addresses) <= MAX_RECIPIENTS:
            raise ValidationError({"recipients": f"Give from 1 to {MAX_RECIPIENTS} addresses."})
        for field, address in [("sender", self.sender), *(("recipients", to) for to in self.addresses)]:
            if len(address) > _LONGEST_ADDRESS or not addresses.parse(address):
                raise ValidationError({field: f"{address[:80]!r} is not an email address."})


class Told(models.Model):
    """Records that a piece of news was put in the outbox for a channel, so that it is put there once."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="told", db_index=False)
    key = Line(max_length=100)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["channel", "key"], name="channel_told_once")]


class OutboxMessage(models.Model):
    """A message that is stored with the change that it reports, and sent later by `outbox.deliver`."""

    # The same on every try, so that the receiver can tell a repeat.
    message_id = models.UUIDField(default=uuid.uuid4)
    body = Text()
    # When to try next, on the database's clock. Null once it is delivered or given up on.
    due_at = models.DateTimeField(null=True)
    tries = models.PositiveIntegerField(default=0)
    problem = Text(blank=True)
    # The latest try failed after a long wait.
    hung = models.BooleanField(db_default=False)
    delivered_at = models.DateTimeField(null=True)

    # The field that may quote a run. It is emptied once the message is delivered or given up on.
    quoting_field: ClassVar[str]

    class Meta:
        abstract = True
        indexes = [
            models.Index(fields=["due_at"], condition=models.Q(due_at__isnull=False), name="%(class)s_due")
        ]

    @property
    def state(self) -> str:
        return "delivered" if self.delivered_at else "waiting" if self.due_at else "failed"


class Notification(OutboxMessage):
    """News for people, on its way to one address of a channel."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="notifications")
    to = Line(max_length=_LONGEST_ADDRESS, blank=True)
    subject = Text()
    # Sent in place of `body`, on a channel that quotes runs.
    quoting_body = Text(blank=True)
    created_at = models.DateTimeField(default=clock.now)

    quoting_field = "quoting_body"

    def get_absolute_url(self) -> str:
        return reverse("channels")


class Announcement(OutboxMessage):
    """A run's end, on its way to the agent's webhook."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="announcements")

    quoting_field = "body"
