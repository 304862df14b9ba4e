from functools import cached_property

from django.db import models
from django.urls import reverse

from rules_app.back_tests.tally import Tally
from rules_app.checks.kinds import Check
from rules_app.rules.models import Rule
from thrice.core import clock
from thrice.core.fields import Json, Line, Tags
from thrice.core.redaction import original


class BackTest(models.Model):
    """One check over the history of one scope, as far as that has been read. It holds no run's words."""

    # A hash of all that the figures depend on, besides the runs.
    key = Line(max_length=64, unique=True)
    check_spec = Json()
    agent = Line(max_length=100, blank=True)
    tags = Tags(default=list, blank=True)
    rule = models.ForeignKey(Rule, models.CASCADE, null=True, related_name="back_tests")
    # A hash for the one form that wants it, whose next edit ends it. Empty if anything else has asked.
    editor = Line(max_length=64, blank=True)
    asked_at = models.DateTimeField(default=clock.now)

    started_at = models.DateTimeField(default=clock.now)
    # How many runs the scope had then, and the id of the newest.
    total = models.PositiveIntegerField(default=0)
    newest = models.PositiveBigIntegerField(default=0)
    # The runs with this id and lower ones are still to be read.
    unread = models.PositiveBigIntegerField(default=0)
    # A `Tally`, as stored.
    figures = Json(default=dict, masked=False)
    # It took more than one sitting, so it is worth keeping for a while.
    long = models.BooleanField(default=False)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["id"], condition=models.Q(finished_at=None), name="back_test_running")
        ]

    def __str__(self) -> str:
        return f"Back-test {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("back-test", args=[self.pk])

    @property
    def done(self) -> bool:
        return self.finished_at is not None

    @cached_property
    def checker(self) -> Check:
        """With its secrets, so not for showing."""
        return Check(**original(self.check_spec))

    @cached_property
    def tally(self) -> Tally:
        return Tally.restored(self.figures)

    @property
    def rule_text(self) -> str:
        return self.rule.full_text if self.rule else ""
