from datetime import datetime
from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from agents_app.trials import methods, plans, services, variants
from agents_app.trials.replay.plans import MOST, USUAL, Replay
from rules_app.models import Comparison, Trial
from rules_app.trials import results
from rules_app.trials import services as trials
from thrice.core.api import Body, Count, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class TasksIn(Body):
    agent: str
    tasks: list[str] | None = None
    suite: str | None = None
    replay: bool | None = Field(
        None,
        description="Ask a model for one step of each recorded conversation. It is the default for a rule or "
        "a pattern if the agent runs elsewhere or holds conversations, and no tasks are given.",
    )
    provider: str | None = Field(None, description="The model to replay on or, with no rule, to try.")
    conversations: int | None = Field(
        None, ge=2, le=MOST, description=f"The most to replay. {USUAL} by default."
    )


class TrialIn(TasksIn):
    """With none of these, it is an audit of the agent's active rules."""

    rule: Count | None = None
    pattern: Count | None = None
    playbook: str | None = None
    body: str | None = None


class PickIn(Body):
    task: Count
    better: Literal["a", "b", "same"] | None = Field(
        description="It replaces an earlier pick. Null withdraws it."
    )


class EstimateOut(Schema):
    tasks: int
    evidence: int
    runs: int
    calls: int = Field(description="Of a model. A run that calls tools makes more.")
    tokens: int
    cost: float | None


class ArmOut(Schema):
    run_id: int
    output: str = Field(alias="run.output")
    criteria: dict[str, bool] | None
    reason: str = Field(alias="run.reason", description="In a replay, why the step passed or did not.")


class PairOut(Schema):
    task_id: int = Field(alias="task.pk")
    task: str = Field(alias="task.task")
    is_evidence: bool = Field(
        alias="task.is_evidence", description="In a replay, the recorded step was wrong."
    )
    source_run_id: int | None = Field(alias="task.source_run_id")
    step: int | None = Field(alias="task.step", description="The position of the step that was replayed.")
    scored_by: str = Field(alias="task.scored_by", description="In a replay: `check`, `call` or `judge`.")
    outcome: str
    unpicked: bool
    pick: str | None = Field(description="`with`, `without` or `same`.")
    picked_by: str = Field("", alias="preference.picked_by")
    judge: str | None = Field(description="As `pick`, or `inconsistent` or `unanswered`.")
    without: ArmOut
    with_it: ArmOut
    enforced: ArmOut | None
    unlabelled: list[str]

    @staticmethod
    def resolve_unlabelled(pair: results.Pair) -> list[str]:
        return [each.run.output for each in pair.unlabelled]


class ComparisonOut(Schema):
    id: int = Field(alias="comparison.pk")
    title: str = Field(alias="comparison.title")
    rule_id: int | None = Field(alias="comparison.rule_id")
    unneeded: bool = Field(alias="comparison.unneeded")
    verdict: str
    p_value: float
    counts: dict[str, int]
    unpicked: int
    evidence_counts: dict[str, int]
    rates: dict[str, float]
    tokens: dict[str, int]
    more_tasks: int | None


class ReplayOut(Schema):
    model: str = Field(description="The provider's name.")
    wrong: results.Steps
    right: results.Steps
    inert: bool = Field(description="With the rule it took no right step, so not acting passes nowhere.")
    too_long: int = Field(description="Of the unscored steps, those that the model could not take.")
    left_out: dict[str, int] = Field(description="Steps that were not replayed, by reason.")
    waiting: str = Field(description="Why the model cannot be asked now.")


class TrialSummary(Schema):
    id: int
    kind: str
    agent: str
    title: str
    status: str
    cancelled: bool
    scripted: bool
    created_at: datetime


class TrialOut(TrialSummary):
    verdict: str
    fixed: int
    broken: int
    unchanged: int
    unpicked: int = Field(description="Of the unchanged tasks, those that only a pick can tell apart.")
    unscored: int
    one_line: int = Field(
        description="A suite's tasks that were left out as one line of a conversation.",
    )
    runs: int
    finished: int
    comparisons: list[ComparisonOut]
    replay: ReplayOut | None


@router.route("POST", "/rules/{int:id}/trials", Right.TRY, TrialOut, status=201)
def try_rule(request: Request, id: int, body: TasksIn) -> Any:
    return _described(services.start(request.actor, _plan(request, rule=id, **body.stated())))


@router.route("POST", "/trials", Right.TRY, TrialOut, status=201)
def start_trial(request: Request, body: TrialIn) -> Any:
    return _described(services.start(request.actor, _plan(request, **body.stated())))


@router.route("POST", "/trials/estimate", Right.TRY, EstimateOut, keyed=False)
def estimate_trial(request: Request, body: TrialIn) -> Any:
    return _plan(request, **body.stated()).estimate


@router.route("GET", "/trials", Right.READ, Listing[TrialSummary])
def list_trials(request: Request, limit: Limit = 50) -> Any:
    return listing(request, Trial.objects.defer("change"), limit)


@router.route("GET", "/trials/{int:id}", Right.READ, TrialOut)
def get_trial(request: Request, id: int) -> Any:
    return _described(get_object_or_404(Trial, pk=id))


@router.route("POST", "/trials/{int:id}/cancel", Right.TRY, TrialOut)
def cancel_trial(request: Request, id: int) -> Any:
    return _described(services.cancel(request.actor, get_object_or_404(Trial, pk=id)))


@router.route("GET", "/comparisons/{int:id}/pairs", Right.READ, Listing[PairOut])
def list_pairs(request: Request, id: int) -> Any:
    return {"items": results.result_of(get_object_or_404(Comparison, pk=id)).pairs, "next": None}


@router.route("POST", "/comparisons/{int:id}/picks", Right.CURATE, TrialOut)
def pick_better(request: Request, id: int, body: PickIn) -> Any:
    """`a` and `b` are the pair's `unlabelled` outputs."""
    comparison = get_object_or_404(Comparison, pk=id)
    trials.pick(request.actor, comparison, body.task, body.better)
    return _described(comparison.trial)


def _plan(request: Request, agent: str, **asked: Any) -> plans.Plan | Replay:
    # With no rule or pattern, the provider is itself what is tried.
    names = [
        "tasks",
        "suite",
        "replay",
        "conversations",
        *(["provider"] if asked.keys() & {"rule", "pattern"} else []),
    ]
    how = {name: asked.pop(name) for name in names if name in asked}
    return methods.plan(request.actor, *variants.resolve(request.actor, agent, **asked), **how)


def _described(trial: Trial) -> dict[str, Any]:
    found = results.results_of(trial)
    return (
        vars(trial)
        | services.progress(trial)
        | results.overall(found)
        | {"status": trial.status, "comparisons": found, "one_line": trial.change.get("one_line", 0)}
        | {"replay": _replay_of(trial, found[0]) if trial.replays else None}
    )


def _replay_of(trial: Trial, result: results.Result) -> dict[str, Any]:
    counted = {name: getattr(result, name) for name in ("wrong", "right", "inert", "too_long")}
    return {**trial.change, **counted, "waiting": trial.waiting}
