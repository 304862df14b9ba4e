"""Decisions with no agreement, as items of the inbox."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Coalesce

from agents_app.approvals import inbox_items as approvals
from agents_app.models import PanelDecision, Turn
from agents_app.panels import decisions, standings
from rules_app.inbox.decisions import Trail
from rules_app.inbox.kinds import APPROVE, BLOCKING, REJECT, Kind
from thrice.core.errors import Conflict, Invalid
from thrice.core.fields import Head, Line
from thrice.core.roles import Actor

RULE = "rule"
_TOO_LATE = "This cannot be undone, because the ruling has taken effect."


class Disagreements(Kind):
    """Approving rules for the leading position, and rejecting dismisses the question.

    A ruling comes in `result`, or in `text` if the person typed an answer of their own.
    """

    name, label, plural = "panel", "No agreement", "No agreement"
    template = "agents_app/panels/inbox_item.html"
    searched = ("question", "panel__slug")
    order = 1
    view = BLOCKING
    actions = (APPROVE, REJECT, RULE)

    def waiting(self) -> QuerySet[Any]:
        found = PanelDecision.objects.filter(
            status=PanelDecision.Status.ESCALATED, ruled_by="", advisory=False
        ).select_related("panel")
        return found.defer("question", "background").annotate(
            explains=Value(0),
            of_agent=Coalesce("run__agent", Value(""), output_field=Line()),
            title=Head("question", 300),
            scripted=Exists(Turn.objects.filter(round__decision=OuterRef("pk"), run__scripted=True)),
        )

    def of_agent(self, rows: QuerySet[Any], slug: str) -> QuerySet[Any]:
        """The agent asked the question, or sat on the panel."""
        sat = Turn.objects.filter(round__decision=OuterRef("pk"), run__agent=slug)
        return rows.filter(Q(of_agent=slug) | Exists(sat))

    def find(self, pk: int) -> Any:
        return PanelDecision.objects.select_related("panel").filter(pk=pk).first()

    def decide(self, actor: Actor, record: Any, action: str, values: Mapping[str, Any], trail: Trail) -> str:
        trail.watch(record, "status", "ruling", "ruling_note", "ruled_by", "ruling_due", too_late=_TOO_LATE)
        choice = _leading(record) if action == APPROVE else None
        if action == RULE and not (choice := (values.get("result") or values.get("text", "")).strip()):
            raise Invalid("Say which answer is right.", "result")
        seconds = approvals.UNDO_SECONDS
        for correction in decisions.rule(actor, record, choice, values.get("note", ""), after=seconds):
            trail.made_correction(correction, with_rule=False)
        done = "Ruled on" if choice else "Dismissed"
        leading = " for the leading position" if action == APPROVE else ""
        return f"{done} decision {record.pk}{leading}. It takes effect in {seconds} seconds."

    def context(self, record: Any) -> dict[str, Any]:
        standing = standings.of(record)
        taken = {side.choice for side in standing.sides}
        untaken = [option for option in record.options if option not in taken]
        return {"decision": record, "standing": standing, "untaken": untaken, "initial": {}}


def _leading(decision: PanelDecision) -> str:
    sides = standings.of(decision).sides
    if not sides or (len(sides) > 1 and sides[0].share == sides[1].share):
        raise Conflict("No position leads. Say which answer is right.")
    return sides[0].choice
