from datetime import datetime
from typing import Any, Literal

from django.http import Http404
from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from rules_app.models import Rule
from rules_app.rollouts import observed, periods, selectors, services
from rules_app.rules.api import RuleOut, Share
from thrice.core.api import Body, Count, Router
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class RolloutIn(Body):
    share: Share
    base_version: Count | None = None


class RolloutSideOut(Schema):
    tasks: int
    runs: int
    checked: int = Field(description="The runs that the rule's check applied to.")
    kept: int = Field(description="Those of them that kept it unaided.")


class MeasureSideOut(Schema):
    tasks: int = Field(description="Those that have a result.")
    mean: float | None
    median: float | None


class MeasureOut(Schema):
    kind: Literal["success", "feedback", "outcome"]
    name: str
    with_rule: MeasureSideOut
    without_rule: MeasureSideOut
    is_rate: bool
    interval: tuple[float, float] | None = Field(
        description="For a rate: with the rule, less without. Otherwise, of a pair of tasks, the chance "
        "that the one with the rule has the higher value, less the chance that it has the lower."
    )
    lower_is_better: bool
    verdict: Literal["helps", "hurts", "unclear"]
    uneven: bool = Field(description="Clearly more of one side's tasks have a result.")


class LeftOutRunsOut(Schema):
    reason: str
    runs: int
    message: str


class RolloutOut(Schema):
    rule_id: int = Field(alias="rollout.rule_id")
    share: int = Field(alias="rollout.rule.share")
    since_version: int = Field(alias="rollout.first.number")
    started_at: datetime = Field(alias="rollout.started_at")
    ended_at: datetime | None = Field(None, alias="rollout.ended_at")
    verdict: Literal["helps", "hurts", "mixed", "unclear"]
    with_rule: RolloutSideOut
    without_rule: RolloutSideOut
    measures: list[MeasureOut]
    left_out: list[LeftOutRunsOut] = Field(alias="reasons")


class ObservedPeriodOut(Schema):
    runs: int = Field(description="Those that the check applied to.")
    kept: int = Field(description="Those of them that kept it unaided.")
    undecided: int = Field(description="Those that it could not be evaluated on, which are not in `runs`.")
    cut: bool = Field(description=f"Only the period's latest {observed.MOST_READ} runs were read.")


class BeforeAndAfterOut(Schema):
    activated_at: datetime
    before: ObservedPeriodOut
    after: ObservedPeriodOut
    undated: int = Field(description="The runs imported since with no time, which are in neither period.")


@router.route("POST", "/rules/{int:id}/rollout", Right.CURATE, RuleOut)
def roll_out(request: Request, id: int, body: RolloutIn) -> Rule:
    """Makes a draft or an active rule active for a share of tasks. A share of 100 ends the rollout."""
    return services.roll_out(request.actor, get_object_or_404(Rule, pk=id), body.share, body.base_version)


@router.route("GET", "/rules/{int:id}/rollout", Right.READ, RolloutOut)
def get_rollout(request: Request, id: int) -> Any:
    """The rule's latest comparison. However often it is read, a false alarm has a chance of 5% at most."""
    if rollout := periods.latest(get_object_or_404(Rule, pk=id).pk):
        return selectors.compare(rollout)
    raise Http404(f"Rule {id} has never been in a rollout.")


@router.route("GET", "/rules/{int:id}/before-and-after", Right.READ, BeforeAndAfterOut)
def get_before_and_after(request: Request, id: int) -> Any:
    """How often its check was kept, by the runs' own times. It is observed, and not proved."""
    return observed.before_and_after(get_object_or_404(Rule, pk=id))
