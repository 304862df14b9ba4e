"""A rollout whose result is clear, as an item of the inbox."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Case, F, QuerySet, Value, When
from django.db.models.functions import Concat

from rules_app.inbox.decisions import Trail
from rules_app.inbox.kinds import APPROVE, FAILURES, REJECT, Kind
from rules_app.models import Rollout
from rules_app.rollouts import periods, selectors, services
from rules_app.rollouts.sides import ALL
from rules_app.rollouts.verdicts import HELPS, HURTS, MIXED
from rules_app.rules import services as rules
from rules_app.rules.selectors import full_text_of
from thrice.core import audit
from thrice.core.errors import Conflict
from thrice.core.fields import Text
from thrice.core.roles import Actor

_GIVE_TO_ALL, _RETIRE = "all", "retire"
_ADVICE = {HELPS: _GIVE_TO_ALL, HURTS: _RETIRE}
_HEADLINES = {HELPS: "It helps: ", HURTS: "It hurts: ", MIXED: "Mixed results: "}


class RolloutItems(Kind):
    """Approving does what the result advises, and rejecting lets the rollout go on."""

    name, label, plural = "rollout", "Rollout", "Rollouts"
    template = "rules_app/rollouts/inbox_item.html"
    searched = ("rule__text", "rule__heading")
    order = 2
    view = FAILURES
    actions = (APPROVE, REJECT, _GIVE_TO_ALL, _RETIRE)

    def waiting(self) -> QuerySet[Any]:
        headline = Case(*(When(verdict=verdict, then=Value(said)) for verdict, said in _HEADLINES.items()))
        clear = Rollout.objects.filter(ended_at=None, verdict__in=_HEADLINES).exclude(dismissed=F("verdict"))
        title = Concat(headline, full_text_of("rule__"), output_field=Text())
        return clear.annotate(explains=Value(0), of_agent=F("rule__agent"), title=title)

    def find(self, pk: int) -> Any:
        return Rollout.objects.select_related("rule", "first").filter(pk=pk).first()

    def decide(self, actor: Actor, record: Any, action: str, values: Mapping[str, Any], trail: Trail) -> str:
        rule = trail.watch_rule(record.rule_id)
        record.refresh_from_db()
        if record.ended_at:
            raise Conflict(f"This comparison has ended, since {rule.reviewed_by} changed rule {rule.pk}.")
        if action == REJECT:
            trail.watch(record, "dismissed")
            Rollout.objects.filter(pk=record.pk).update(dismissed=F("verdict"))
            audit.record(actor, "rule.rollout_continued", rule)
            return f"The rollout of rule {rule.pk} goes on, at {rule.share}% of tasks."
        if action == APPROVE and not (action := _ADVICE.get(selectors.compare(record).verdict, "")):
            raise Conflict(f"The result for rule {rule.pk} is not clearly one way. Choose `all` or `retire`.")
        if action == _RETIRE:
            rules.retire_rule(actor, rule)
            return f"Retired rule {rule.pk}."
        services.roll_out(actor, rule, ALL)
        return f"Gave rule {rule.pk} to all tasks."

    def context(self, record: Any) -> dict[str, Any]:
        comparison = selectors.compare(record) if record == periods.latest(record.rule_id) else None
        return {"rule": record.rule, "comparison": comparison, "initial": {}}
