"""What each run shows, and the counts of it. Both tables are derived: `signs.py` keeps them."""

from django.db import models

from runs_app.runs.models import Run
from thrice.core.fields import Line

# The `day` of the counts that cover every day.
EVER = -1


class Sign(models.Model):
    """One thing that one run shows, such as an error of some tool, however often it shows it."""

    class Kind(models.TextChoices):
        MISSING_CALL = "missing_call", "Missed call"
        UNEXPECTED_CALL = "unexpected_call", "Unexpected call"
        WRONG_ARGUMENTS = "wrong_arguments", "Wrong arguments"
        TOOL_ERROR = "tool_error", "Tool error"
        RULE = "rule", "Broken rule"
        PATTERN = "pattern", "Pattern"
        CALLED = "called", "Goes with failure"
        # Every run that is counted has this one, with its agent for a subject.
        RUN = "run"

    pk = models.CompositePrimaryKey("run", "kind", "subject")
    run = models.ForeignKey(
        Run, models.DO_NOTHING, db_column="rowid", db_constraint=False, related_name="+", db_index=False
    )
    kind = Line(max_length=20, choices=Kind.choices)
    # A tool's name, or the id of a rule or a pattern.
    subject = Line(max_length=200)
    # The first step that shows it.
    step = models.IntegerField(null=True)
    # The names of the wrong arguments, a line each, or how a call came to be missed.
    detail = Line(max_length=500)
    # Copied from the run. Days are counted from 1970, in UTC, and an undated run has `EVER`.
    agent = Line(max_length=100)
    status = Line(max_length=20)
    day = models.IntegerField()
    # A hash that is the same for the same sign on the same task.
    task = models.BigIntegerField()

    class Meta:
        managed = False
        db_table = "derived_signs"


class SignCount(models.Model):
    pk = models.CompositePrimaryKey("agent", "kind", "subject", "day")
    agent = Line(max_length=100)
    kind = Line(max_length=20)
    subject = Line(max_length=200)
    day = models.IntegerField()
    runs = models.IntegerField()
    failed = models.IntegerField()
    succeeded = models.IntegerField()
    # Distinct task keys, counted only for `EVER`.
    tasks = models.IntegerField()

    class Meta:
        managed = False
        db_table = "derived_signs_counts"
