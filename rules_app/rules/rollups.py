"""The counts that the database keeps of each rule's use, by day in UTC."""

from datetime import date, timedelta

from django.db import models

from rules_app.models import CheckResult, Delivery
from thrice.core.derived.rollups import Rollup
from thrice.core.fields import Line

_FIRST_DAY = date(1970, 1, 1)


class DeliveryCount(models.Model):
    rule_id = models.BigIntegerField()
    day = models.IntegerField()
    runs = models.BigIntegerField()

    class Meta:
        managed = False
        db_table = "derived_deliveries"


class ResultCount(models.Model):
    rule_id = models.BigIntegerField()
    outcome = Line(max_length=20)
    day = models.IntegerField()
    runs = models.BigIntegerField()

    class Meta:
        managed = False
        db_table = "derived_results"


def day_number(day: date) -> int:
    return (day - _FIRST_DAY).days


def numbered_day(number: int) -> date:
    return _FIRST_DAY + timedelta(days=number)


_BY_DAY = {"rule_id": "{row}.rule_id", "day": "{epoch} / 86400"}
Rollup(DeliveryCount, Delivery, _BY_DAY, {"runs": "1"})
Rollup(ResultCount, CheckResult, _BY_DAY | {"outcome": "{row}.outcome"}, {"runs": "1"})
