from django.db import models
from django.urls import reverse

from rules_app.patterns.analysis import charts
from rules_app.patterns.models import Pattern
from runs_app.models import Metric
from thrice.core.fields import MAX_TAG_LENGTH, Json, Line


class Analysis(models.Model):
    """How far an agent's outcomes have been analysed."""

    agent = Line(max_length=100, primary_key=True)
    changes = models.PositiveBigIntegerField(default=0)
    changes_seen = models.PositiveBigIntegerField(default=0)
    # The names of the metrics on which lower was better at the time.
    reversed_metrics = Json(default=list)
    done_at = models.DateTimeField(null=True)

    def get_absolute_url(self) -> str:
        return f"{reverse('outcomes')}?agent={self.agent}"


class _AboutATag(models.Model):
    metric = models.ForeignKey(Metric, models.PROTECT, related_name="+")
    tag = Line(max_length=MAX_TAG_LENGTH)
    better = models.BooleanField()

    class Meta:
        abstract = True


class TagResult(_AboutATag):
    """One comparison of the latest analysis."""

    agent = Line(max_length=100, db_index=True)
    tasks = models.PositiveIntegerField()
    tasks_in_rest = models.PositiveIntegerField()
    median = models.FloatField()
    median_of_rest = models.FloatField()
    confidence = models.FloatField()
    explained = models.BooleanField()
    stands_out = models.BooleanField()
    pattern = models.ForeignKey(Pattern, models.SET_NULL, null=True, related_name="+")


class TagProposal(_AboutATag):
    """What a measured pattern claims, and the values behind it, which stay as they are once it is decided."""

    pattern = models.OneToOneField(Pattern, models.CASCADE, primary_key=True, related_name="proposal")
    higher = models.BooleanField()
    compared = models.PositiveIntegerField(default=0)
    # Pairs of a run's id and its value.
    tagged = Json(default=list)
    rest = Json(default=list)

    @property
    def chart(self) -> charts.Chart | None:
        return charts.strips([(self.tag, self.tagged), ("The rest", self.rest)]) if self.tagged else None
