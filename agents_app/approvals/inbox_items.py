"""Calls that wait for a person, as items of the inbox."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet, Value
from django.db.models.functions import Coalesce, Concat, Now

from agents_app.approvals import selectors, services
from agents_app.approvals.selectors import waiting_holds
from agents_app.models import Effect, Execution, Hold
from rules_app.inbox.decisions import Trail
from rules_app.inbox.kinds import APPROVE, BLOCKING, REJECT, Kind
from rules_app.models import Correction
from thrice.core.fields import Head, Text
from thrice.core.roles import Actor, Right

# A call that was sent cannot be taken back, so the run waits this long to let a person undo the decision.
UNDO_SECONDS = 10
_SETTLING = {"happened": True, "not_happened": False}
_DONE = {
    APPROVE: "Approved {}",
    REJECT: "Rejected {}",
    "happened": "Settled {} as having happened",
    "not_happened": "Settled {} as not having happened",
}
_TOO_LATE = "This cannot be undone, because the run has already carried on."


def learned(corrections: Iterable[Correction]) -> str:
    """The sentences that end the summary of a decision whose note or edit became a rule."""
    return "".join(f" Rule {each.rule_id} is active." for each in corrections if each.rule_id)


class HoldItems(Kind):
    name, label, plural = "hold", "Waiting run", "Waiting runs"
    template = "agents_app/approvals/inbox_item.html"
    searched = ("tool", "run__task", "request")
    order = 1
    view = BLOCKING
    actions = (APPROVE, REJECT, *_SETTLING)

    def waiting(self) -> QuerySet[Any]:
        about = Coalesce("run__task", "request", output_field=Text())
        return waiting_holds().annotate(
            explains=Value(0),
            of_agent=Coalesce("run__agent", "agent"),
            title=Head(Concat("tool", Value(": "), about, output_field=Text()), 300),
            scripted=Coalesce("run__scripted", False),
        )

    def find(self, pk: int) -> Any:
        return Hold.objects.select_related("run").filter(pk=pk).first()

    def right(self, action: str) -> Right:
        return Right.OPERATE if action in _SETTLING else Right.CURATE

    def decide(self, actor: Actor, record: Any, action: str, values: Mapping[str, Any], trail: Trail) -> str:
        run, rule = record.run, bool(values.get("make_rule"))
        if run is None:
            return self._decide_outside(actor, record, action, values, trail)
        trail.watch(run.execution, "due_at", too_late=_TOO_LATE)
        trail.watch(run, "status", "reason", too_late=_TOO_LATE)
        trail.watch(record, "state", "edited_arguments", "note", "decided_by", "decided_at")
        known = list(run.corrections.values_list("pk", flat=True))
        if action in _SETTLING:
            for effect in Effect.objects.filter(holds=record):
                trail.watch(effect, "state", "result", "fence", too_late=_TOO_LATE)
            services.settle(actor, record, happened=_SETTLING[action], result=values.get("result", ""))
        elif action == REJECT:
            services.reject(actor, record, values.get("note", ""), make_rule=rule)
        else:
            services.approve(
                actor, record, arguments=values.get("arguments"), note=values.get("note", ""), make_rule=rule
            )
        made = list(run.corrections.exclude(pk__in=known))
        for correction in made:
            trail.made_correction(correction, with_rule=True)
        Execution.objects.filter(pk=run.pk).update(due_at=Now() + timedelta(seconds=UNDO_SECONDS))
        record.refresh_from_db(fields=["edited_arguments"])
        edited = " with edited arguments" if action == APPROVE and record.edited_arguments is not None else ""
        done = _DONE[action].format(record.tool)
        return f"{done}{edited}. Run {run.pk} carries on in {UNDO_SECONDS} seconds.{learned(made)}"

    def _decide_outside(
        self, actor: Actor, hold: Hold, action: str, values: Mapping[str, Any], trail: Trail
    ) -> str:
        trail.watch(
            hold, "used_at", too_late="This cannot be undone, because the agent has been let send the call."
        )
        trail.watch(hold, "state", "note", "decided_by", "decided_at")
        note, rule = values.get("note", ""), bool(values.get("make_rule"))
        if action in _SETTLING:
            services.settle(actor, hold, happened=_SETTLING[action])
        elif action == REJECT:
            services.reject(actor, hold, note, make_rule=rule)
        else:
            services.approve(actor, hold, arguments=values.get("arguments"), note=note, make_rule=rule)
        return f"{_DONE[action].format(hold.tool)}. {hold.agent} is told when it next asks."

    def context(self, record: Any) -> dict[str, Any]:
        arguments = record.arguments if record.edited_arguments is None else record.edited_arguments
        return {
            "hold": record,
            "run": record.run,
            "shown": record.effects.order_by("pk"),
            "needs": selectors.needs(record),
            "initial": {"arguments": arguments},
        }
