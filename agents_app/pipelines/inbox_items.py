"""Stages that wait at their gate for a reviewer, as items of the inbox. No worker is held meanwhile."""

from collections.abc import Mapping
from typing import Any

from django.db.models import F, QuerySet, Value
from django.db.models.functions import Coalesce, Concat

from agents_app.approvals import inbox_items as approvals
from agents_app.models import StageRun
from agents_app.pipelines import selectors, services
from rules_app.inbox.decisions import Trail
from rules_app.inbox.kinds import BLOCKING, REJECT, Kind
from thrice.core.fields import Head, Text
from thrice.core.roles import Actor

_TOO_LATE = "This cannot be undone, because the pipeline has already carried on."


class GateItems(Kind):
    name, label, plural = "gate", "Pipeline gate", "Pipeline gates"
    template = "agents_app/pipelines/gate_item.html"
    searched = ("name", "output", "pipeline_run__pipeline__slug")
    order = 1
    view = BLOCKING

    def waiting(self) -> QuerySet[Any]:
        title = Head(
            Concat(
                "pipeline_run__pipeline__slug",
                Value(", "),
                "name",
                Value(": "),
                "output",
                output_field=Text(),
            ),
            300,
        )
        return StageRun.objects.filter(state=StageRun.State.WAITING).annotate(
            explains=Value(0),
            of_agent=Coalesce("run__agent", Value(""), output_field=Text()),
            title=title,
            scripted=F("run__scripted"),
        )

    def find(self, pk: int) -> Any:
        return StageRun.objects.select_related("pipeline_run__pipeline", "run").filter(pk=pk).first()

    def decide(self, actor: Actor, record: Any, action: str, values: Mapping[str, Any], trail: Trail) -> str:
        run = record.pipeline_run
        trail.watch(run, "status", "reason", too_late=_TOO_LATE)
        trail.watch(record, "state", "due_at", "output", "edited", "note", "decided_by", too_late=_TOO_LATE)
        correction = services.decide_gate(
            actor,
            record,
            action != REJECT,
            output=values.get("output"),
            note=values.get("note", ""),
            make_rule=bool(values.get("make_rule")),
            after=approvals.UNDO_SECONDS,
        )
        if correction:
            trail.made_correction(correction, with_rule=True)
        done, then = ("Rejected", "stops") if action == REJECT else ("Approved", "carries on")
        rule = approvals.learned([correction] if correction else [])
        return f"{done} {record.name}. {run} {then} in {approvals.UNDO_SECONDS} seconds.{rule}"

    def context(self, record: Any) -> dict[str, Any]:
        run = record.pipeline_run
        return {
            "gate": record,
            "pipeline_run": run,
            "earlier_stages": selectors.before(run, record.position),
            "following": run.stages[record.position + 1 :],
            "initial": {"output": record.output},
        }
