from functools import cached_property

from django.db import models

from rules_app.back_tests import wording
from rules_app.back_tests.tally import Tally
from rules_app.checks.kinds import Check
from rules_app.language.headings import under
from rules_app.rules.models import Rule
from thrice.core.fields import Json, Line, Tags, Text


class ConditionDraft(models.Model):
    """The review model's tries at a condition for one rule, or for one instruction of a playbook."""

    class Status(models.TextChoices):
        WAITING = "waiting", "Waiting"
        OFFERED = "offered", "Drafted"
        NONE = "none", "No condition"

    # An instruction has none until its condition is offered, and then the draft rule that was made of it.
    rule = models.OneToOneField(Rule, models.CASCADE, null=True, related_name="condition_draft")
    # Whose tools and runs the model is shown.
    agent = Line(max_length=100)
    # The words that it is for. A rule may have been reworded since.
    heading = Text(blank=True)
    text = Text()
    tags = Tags(default=list, blank=True)
    # For an instruction, a hash of those words, by which it is asked for only once.
    key = Line(max_length=64, blank=True)
    status = Line(max_length=20, choices=Status.choices, default=Status.WAITING)
    # Empty if nobody asked, because a correction of a step set it off.
    asked_by = Line(max_length=200, blank=True)

    # The model whose answer this is. Empty if none gave one.
    model = Line(max_length=200, blank=True)
    tries = models.PositiveSmallIntegerField(default=0)
    # The latest try, unless it quoted a task's particulars, and what was wrong with it.
    check_spec = Json(null=True)
    problem = Text(blank=True)
    # The id of a correction whose step that try let through, to show in the next question.
    missed = models.PositiveBigIntegerField(null=True)
    # For an offer: the counts of its back-test, whether that read every run, and the corrected steps flagged.
    figures = Json(default=dict, masked=False)
    complete = models.BooleanField(default=True)
    corrected = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(
                fields=["agent"], condition=models.Q(status="waiting"), name="condition_draft_waiting"
            )
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "key"], condition=~models.Q(key=""), name="instruction_drafted_once"
            )
        ]

    def __str__(self) -> str:
        return f"Condition draft {self.pk}"

    @property
    def full_text(self) -> str:
        return under(self.heading, self.text)

    @property
    def attempted(self) -> bool:
        """False if the row only notes that a corrected rule was not worth a question."""
        return bool(self.asked_by or self.tries or self.problem)

    @property
    def offer(self) -> Check | None:
        return Check(**self.check_spec) if self.status == self.Status.OFFERED else None

    @cached_property
    def tally(self) -> Tally:
        return Tally.restored(self.figures)

    @property
    def back_test(self) -> str:
        return wording.sentence(self.tally, done=self.complete) if self.figures else ""
