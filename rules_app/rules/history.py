"""The rule set as it was on a day, the difference between two days, and going back."""

from dataclasses import dataclass
from datetime import date, datetime, time

from django.db.models import Max, QuerySet
from django.utils import timezone

from rules_app.inbox import decisions
from rules_app.models import Decision, Rule, RuleVersion
from rules_app.rules import selectors, services
from thrice.core import clock
from thrice.core.errors import Conflict, Invalid, Stale
from thrice.core.roles import Actor, Right


@dataclass(frozen=True)
class Difference:
    """One rule on two days. A side is None if the rule was not active then."""

    rule_id: int
    before: RuleVersion | None
    after: RuleVersion | None

    @property
    def change(self) -> str:
        return "changed" if self.before and self.after else "added" if self.after else "removed"


def active_on(day: date) -> QuerySet[RuleVersion]:
    """As the day ended."""
    return (
        selectors.versions_at(_end_of(day))
        .filter(status=Rule.Status.ACTIVE)
        .select_related("rule")
        .order_by("category", "rule")
    )


def compare(earlier: date, later: date) -> list[Difference]:
    touched = RuleVersion.objects.filter(created_at__range=sorted(map(_end_of, (earlier, later))))
    before, after = (
        {version.rule_id: version for version in active_on(day).filter(rule__in=touched.values("rule"))}
        for day in (earlier, later)
    )
    pairs = [Difference(pk, before.get(pk), after.get(pk)) for pk in sorted(before.keys() | after.keys())]
    return [
        pair
        for pair in pairs
        if not (pair.before and pair.after and pair.before.wording == pair.after.wording)
    ]


def latest_change() -> int:
    return int(RuleVersion.objects.aggregate(latest=Max("pk", default=0))["latest"])


def roll_back(actor: Actor, day: date, *, seen: int | None = None) -> Decision:
    """Gives each rule that differs a new version. `seen` is the `latest_change` shown."""
    with decisions.deciding(actor, Right.CURATE) as trail:
        if seen not in (None, latest_change()):
            raise Stale("The rules changed after you compared them. Look at the differences again.")
        differences = compare(day, clock.today())
        if not differences:
            raise Conflict(f"The active rules are already as they were on {day}.")
        for difference in differences:
            rule = trail.watch_rule(difference.rule_id)
            if difference.before:
                services.put_back(actor, rule, difference.before, "rolled back")
            else:
                services.retire_rule(actor, rule)
        return trail.finish(f"Rolled {len(differences)} of the rules back to {day}.")


def _end_of(day: date) -> datetime:
    if not 2000 <= day.year <= 9000:
        raise Invalid("Give a day after 1999.")
    return timezone.make_aware(datetime.combine(day, time.max))
