from collections.abc import Iterator
from datetime import tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from agents_app.models.tools import validate_time_zone
from agents_app.models.validators import validate_secret_name
from agents_app.tools import addresses, arguments
from agents_app.tools.limits import labels
from thrice.core import clock, outbound
from thrice.core.fields import Json, Line, Text, between
from thrice.core.redaction import mask_identifier, original
from thrice.llm.chat import ToolSpec

_NAME = RegexValidator(
    r"\A[A-Za-z0-9_-]+\Z", "Use letters, digits, hyphens and underscores, as in look_up_order."
)
_HEADER = RegexValidator(r"\A[A-Za-z0-9-]+\Z", "Give a header's name, such as X-Api-Key.")
_MOST_HOURS = 24 * 3650
_MOST_TARGETS = 1000
LIMIT_FIELDS = (
    *("daily_cap", "time_zone", "target_field", "cooldown_hours", "targets", "rank_by"),
    *("topic_field", "duplicate_hours", "duplicates_by_target"),
)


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
    sender = Line(max_length=254, blank=True)
    # Addresses and @domains that mail may go to, separated by commas. Empty for anyone.
    recipients = Line(max_length=2000, blank=True)

    # Taking a write for a read would repeat it on every retry, so reading only has to be stated.
    mutating = models.BooleanField(default=True)
    honours_keys = models.BooleanField(default=False)
    # Null: all arguments make the key. A list: only those, so an empty one means once per intent.
    key_fields = Json(null=True, blank=True)
    needs_approval = models.BooleanField(default=False)
    approval_hours = models.PositiveIntegerField(default=72, validators=between(1, 24 * 365))
    verify_with = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="verifies")
    verify_contains = Line(max_length=200, blank=True)

    # Limits, over all agents that use the tool.
    daily_cap = models.PositiveIntegerField(null=True, blank=True, validators=between(1, 1_000_000))
    # The zone in which the daily cap's day begins. Empty for the workspace's.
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
        schema = {"type": "object", "properties": {}, **original(self.parameters)}
        return ToolSpec(self.name, original(self.description), schema)

    @property
    def limited(self) -> bool:
        return bool(self.daily_cap or self.cooldown_hours or self.duplicate_hours)

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.time_zone) if self.time_zone else timezone.get_default_timezone()

    def labels_of(self, call: dict[str, Any]) -> dict[str, str]:
        """The target and the topic in a call's arguments."""
        if self.kind == self.Kind.EMAIL and (to := addresses.parse(str(original(call.get("to"))))):
            # A display name, or the domain's other spelling, does not make another recipient.
            call = call | {"to": to.bare}
        target, topic = (
            mask_identifier(labels.as_text(original(call.get(name)))) if name else ""
            for name in (self.target_field, self.topic_field)
        )
        return {"target": labels.target(target), "topic": topic.strip()[: labels.MAX_TOPIC_LENGTH]}

    def clean(self) -> None:
        if problems := dict([*self._kind_problems(), *self._schema_problems(), *self._mutation_problems()]):
            raise ValidationError(problems)

    def _kind_problems(self) -> Iterator[tuple[str, str]]:
        if self.kind == self.Kind.HTTP and not self.url:
            yield "url", "Give the tool's address."
        if self.kind in (self.Kind.SLACK, self.Kind.EMAIL) and not self.secret_env:
            yield "secret_env", "Name the variable that holds the address."
        if self.kind == self.Kind.EMAIL and not addresses.parse(self.sender):
            yield "sender", "Give the one email address that mail comes from."

    def _schema_problems(self) -> Iterator[tuple[str, str]]:
        if problem := arguments.schema_problem(self.parameters):
            yield "parameters", problem
        elif unknown := arguments.undeclared(self.parameters, self.key_fields or []):
            yield "key_fields", f"The tool has no parameter named {', '.join(unknown)}."
        else:
            yield from self._limit_problems()

    def _limit_problems(self) -> Iterator[tuple[str, str]]:
        if (self.targets or self.rank_by or self.duplicates_by_target) and not self.target_field:
            yield "target_field", "Name the argument that holds the target."
        if self.duplicate_hours and not self.topic_field:
            yield "topic_field", "Name the argument that holds the topic."
        declared = self.parameters.get("properties") or {}
        for field, name in (("target_field", self.target_field), ("topic_field", self.topic_field)):
            if name and declared and name not in declared:
                yield field, f"The tool has no parameter named {name}. It has {', '.join(declared)}."
        described = declared.get(self.target_field)
        if isinstance(described, dict) and described.get("type") in ("array", "object"):
            yield "target_field", "Choose an argument that holds one target, as text or a number."
        longest = labels.MAX_TARGET_LENGTH
        if len(self.targets) > _MOST_TARGETS or not all(
            0 < len(name.strip()) <= longest for name in self.targets
        ):
            yield "targets", f"List at most {_MOST_TARGETS:,} targets, of 1 to {longest} characters each."

    def _mutation_problems(self) -> Iterator[tuple[str, str]]:
        if not self.mutating:
            given = [name for name in ("verify_with", *LIMIT_FIELDS) if getattr(self, name)]
            for name in given if self.key_fields is None else ["key_fields", *given]:
                yield name, "This applies only to a mutating tool."
        elif self.verify_with and self.verify_with.mutating:
            yield "verify_with", "Choose a read-only tool."
        elif self.pk and self.verifies.exists():
            yield "mutating", f"It verifies {self.verifies.first()}, so it must stay read-only."
        if self.kind in (self.Kind.SLACK, self.Kind.EMAIL) and (self.honours_keys or not self.mutating):
            yield "mutating", "This kind of tool always mutates, and its server does not honour keys."
