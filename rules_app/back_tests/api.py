from datetime import datetime
from typing import Annotated, Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Schema
from pydantic import Field

from rules_app.back_tests import selectors, services, wording
from rules_app.back_tests.history import Scope
from rules_app.back_tests.selectors import Item
from rules_app.back_tests.tally import OUTCOMES, Spot
from rules_app.checks import kinds
from rules_app.judges import api as judges
from rules_app.judges import sampling
from rules_app.models import BackTest, Rule
from runs_app.models import Status
from thrice.core.api import Body, Count, Router
from thrice.core.errors import Invalid
from thrice.core.fields import parse_tags
from thrice.core.pages import Request
from thrice.core.roles import Right
from thrice.core.text import checked_slug

router = Router()
# For reading the flagged runs again, to say what was wrong in each.
_DETAIL_SECONDS = 20


class BackTestIn(Body):
    check: dict[str, Any]
    agent: str = ""
    tags: list[str] = []
    rule: Count | None = Field(None, description="The rule that the check is for, if it exists.")
    wait: Annotated[float, Field(ge=0, le=60, description="Seconds before a worker takes over.")] = 20
    sample: int = Field(sampling.SIZE, ge=1, le=sampling.LARGEST, description="For a judge: how many runs.")
    seed: Count = Field(0, description="For a judge: another draws another sample.")
    start: bool = Field(False, description="For a judge: have the review model read the sample.")


class SpotOut(Schema):
    run_id: int
    step: int | None
    call: int | None = Field(description="Which of the step's calls, from 1. Null for the answer.")


class Flagged(SpotOut):
    status: str
    tool: str
    problem: str


class RepairedOut(Schema):
    run_id: int
    before: str
    after: str


class CountOut(Schema):
    runs: int
    applied: int
    flagged: int
    undecided: int


class UndecidedOut(Schema):
    reason: str
    count: int
    runs: list[SpotOut]


class CorrectedOut(SpotOut):
    correction_id: int
    result: Literal["flagged", "undecided", "missed"]


class BackTestOut(Schema):
    id: int
    status: Literal["running", "done"]
    as_of: datetime
    total: int = Field(description="The runs in the scope.")
    runs: int = Field(description="Those that have been read, from the newest.")
    summary: str
    not_applicable: int
    flagged_by_status: dict[str, int] | None = Field(description="Null until it is done.")
    outcomes: dict[str, CountOut] | None = Field(description="Null until it is done.")
    so_far: dict[str, CountOut] | None = Field(description="`outcomes` of the runs read, while it runs.")
    flagged: list[Flagged]
    unlisted: int = Field(description="Flagged runs that are counted, and left out of `flagged`.")
    undecided: list[UndecidedOut]
    corrected: list[CorrectedOut]
    repairs: list[RepairedOut]


@router.route("POST", "/checks/back-test", Right.CURATE, BackTestOut | judges.JudgeTestOut, keyed=False)
def back_test(request: Request, body: BackTestIn) -> Any:
    """If `status` is `running`, ask `GET /checks/back-tests/{id}` until it is `done`.

    For a judge it gives the cost of a sample, and asks no model unless `start` is true.
    """
    check = kinds.parse(body.check)
    rule = Rule.objects.filter(pk=body.rule).first() if body.rule is not None else None
    if body.rule is not None and not rule:
        raise Invalid(f"There is no rule {body.rule}.", "rule")
    scope = Scope(body.agent and checked_slug(body.agent), parse_tags(body.tags))
    if rule and not body.model_fields_set & {"agent", "tags"}:
        scope = Scope(rule.agent, rule.tags)
    if check.judged:
        return judges.back_test(request.actor, check, scope, rule, body.sample, body.seed, start=body.start)
    return _described(services.back_test(check, scope, rule, seconds=body.wait))


@router.route("GET", "/checks/back-tests/{int:id}", Right.READ, BackTestOut)
def get_back_test(request: Request, id: int) -> Any:
    return _described(get_object_or_404(BackTest, pk=id))


def _described(test: BackTest) -> dict[str, Any]:
    check, tally, total = test.checker, test.tally, test.tally.total
    spots = sorted((spot for name in OUTCOMES for spot in tally.listed(name)), reverse=True)
    flagged = selectors.items(check, spots, rule_text=test.rule_text, seconds=_DETAIL_SECONDS)
    by_status = {status: tally.flagged_by_status.get(status, 0) for status in Status.values}
    return {
        "id": test.pk,
        "status": "done" if test.done else "running",
        "as_of": test.started_at,
        "total": total.runs if test.done else test.total,
        "runs": total.runs,
        "summary": wording.sentence(tally, done=test.done),
        "not_applicable": total.runs - total.applied,
        "flagged_by_status": by_status if test.done else None,
        "outcomes": tally.counts if test.done else None,
        "so_far": None if test.done else tally.counts,
        "flagged": [_flagged(item) for item in flagged],
        "unlisted": total.flagged - len(flagged),
        "undecided": [
            {"reason": why, "count": count, "runs": [*map(_spot, tally.listed(name))]}
            for name, why, count in selectors.reasons(check, tally)
        ],
        "corrected": [
            _spot(item.spot) | {"correction_id": item.correction.pk, "result": item.result}
            for item in selectors.corrected(check, Scope(test.agent, test.tags), test.rule)
            if item.correction
        ],
        "repairs": [{"run_id": item.run.pk, **each._asdict()} for item in flagged for each in item.repairs],
    }


def _spot(spot: Spot) -> dict[str, Any]:
    return {"run_id": spot.run, "step": spot.step, "call": spot.call}


def _flagged(item: Item) -> dict[str, Any]:
    return _spot(item.spot) | {"status": item.run.status, "tool": item.tool, "problem": item.problem}
