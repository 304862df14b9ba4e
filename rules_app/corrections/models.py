from django.db import models
from django.urls import reverse

from rules_app.rules.models import Rule
from runs_app.models import Run
from thrice.core import clock
from thrice.core.fields import Line, Text
from thrice.core.text import shorten


class Correction(models.Model):
    run = models.ForeignKey(Run, models.PROTECT, related_name="corrections")
    # The position of the step that it is about, or null for the run's output.
    step = models.PositiveIntegerField(null=True, blank=True)
    # Which of that step's calls, from 1, or null for the step itself.
    call = models.PositiveIntegerField(null=True, blank=True)
    note = Text(blank=True)
    # Both are empty unless the output was edited.
    original_output = Text(blank=True)
    corrected_output = Text(blank=True)
    author = Line(max_length=200)
    # False if an agent's token proposed it, or an import brought it.
    by_person = models.BooleanField(default=True)
    rule = models.ForeignKey(Rule, models.PROTECT, null=True, blank=True, related_name="corrections")
    # It was taken back, or its decision undone. It stays on the run, and counts for nothing.
    withdrawn = models.BooleanField(default=False)
    # Whether it has been compared with the rules.
    matched = models.BooleanField(default=False, db_index=True)
    # What an imported comment is known by, even once it has been edited or withdrawn.
    import_key = Line(max_length=64, blank=True)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["run", "import_key"], condition=~models.Q(import_key=""), name="comment_imported_once"
            )
        ]

    def __str__(self) -> str:
        return shorten(self.note, 80) or "Edited output"

    @property
    def source(self) -> str:
        return "reviewer" if self.by_person else "import" if self.import_key else "agent"

    @property
    def edited(self) -> bool:
        return self.corrected_output != self.original_output

    def get_absolute_url(self) -> str:
        return f"{reverse('run', args=[self.run_id])}#correction-{self.pk}"
