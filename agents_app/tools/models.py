from datetime import tzinfo
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator, validate_email
from django.db import models
from django.urls import reverse
from django.utils import timezone

from agents_app.models.tools import validate_time_zone
from agents_app.models.validators import validate_secret_name
from agents_app.tools import arguments
from agents_app.tools.limits import settings
from thrice.core import clock, outbound
from thrice.core.fields import Json, Line, Text, between
from thrice.llm.chat import ToolSpec

_NAME = RegexValidator(
    r"\A[A-Za-z0-9_-]+\Z", "Use letters, digits, hyphens and underscores, as in look_up_order."
)
_HEADER = RegexValidator(r"\A[A-Za-z0-9-]+\Z", "Give a header's name, such as X-Api-Key.")
_MOST_HOURS = 24 * 3650


class Endpoint(models.Model):
    """An address that an admin fixed, and where its credential comes from."""

    url = Line(max_length=1000, blank=True, validators=[outbound.validate_address])
    secret_env = Line(max_length=100, blank=True, validators=[validate_secret_name])
    secret_header = Line(max_length=100, default="Authorization", validators=[_HEADER])
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        abstract = True


class McpServer(Endpoint):
    name = Line(max_length=24, unique=True, validators=[_NAME])
    listed_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("mcp-server", args=[self.name])

    def clean(self) -> None:
        if not self.url:
            raise ValidationError({"url": "Give the server's address."})


class Tool(Endpoint):
    class Kind(models.TextChoices):
        HTTP = "http", "HTTP"
        MCP = "mcp", "MCP"
        SLACK = "slack", "Slack webhook"
        EMAIL = "email", "Email"

    # Fixed once saved, because idempotency keys derive from it.
    name = Line(max_length=64, unique=True, validators=[_NAME])
    kind = Line(max_length=20, choices=Kind.choices, default=Kind.HTTP)
    description = Text(blank=True)
    parameters = Json(default=dict, blank=True)
    timeout_seconds = models.PositiveIntegerField(default=60, validators=between(1, 3600))

    server = models.ForeignKey(McpServer, models.CASCADE, null=True, blank=True, related_name="tools")
    remote_name = Line(max_length=200, blank=True)
    sender = Line(max_length=254, blank=True, validators=[validate_email])
    # Addresses and @domains that mail may go to, separated by commas. Empty for anyone.
    recipients = Line(max_length=2000, blank=True)

    mutating = models.BooleanField(default=False)
    honours_keys = models.BooleanField(default=False)
    # Null: all arguments make the key. A list: only those, so an empty one means once per intent.
    key_fields = Json(null=True, blank=True)
    needs_approval = models.BooleanField(default=False)
    approval_hours = models.PositiveIntegerField(default=72, validators=between(1, 24 * 365))
    verify_with = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="verifies")
    verify_contains = Line(max_length=200, blank=True)

    # Limits, over all agents that use the tool.
    daily_cap = models.PositiveIntegerField(null=True, blank=True, validators=between(1, 1_000_000))
    # Whose day it is. Empty for the workspace's.
    time_zone = Line(max_length=64, blank=True, validators=[validate_time_zone])
    target_field = Line(max_length=100, blank=True)
    targets = Json(default=list, blank=True)
    cooldown_hours = models.FloatField(null=True, blank=True, validators=between(0, _MOST_HOURS))
    # A metric's name. Empty for the one with the most outcomes.
    rank_by = Line(max_length=60, blank=True)
    topic_field = Line(max_length=100, blank=True)
    duplicate_hours = models.FloatField(null=True, blank=True, validators=between(0, _MOST_HOURS))
    duplicates_by_target = models.BooleanField(default=False)

    class Meta:
        # The same order in every request, so that providers' caches hit.
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("tool", args=[self.name])

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, {"type": "object", "properties": {}, **self.parameters})

    @property
    def limited(self) -> bool:
        return bool(self.daily_cap or self.cooldown_hours or self.duplicate_hours)

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.time_zone) if self.time_zone else timezone.get_default_timezone()

    def clean(self) -> None:
        limits = {name: getattr(self, name) for name in settings.FIELDS}
        needed = {
            "url": (self.kind == self.Kind.HTTP, "Give the tool's address."),
            "secret_env": (
                self.kind in (self.Kind.SLACK, self.Kind.EMAIL),
                "Name the variable that holds the address.",
            ),
            "sender": (self.kind == self.Kind.EMAIL, "Give the address that mail comes from."),
        }
        problems = {
            name: message for name, (wanted, message) in needed.items() if wanted and not getattr(self, name)
        }
        if problem := arguments.schema_problem(self.parameters):
            problems["parameters"] = problem
        elif unknown := arguments.undeclared(self.parameters, self.key_fields or []):
            problems["key_fields"] = f"The tool has no parameter named {', '.join(unknown)}."
        else:
            problems |= settings.problems(limits, self.parameters)
        if not self.mutating:
            about_effects = {
                "key_fields": self.key_fields is not None,
                "verify_with": self.verify_with is not None,
            } | limits
            problems |= {
                name: "This applies only to a mutating tool."
                for name, given in about_effects.items()
                if given
            }
        elif self.verify_with and self.verify_with.mutating:
            problems["verify_with"] = "Choose a read-only tool."
        elif self.pk and self.verifies.exists():
            problems["mutating"] = f"It verifies {self.verifies.first()}, so it must stay read-only."
        if self.kind in (self.Kind.SLACK, self.Kind.EMAIL) and (self.honours_keys or not self.mutating):
            problems["mutating"] = "This kind of tool always mutates, and its server does not honour keys."
        if problems:
            raise ValidationError(problems)
