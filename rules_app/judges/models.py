from functools import cached_property

from django.db import models
from django.urls import reverse

from rules_app.checks.kinds import Check
from rules_app.rules.models import Rule
from runs_app.models import Run
from thrice.core import clock
from thrice.core.fields import Json, Line, Tags, Text
from thrice.core.redaction import original


class Judgement(models.Model):
    """A question that `/check` put to a judge. It is kept for a day, for the report of the same work."""

    agent = Line(max_length=100)
    # The fingerprint of the question and of all that the judge was shown.
    key = Line(max_length=64, db_index=True)
    # The token that asked, which may ask only so many in an hour.
    asker = Line(max_length=200)
    # What is wrong, or "". Null until the judge has answered, and if it never did.
    problem = Text(null=True)  # type: ignore[misc]
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        indexes = [models.Index(fields=["asker", "created_at"])]


class JudgeTest(models.Model):
    """A judge's back-test on a sample of one scope's runs."""

    # A hash of the check and the scope.
    key = Line(max_length=64, db_index=True)
    check_spec = Json()
    agent = Line(max_length=100, blank=True)
    tags = Tags(default=list, blank=True)
    rule = models.ForeignKey(Rule, models.SET_NULL, null=True, related_name="judge_tests")
    seed = models.PositiveIntegerField()
    # How many runs the scope had.
    total = models.PositiveIntegerField()
    cancelled = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return f"Judge test {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("judge-test", args=[self.pk])

    @cached_property
    def checker(self) -> Check:
        """With its secrets, so not for showing."""
        return Check(**original(self.check_spec))


class JudgedRun(models.Model):
    """One run of a sample."""

    test = models.ForeignKey(JudgeTest, models.CASCADE, related_name="runs")
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    # For the fingerprint of each question and model, a list of the replies so far.
    replies = Json(default=dict)
    # `{step, index, problem}` for each call or answer that was judged. Null until all of them have been.
    places = Json(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["id"], condition=models.Q(places__isnull=True), name="judged_run_waiting")
        ]
