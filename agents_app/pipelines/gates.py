"""A stage's output that waits for a reviewer. No worker is held meanwhile."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet, Value
from django.db.models.functions import Coalesce, Concat, Left

from agents_app.approvals import inbox_items as approval_inbox_items
from agents_app.models import PipelineRun, StageRun
from agents_app.panels.protocols import votes
from agents_app.pipelines import runner, selectors
from agents_app.pipelines.runner import State
from rules_app.corrections import services as corrections
from rules_app.inbox.decisions import Trail
from rules_app.inbox.kinds import REJECT, Kind
from rules_app.models import Correction
from thrice.core import audit
from thrice.core.errors import Conflict, Invalid
from thrice.core.fields import Text
from thrice.core.roles import Actor, Right

_TOO_LATE = "This cannot be undone, because the pipeline has already carried on."


@transaction.atomic
def decide(
    actor: Actor, gate: StageRun, approved: bool, *, output: str | None, note: str, make_rule: bool
) -> Correction | None:
    """An edit or a note is also a correction. It takes effect after the time to undo it."""
    actor.require(Right.CURATE)
    current = runner.lock(gate.pipeline_run_id)
    if (current.pk, current.state) != (gate.pk, State.WAITING):
        gate.refresh_from_db()
        raise Conflict(
            f"{gate.decided_by} has already decided on this."
            if gate.decided_by
            else f"This stage is not waiting for approval: it is {gate.state}."
        )
    note = note.strip()
    if not (approved or note):
        raise Invalid("Give a reason. It counts as a correction, and the next try reads it.", "note")
    edit = None if output is None else corrections.as_typed(output)
    edit = None if edit == corrections.as_typed(current.output) else edit
    if approved and edit == "":
        raise Invalid("The output cannot be empty. To stop the pipeline, reject it.", "output")
    if approved and edit and current.decision:
        try:
            edit = votes.checked_choice(edit, current.decision.options)
        except Invalid as problem:
            raise Invalid(problem.message, "output") from None
    correction = None
    if current.run and (edit or note or make_rule):
        rule: dict[str, Any] | None = {} if make_rule else None
        correction = corrections.correct(actor, current.run, note, corrected_output=edit or None, rule=rule)
    if approved and edit:
        current.output, current.edited = edit, True
    current.note, current.decided_by = note, actor.name
    runner.put(
        current, State.APPROVED if approved else State.REJECTED, due_in=approval_inbox_items.UNDO_SECONDS
    )
    runner.mark(current.pipeline_run, PipelineRun.Status.RUNNING)
    audit.record(actor, f"gate.{current.state}", current, note=note, edited=current.edited)
    return correction


class GateItems(Kind):
    name, label, plural = "gate", "Pipeline gate", "Pipeline gates"
    template = "agents_app/pipelines/gate_item.html"
    searched = ("name", "output", "pipeline_run__pipeline__slug")
    order = 1
    timeless = True
    urgent = True
    in_bulk = False

    def waiting(self) -> QuerySet[Any]:
        title = Concat(
            *("pipeline_run__pipeline__slug", Value(", "), "name", Value(": "), Left("output", 200)),
            output_field=Text(),
        )
        return StageRun.objects.filter(state=State.WAITING).annotate(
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
        correction = decide(
            actor,
            record,
            action != REJECT,
            output=values.get("output"),
            note=values.get("note", ""),
            make_rule=bool(values.get("make_rule")),
        )
        if correction:
            trail.made_correction(correction, with_rule=True)
        done, then = ("Rejected", "stops") if action == REJECT else ("Approved", "carries on")
        return f"{done} {record.name}. {run} {then} in {approval_inbox_items.UNDO_SECONDS} seconds."

    def context(self, record: Any) -> dict[str, Any]:
        run = record.pipeline_run
        return {
            "gate": record,
            "pipeline_run": run,
            "earlier_stages": selectors.before(run, record.position),
            "following": run.stages[record.position + 1 :],
            "initial": {"output": record.output},
        }
