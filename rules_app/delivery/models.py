from django.db import models
from django.utils.functional import cached_property

from rules_app.rules.models import Rule, RuleVersion
from runs_app.models import Run
from thrice.core import clock
from thrice.core.fields import Json, Line


class Receipt(models.Model):
    """What one run was given, and what it was not."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="receipt")
    agent = Line(max_length=100)
    # `{id, version, reason}`: rules whose scope fitted, and that were left out all the same.
    omitted = Json(default=list)
    # `{id, version, share, side}` for each rule that was in a rollout.
    rollouts = Json(default=list)
    # `{slug, version}`, and for one that was cut, its `sections` as `{number, title}`, and `of` how many.
    playbooks = Json(default=list)
    # The ids of the reflections that were recalled from other runs.
    memories = Json(default=list)
    # The ids of the examples that were shown.
    examples = Json(default=list)
    # How many more its rules had, which still waited for a person.
    waiting_examples = models.PositiveIntegerField(default=0)
    # Long-term `entries` and `notes`, each `{id, text?}`, and what was left out of them.
    memory = Json(default=dict)
    # Empty unless the prompt changed during the run. Then it has each prompt in turn: `from_step`, `at`,
    # `rules` as `{id, version}`, and the fields above that can change, which hold those of the latest.
    readings = Json(default=list)
    rule_tokens = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        indexes = [models.Index(fields=["agent", "id"])]

    @cached_property
    def delivered(self) -> list["Delivery"]:
        """Its rows of `Delivery.numbered`, unless they were prefetched or have just been written."""
        return list(Delivery.numbered().filter(receipt=self))


class Delivery(models.Model):
    """One rule in one run's prompt, at the latest version that the run read."""

    receipt = models.ForeignKey(Receipt, models.CASCADE, related_name="deliveries")
    rule = models.ForeignKey(Rule, models.PROTECT, related_name="deliveries", db_index=False)
    version = models.ForeignKey(RuleVersion, models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=clock.now)
    # Not a column: see `numbered`.
    number: int

    class Meta:
        indexes = [models.Index(fields=["rule", "created_at"])]

    @classmethod
    def numbered(cls) -> models.QuerySet["Delivery"]:
        """In the order of the prompt, each with its version's `number`."""
        rows: models.QuerySet[Delivery] = cls.objects.annotate(number=models.F("version__number"))
        return rows.order_by("pk")
