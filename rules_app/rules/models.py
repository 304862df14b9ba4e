from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse

from rules_app.checks.kinds import Check
from rules_app.language.headings import under
from rules_app.rollouts.sides import ALL
from rules_app.rules import differences
from thrice.core import clock
from thrice.core.changes import Content, FieldChange
from thrice.core.errors import Invalid
from thrice.core.fields import Json, Line, Tags, Text
from thrice.core.text import shorten

MAX_RULE_LENGTH = 4000
DEFAULT_CATEGORY = "General"
UNCHECKED: Content = {"check_spec": None, "enforce": False, "fix": False}
_SHARES = "A share is a whole percentage from 1 to 100. To give a rule to no task, retire it."


class RuleContent(models.Model):
    """Everything that a version of a rule fixes."""

    class Status(models.TextChoices):
        DRAFT = "draft"
        ACTIVE = "active"
        RETIRED = "retired"

    text = Text(validators=[MaxLengthValidator(MAX_RULE_LENGTH, "A rule may be 4,000 characters at most.")])
    # What the text stood under in a list, such as "Never > Git". It is part of what the rule says, and is
    # delivered with it. The category only files the rule.
    heading = Text(
        "heading",
        blank=True,
        default="",
        validators=[MaxLengthValidator(MAX_RULE_LENGTH, "A heading may be 4,000 characters at most.")],
    )
    category = Line(max_length=100, default=DEFAULT_CATEGORY)
    # Empty for all agents.
    agent = Line(max_length=100, blank=True)
    # Empty for all runs; otherwise a run needs one of them.
    tags = Tags(default=list, blank=True)
    # The files that it is about. The prompt names them, and they do not limit which runs get the rule.
    globs = Json(default=list, blank=True)
    status = Line(max_length=20, choices=Status.choices, default=Status.ACTIVE)
    pinned = models.BooleanField(default=False)
    expires_on = models.DateField(null=True, blank=True)
    # A `Check`, as stored. Without `enforce` or `fix`, its results are only recorded.
    check_spec = Json(null=True, blank=True)
    enforce = models.BooleanField(default=False)
    fix = models.BooleanField(default=False)
    # The percentage of the tasks in its scope that get it. The others are held out, to compare with.
    share = models.PositiveSmallIntegerField(
        default=ALL, validators=[MinValueValidator(1, _SHARES), MaxValueValidator(ALL, _SHARES)]
    )

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return shorten(self.full_text, 80)

    @property
    def full_text(self) -> str:
        return under(self.heading, self.text)

    @property
    def scope(self) -> str:
        return (self.agent or "All agents") + (f" · {', '.join(self.tags)}" if self.tags else "")

    @property
    def content(self) -> Content:
        return {name: getattr(self, name) for name in CONTENT_FIELDS}

    @property
    def wording(self) -> Content:
        """All of the content but the status."""
        return {name: value for name, value in self.content.items() if name != "status"}

    @property
    def checker(self) -> Check:
        return Check(**(self.check_spec or {}))

    @property
    def judged(self) -> bool:
        return bool(self.check_spec) and self.checker.judged

    @property
    def in_rollout(self) -> bool:
        return self.status == self.Status.ACTIVE and self.share < ALL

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
        return reverse("rule", args=[self.pk])

    def numbered(self, number: int) -> "RuleVersion":
        if version := self.versions.filter(number=number).first():
            return version
        raise Invalid(f"This rule has no version {number}.", "version")

    def content_at(self, number: int) -> Content:
        """Empty if there is no such version."""
        return dict(self.versions.filter(number=number).values(*CONTENT_FIELDS).first() or {})

    def compare(self, before: Content, after: Content) -> list[FieldChange]:
        return differences.compare(before, after)


class RuleVersion(RuleContent):
    rule = models.ForeignKey(Rule, models.PROTECT, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    action = Line(max_length=20)
    author = Line(max_length=200)
    created_at = models.DateTimeField(default=clock.now, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["category", "rule"])]
        constraints = [models.UniqueConstraint(fields=["rule", "number"], name="rule_version_numbered_once")]


class RuleReading(models.Model):
    """The vector of a rule's text, as of the version that was last compared with the other rules."""

    rule = models.OneToOneField(Rule, models.CASCADE, primary_key=True, related_name="reading")
    version = models.PositiveIntegerField()
    vector = models.BinaryField()
    encoder = Line(max_length=300)
    read_under = Line(max_length=300)


class RulePair(models.Model):
    """Two rules on one topic. They conflict if there is a `reason`, or if a model sees a conflict."""

    class Redundancy(models.TextChoices):
        DUPLICATE = "duplicate"
        SUPERSEDED = "superseded"

    older = models.ForeignKey(Rule, models.CASCADE, related_name="pairs_as_older")
    newer = models.ForeignKey(Rule, models.CASCADE, related_name="pairs_as_newer")
    # A hash of both texts and checks. When that changes, the pair is judged afresh.
    fingerprint = Line(max_length=64)
    # Whether one run can be given both.
    overlaps = models.BooleanField(default=True)
    reason = Text(blank=True)
    # A model's opinion: null until it is asked.
    model_sees_conflict = models.BooleanField(null=True)
    opinion = Text(blank=True)
    # The one that the other makes needless, if either.
    redundant = models.ForeignKey(Rule, models.CASCADE, null=True, related_name="redundant_in")
    redundancy = Line(max_length=20, choices=Redundancy.choices, blank=True)
    both_kept = models.BooleanField(default=False)
    decided_by = Line(max_length=200, blank=True)
    found_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["older", "newer"], name="rules_paired_once")]

    def __str__(self) -> str:
        return f"Rules {self.older_id} and {self.newer_id}"

    def get_absolute_url(self) -> str:
        return f"{reverse('inbox')}?item=conflict-{self.pk}"

    @property
    def ranked(self) -> tuple[Rule, Rule]:
        """The one that prevails comes first: a person's over a learned one, and otherwise the newer."""
        outranks = (self.older.origin, self.newer.origin) == (Rule.Origin.PERSON, Rule.Origin.LEARNED)
        return (self.older, self.newer) if outranks else (self.newer, self.older)

    def other_than(self, rule: Rule) -> Rule:
        return self.newer if rule.pk == self.older_id else self.older


class Repeat(models.Model):
    """A correction that is about the same thing as a rule which already existed, and why that happened."""

    class Cause(models.TextChoices):
        NOT_YET = "not_yet", "The rule did not exist yet"
        OUT_OF_SCOPE = "out_of_scope", "The run was out of the rule’s scope"
        OVER_BUDGET = "over_budget", "The rule was cut by the token budget"
        EXPIRED = "expired", "The rule had expired"
        HELD_OUT = "held_out", "The task was held out of the rule’s rollout"
        IGNORED = "ignored", "The rule was delivered and ignored"
        NO_RECEIPT = (
            "no_receipt",
            "The rule was in force, but the run has no receipt to show that it was read",
        )
        CONTRADICTS = "contradicts", "This says the opposite of the rule"

    correction = models.OneToOneField("rules_app.Correction", models.CASCADE, related_name="repeat")
    rule = models.ForeignKey(Rule, models.CASCADE, related_name="repeats")
    cause = Line(max_length=20, choices=Cause.choices)


class Example(models.Model):
    """A corrected output that a rule keeps. Editing one drops it and adds another, so receipts stay true."""

    # Null until its correction reaches a rule.
    rule = models.ForeignKey(Rule, models.PROTECT, null=True, related_name="examples")
    correction = models.ForeignKey("rules_app.Correction", models.PROTECT, related_name="examples")
    # The only agent that is shown it, whatever the rule's scope.
    agent = Line(max_length=100)
    task = Text()
    output = Text()
    # Whether someone worded it themselves, so that it does not follow edits of its correction.
    reworded = models.BooleanField(default=False)
    # Who saw it and let other tasks read it. Until someone has, it waits.
    confirmed_by = Line(max_length=200, blank=True)
    # The task that it came from, by its key and by its words. That task is never shown it.
    task_key = Line(max_length=200)
    task_hash = Line(max_length=64)
    dropped = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return f"Example {self.pk}" + (f" of rule {self.rule_id}" if self.rule_id else "")

    @property
    def status(self) -> str:
        return "dropped" if self.dropped else "confirmed" if self.confirmed_by else "waiting"

    def get_absolute_url(self) -> str:
        return f"{self.rule.get_absolute_url()}#examples" if self.rule else self.correction.get_absolute_url()
