from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Schema
from pydantic import Field

from rules_app.back_tests.history import Scope, runs_in
from rules_app.back_tests.tally import OUTCOMES, Count, Spot
from rules_app.checks.kinds import Check
from rules_app.judges import agreement, back_tests, sampling
from rules_app.judges.results import Results, with_calls
from rules_app.judges.sampling import Estimate
from rules_app.models import JudgeTest, Rule
from runs_app.models import Status
from thrice.core.api import Router
from thrice.core.errors import Invalid
from thrice.core.pages import Request
from thrice.core.roles import Actor, Right

router = Router()


class JudgedOut(Schema):
    run_id: int
    step: int | None
    call: int | None = Field(description="Which of the step's calls, from 1. Null for the answer.")
    problem: str = Field(description="What the judge said, with its reason.")


class JudgedStepOut(JudgedOut):
    status: str
    tool: str


class JudgedCorrectionOut(JudgedOut):
    correction_id: int
    result: Literal["flagged", "undecided", "missed"]


class JudgeTestOut(Schema):
    id: int | None = Field(None, description="For `/checks/judge-tests/{id}`. Null until it is started.")
    status: Literal["estimated", "running", "cancelled", "done"]
    total: int = Field(description="The runs in the scope.")
    sample: int = Field(description="Those that were drawn.")
    seed: int
    estimate: Estimate | None = Field(
        None, description="What it costs, in the answer to `/checks/back-test`."
    )
    runs: int = Field(0, description="Those that have been judged. All that follows is of these.")
    summary: str
    waits_for: str = Field("", description="Why it is making no progress, if that is known.")
    flagged_by_status: dict[str, int] | None = None
    outcomes: dict[str, Count] | None = None
    flagged: list[JudgedStepOut] = []
    undecided: list[JudgedStepOut] = []
    corrected: list[JudgedCorrectionOut] = []


class AgreementOut(Schema):
    compared: int = Field(description="Runs with both the judge's answer and a person's verdict.")
    agreed: int
    rate: float | None = Field(description=f"Null with fewer than {agreement.ENOUGH} compared.")
    caveat: str
    both_good: int
    both_bad: int
    false_alarms: list[JudgedOut] = Field(description="The judge objected, and a person judged the run good.")
    passed_bad: list[JudgedOut] = Field(description="A person judged it bad, perhaps for another reason.")


def back_test(
    actor: Actor, check: Check, scope: Scope, rule: Rule | None, size: int, seed: int, *, start: bool
) -> JudgeTestOut:
    """The answer of `/checks/back-test` for a judge."""
    sample = sampling.draw(check, scope, size, seed)
    estimate = sampling.estimate(sample, scope)
    if start:
        return _described(back_tests.start(actor, check, scope, rule, sample, seed), estimate)
    summary = estimate.problem or 'No model has been asked. Send "start": true to have the sample judged.'
    drawn: dict[str, Any] = {"total": runs_in(scope).count(), "sample": len(sample), "seed": seed}
    return JudgeTestOut(status="estimated", estimate=estimate, summary=summary, **drawn)


@router.route("GET", "/checks/judge-tests/{int:id}", Right.READ, JudgeTestOut)
def get_judge_test(request: Request, id: int) -> Any:
    return _described(get_object_or_404(JudgeTest, pk=id))


@router.route("POST", "/checks/judge-tests/{int:id}/cancel", Right.CURATE, JudgeTestOut)
def cancel_judge_test(request: Request, id: int) -> Any:
    return _described(back_tests.cancel(request.actor, get_object_or_404(JudgeTest, pk=id)))


@router.route("POST", "/checks/judge-tests/{int:id}/resume", Right.CURATE, JudgeTestOut)
def resume_judge_test(request: Request, id: int) -> Any:
    return _described(back_tests.resume(request.actor, get_object_or_404(JudgeTest, pk=id)))


@router.route("GET", "/rules/{int:id}/agreement", Right.READ, AgreementOut)
def get_agreement(request: Request, id: int) -> Any:
    """How often the rule's judge agrees with people's verdicts."""
    rule = get_object_or_404(Rule, pk=id)
    if not rule.judged:
        raise Invalid(f"Rule {id} has no judge.")
    found = agreement.of(rule)
    return {name: getattr(found, name) for name in AgreementOut.model_fields} | {
        name: [_judged(case.spot, case.problem) for case in getattr(found, name)]
        for name in ("false_alarms", "passed_bad")
    }


def _described(test: JudgeTest, estimate: Estimate | None = None) -> JudgeTestOut:
    results = Results(test)
    tally = results.tally

    def steps(*names: str) -> list[dict[str, Any]]:
        items = with_calls([item for name in names for item in results.listed(name)])
        return [_judged(each.spot, each.problem, status=each.run.status, tool=each.tool) for each in items]

    described = {
        "id": test.pk,
        "status": results.status,
        "total": test.total,
        "sample": results.size,
        "seed": test.seed,
        "estimate": estimate,
        "runs": tally.total.runs,
        "summary": results.sentence,
        "waits_for": results.waits_for,
        "flagged_by_status": {status: tally.flagged_by_status.get(status, 0) for status in Status.values},
        "outcomes": tally.counts,
        "flagged": steps(*OUTCOMES),
        "undecided": steps("undecided"),
        "corrected": [
            _judged(each.spot, each.problem, correction_id=each.correction.pk, result=each.result)
            for each in results.listed("corrected")
            if each.correction
        ],
    }
    return JudgeTestOut.model_validate(described)


def _judged(spot: Spot, problem: str, **more: Any) -> dict[str, Any]:
    return {"run_id": spot.run, "step": spot.step, "call": spot.call, "problem": problem, **more}
