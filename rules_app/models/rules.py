from django.core.validators import MaxLengthValidator
from django.db import models

from rules_app.checks.kinds import Check
from thrice.core import addresses, clock
from thrice.core.fields import Json, Line, Tags, Text
from thrice.core.text import shorten

MAX_RULE_LENGTH = 4000
DEFAULT_CATEGORY = "General"


class RuleContent(models.Model):
    """Everything that a version of a rule fixes."""

    class Status(models.TextChoices):
        DRAFT = "draft"
        ACTIVE = "active"
        RETIRED = "retired"

    text = Text(validators=[MaxLengthValidator(MAX_RULE_LENGTH, "A rule may be 4,000 characters at most.")])
    category = Line(max_length=100, default=DEFAULT_CATEGORY)
    # Empty for all agents.
    agent = Line(max_length=100, blank=True)
    # Empty for all runs; otherwise a run needs one of them.
    tags = Tags(default=list, blank=True)
    # The files that it is about, for the coding tools that it is exported to. Delivery ignores them.
    globs = Json(default=list, blank=True)
    status = Line(max_length=20, choices=Status.choices, default=Status.ACTIVE)
    pinned = models.BooleanField(default=False)
    expires_on = models.DateField(null=True, blank=True)
    # A `Check`, as stored. By itself it only records.
    check_spec = Json(null=True, blank=True)
    enforce = models.BooleanField(default=False)
    fix = models.BooleanField(default=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return shorten(self.text, 80)

    @property
    def scope(self) -> str:
        return (self.agent or "All agents") + (f" · {', '.join(self.tags)}" if self.tags else "")

    @property
    def wording(self) -> dict[str, object]:
        """All of the content but the status."""
        return {name: getattr(self, name) for name in CONTENT_FIELDS if name != "status"}

    @property
    def checker(self) -> Check:
        return Check(**(self.check_spec or {}))

    @property
    def judged(self) -> bool:
        return bool(self.check_spec) and self.checker.kind == "judge"

    @property
    def expired(self) -> bool:
        return self.expires_on is not None and self.expires_on < clock.today()


CONTENT_FIELDS = tuple(field.name for field in RuleContent._meta.fields)


class Rule(RuleContent):
    """A rule as it stands, which is a copy of its latest version."""

    class Origin(models.TextChoices):
        PERSON = "person", "Written by a person"
        LEARNED = "learned", "Learned from a pattern"

    version = models.PositiveIntegerField(default=0)
    date = models.DateField(default=clock.today)
    origin = Line(max_length=20, choices=Origin.choices, default=Origin.PERSON)
    # When a person last changed or confirmed it.
    reviewed_at = models.DateTimeField(default=clock.now)
    reviewed_by = Line(max_length=200)

    class Meta:
        indexes = [
            models.Index(fields=["status", "agent"]),
            models.Index(fields=["status", "category", "-date", "-id"]),
        ]

    def get_absolute_url(self) -> str:
        return addresses.numbered("rule", self.pk)


class RuleVersion(RuleContent):
    rule = models.ForeignKey(Rule, models.PROTECT, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    action = Line(max_length=20)
    author = Line(max_length=200)
    created_at = models.DateTimeField(default=clock.now, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["category", "rule"])]
        constraints = [models.UniqueConstraint(fields=["rule", "number"], name="rule_version_numbered_once")]
