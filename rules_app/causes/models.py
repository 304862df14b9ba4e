from django.db import models
from django.urls import reverse

from rules_app.causes.wording import LABELS
from rules_app.patterns.models import Pattern
from rules_app.rules.models import Rule
from thrice.core.fields import Line


class Remedy(models.Model):
    """The pattern and the rule that a reviewer has made of something that an agent does with a tool."""

    agent = Line(max_length=100)
    kind = Line(max_length=20, choices=[(kind, kind) for kind in LABELS])
    tool = Line(max_length=200)
    pattern = models.ForeignKey(Pattern, models.PROTECT, null=True, related_name="remedies")
    rule = models.ForeignKey(Rule, models.PROTECT, null=True, related_name="remedies")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "kind", "tool"], name="one_remedy_a_cause")]

    @property
    def label(self) -> str:
        return LABELS[self.kind].format(self.tool)

    def get_absolute_url(self) -> str:
        return reverse("cause", args=[self.agent, self.kind], query={"subject": self.tool})
