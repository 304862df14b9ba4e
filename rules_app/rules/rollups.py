"""The counts that the database keeps of each rule's use, by day in UTC, and the search of corrections."""

from datetime import UTC, datetime, timedelta

from django.db import models

from rules_app.models import CheckResult, Correction, Delivery
from runs_app.runs.rollups import RUN_WORDS
from thrice.core.derived.rollups import Rollup
from thrice.core.derived.sources import Source
from thrice.core.fields import Line

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class DeliveryCount(models.Model):
    rule_id = models.BigIntegerField()
    day = models.IntegerField()
    runs = models.BigIntegerField()

    class Meta:
        managed = False
        db_table = "derived_deliveries"


class ResultCount(models.Model):
    rule_id = models.BigIntegerField()
    version_id = models.BigIntegerField()
    outcome = Line(max_length=20)
    uncounted = Line(max_length=20)
    day = models.IntegerField()
    runs = models.BigIntegerField()

    class Meta:
        managed = False
        db_table = "derived_results"


def day_number(moment: datetime) -> int:
    return (moment - _EPOCH).days


def start_of(day: int) -> datetime:
    return _EPOCH + timedelta(days=day)


_BY_DAY = {"rule_id": "{row}.rule_id", "day": "{epoch} / 86400"}
Rollup(DeliveryCount, Delivery, _BY_DAY, {"runs": "1"})
_OF_RESULT = {"version_id": "{row}.version_id", "outcome": "{row}.outcome", "uncounted": "{row}.uncounted"}
Rollup(ResultCount, CheckResult, _BY_DAY | _OF_RESULT, {"runs": "1"})
RUN_WORDS.include(Source(Correction, ("note", "corrected_output"), "run_id"))
