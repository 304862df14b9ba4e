from typing import ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models

from thrice.core import clock
from thrice.core.fields import Json, Line, Text
from thrice.core.roles import PERSON_ROLES, Actor, Role


class Person(AbstractBaseUser):
    username = Line(max_length=150, unique=True, validators=[UnicodeUsernameValidator()])
    role = Line(max_length=20, choices=PERSON_ROLES)
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=clock.now)

    USERNAME_FIELD = "username"
    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()

    @property
    def actor(self) -> Actor:
        return Actor(self.username, self.role, f"person:{self.pk}")


class SignInLink(models.Model):
    person = models.ForeignKey(Person, models.CASCADE)
    digest = Line(max_length=64, unique=True)
    expires_at = models.DateTimeField()


class SignInTry(models.Model):
    """A password that was wrong, or is being checked."""

    # A hash, since people sometimes type their password as their name.
    name = Line(max_length=64, db_index=True)
    address = Line(max_length=45, blank=True, db_index=True)
    made_at = models.DateTimeField(default=clock.now, db_index=True)


class Token(models.Model):
    name = Line(max_length=100)
    role = Line(max_length=20, choices=Role.choices)
    agent = Line(max_length=100, blank=True)
    digest = Line(max_length=64, unique=True)
    hint = Line(max_length=20)
    created_by = Line(max_length=200)
    created_at = models.DateTimeField(default=clock.now)
    used_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.name

    @property
    def actor(self) -> Actor:
        return Actor(f"{self.name} (token)", self.role, f"token:{self.pk}", self.agent)


class AuditEntry(models.Model):
    actor = Line(max_length=200)
    role = Line(max_length=20)
    action = Line(max_length=60, db_index=True)
    subject = Line(max_length=100, db_index=True)
    label = Line(max_length=200)
    url = Line(max_length=300, blank=True)
    details = Json(default=dict)
    created_at = models.DateTimeField(default=clock.now)


class AnsweredRequest(models.Model):
    """The answer that a form key or an `Idempotency-Key` got, committed together with its effects."""

    key = Line(max_length=64, unique=True)
    fingerprint = Line(max_length=64)
    status = models.PositiveSmallIntegerField(default=0)
    answer = Text(masked=False)
    created_at = models.DateTimeField(default=clock.now, db_index=True)


class QueueMessage(models.Model):
    queue = Line(max_length=200)
    payload = Text(masked=False)

    class Meta:
        indexes = [models.Index(fields=["queue", "id"])]


class Setting(models.Model):
    """One fact about the whole workspace."""

    name = Line(max_length=100, primary_key=True)
    value = Json(masked=False)


class Lock(models.Model):
    """A named job that one worker holds at a time, for as long as it keeps renewing."""

    name = Line(max_length=100, primary_key=True)
    holder = Line(max_length=32)
    until = models.DateTimeField()


class Process(models.Model):
    """A worker or beat, as last seen."""

    name = Line(max_length=200, primary_key=True)
    kind = Line(max_length=20)
    started_at = models.DateTimeField(default=clock.now)
    seen_at = models.DateTimeField()
    # What a worker calls and gets no answer from, as in "the model main".
    hanging = Json(default=list, masked=False)


class Loop(models.TextChoices):
    """The kinds of background work. A label ends the sentence "Thrice could not…"."""

    RECOVERY = "recovery", "take it from its dead worker"
    EXPIRY = "expiry", "let it expire"
    CHECKS = "checks", "check it"
    BACK_TESTS = "back_tests", "finish it"
    INTAKE = "intake", "read it as evidence"
    SIGNS = "signs", "count it among its agent’s failures"
    FOLDING = "folding", "group its failures in the inbox"
    GROUPING = "grouping", "group it"
    COUNTS = "counts", "count its evidence"
    COMPARISON = "comparison", "compare it with the rules"
    ANALYSIS = "analysis", "analyse its outcomes"
    REVIEW = "review", "have the review model read it"
    TRIALS = "trials", "conclude it"
    ROLLOUTS = "rollouts", "compare its two sides"
    PANELS = "panels", "take its next step"
    TIME_OUTS = "time_outs", "time it out"
    RULINGS = "rulings", "apply its ruling"
    VERDICTS = "verdicts", "learn from its outcome"
    PIPELINES = "pipelines", "move it on"
    SCHEDULES = "schedules", "fire it"
    REPORTS = "reports", "report its heartbeat"
    NEWS = "news", "tell people of it"
    DELIVERIES = "deliveries", "send its message"
    MEMORY = "memory", "tidy its memory"
    SYNC = "sync", "sync it"
    IMPORTS = "imports", "import it"
    WORDS = "words", "index it for search"
    RETENTION = "retention", "remove its old steps"
    TASKS = "tasks", "finish it"


class SetAside(models.Model):
    """A row on which a background loop raised. See `set_aside`."""

    loop = Line(max_length=20, choices=Loop.choices)
    # The row's model, as `app.model`, and its primary key. Work with no row has no model, and a name as key.
    model = Line(max_length=100, blank=True)
    key = Line(max_length=100)
    url = Line(max_length=300, blank=True)
    # The kind of exception and its place in the code. Never its message, which may quote a run or a secret.
    cause = Line(max_length=300)
    tries = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=clock.now)
    # On the database's clock.
    retry_at = models.DateTimeField()

    class Meta:
        verbose_name = "row set aside"
        constraints = [models.UniqueConstraint(fields=["loop", "model", "key"], name="set_aside_once")]
