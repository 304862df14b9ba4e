"""Routes that answer with a run. They live here because a run comes with its receipt."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from django.db.models import Prefetch
from django.shortcuts import get_object_or_404
from ninja import Field, Schema
from pydantic import BaseModel

from rules_app.delivery import selectors
from rules_app.models import CheckResult, Delivery, Receipt
from rules_app.patterns import intake
from rules_app.patterns.analysis import selectors as analysis_selectors
from runs_app.models import Run
from runs_app.runs import services as runs
from runs_app.runs import statistics
from thrice.core import paging
from thrice.core.api import Body, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


# An answer has one of these for each rule, and ninja's `Schema` takes ten times as long to fill.
class RuleRef(BaseModel, from_attributes=True):
    id: int
    version: int


class Omission(RuleRef):
    reason: str


class SideOut(RuleRef):
    share: int = Field(description="The percentage of tasks that got the rule.")
    side: Literal["with", "without", "none"] = Field(description="`none` if no task was named.")


class CheckResultOut(BaseModel, from_attributes=True):
    rule_id: int
    outcome: str
    message: str
    kept_untold: bool | None = Field(description="Only for a task that was held out of the rule's rollout.")
    step: int | None = Field(description="The first step that gave it this outcome.")
    call: int | None = Field(description="Which of that step's calls, from 1.")
    counted: bool = Field(description="False for an imported run, and for a report that was sent again.")


class ReadingOut(Schema):
    from_step: int
    at: datetime
    rules: list[RuleRef]
    omitted: list[Omission]
    playbooks: list[dict[str, Any]]
    examples: list[int]
    memory: dict[str, Any]


class ReceiptOut(Schema):
    rules: list[RuleRef] = Field([], description="Every version that the run read, at any time.")
    omitted: list[Omission] = []
    rollouts: list[SideOut] = []
    playbooks: list[dict[str, Any]] = []
    memories: list[int] = []
    memory: dict[str, Any] = {}
    examples: list[int] = []
    waiting_examples: int = 0
    readings: list[ReadingOut] = Field([], description="Each prompt in turn, if it changed during the run.")

    @staticmethod
    def resolve_rules(receipt: Any) -> list[dict[str, int]]:
        if not receipt:
            return []
        read = [(rule["id"], rule["version"]) for reading in receipt.readings for rule in reading["rules"]]
        read += [(row.rule_id, row.number) for row in receipt.delivered]
        return [{"id": pk, "version": number} for pk, number in dict.fromkeys(read)]


class RunOut(Schema):
    id: int
    agent: str
    status: str
    phase: str
    reason: str
    task: str
    task_key: str
    session: str
    user: str
    metadata: dict[str, Any]
    intent: UUID
    tags: list[str]
    output: str
    score: float | None
    verdict: bool | None
    attempts: int = Field(alias="attempt_count")
    tool_calls: int
    expected_calls: list[dict[str, Any]] | None
    input_tokens: int
    output_tokens: int
    cost: float
    unpriced_tokens: int = Field(
        description="Those of an outside run that `cost` leaves out: no price is known."
    )
    seconds: float
    model: str
    scripted: bool
    source: str
    rerun_of: int | None = Field(alias="rerun_of_id")
    follows: int | None = Field(alias="follows_id")
    created_at: datetime = Field(description="When it began, by its own time if it came with one.")
    finished_at: datetime | None
    arrived_at: datetime = Field(description="When Thrice first stored it.")
    undated: bool = Field(description="It was imported with no time of its own.")
    steps_removed_at: datetime | None
    erased_at: datetime | None
    reviewed_at: datetime | None
    receipt: ReceiptOut
    checks: list[CheckResultOut]

    @staticmethod
    def resolve_receipt(run: Run) -> Any:
        return getattr(run, "receipt", {})

    @staticmethod
    def resolve_checks(run: Run) -> Any:
        """A run that has just been reported comes with its results."""
        return getattr(run, "results", run.check_results)


class VerdictIn(Body):
    good: bool | None


class StatsOut(Schema):
    runs: int
    succeeded: int
    reflections: int
    tool_calls: int
    ungrouped: int


def with_receipts(runs: Any) -> Any:
    deliveries = Prefetch("receipt__deliveries", Delivery.numbered(), to_attr="delivered")
    results = Prefetch("check_results", CheckResult.objects.order_by("rule"))
    return runs.select_related("receipt").prefetch_related(deliveries, results)


@router.route("GET", "/runs/{int:id}", Right.READ, RunOut)
def get_run(request: Request, id: int) -> Any:
    return get_object_or_404(with_receipts(Run.everything.all()), pk=id)


@router.route("GET", "/runs/{int:id}/out-of-scope", Right.READ, Listing[RuleRef])
def list_rules_for_other_tags(request: Request, id: int, limit: Limit = 50) -> Any:
    """The agent's rules that were active when the run began, and that its tags did not call for."""
    versions = selectors.for_other_tags(get_object_or_404(Receipt, run=get_object_or_404(Run, pk=id)))
    return listing(
        request, [{"id": each.rule_id, "version": each.number} for each in versions], limit, paging.in_order
    )


@router.route("POST", "/runs/{int:id}/verdict", Right.CURATE, RunOut)
def give_verdict(request: Request, id: int, body: VerdictIn) -> Run:
    return runs.give_verdict(request.actor, get_object_or_404(Run, pk=id), body.good)


@router.route("GET", "/stats", Right.READ, StatsOut)
def get_stats(request: Request, agent: str = "") -> Any:
    return statistics.totals(agent) | {
        "ungrouped": intake.ungrouped(agent) + analysis_selectors.unanalysed(agent)
    }
