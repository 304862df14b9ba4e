from typing import Any, Literal

from django.http import Http404
from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from rules_app.back_tests.api import CountOut
from rules_app.condition_drafts import selectors, services
from rules_app.models import ConditionDraft, Rule
from thrice.core.api import Body, Router
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class ConditionDraftIn(Body):
    agent: str = Field("", description="For a rule for all agents: the one whose tools and runs are used.")


class ConditionDraftOut(Schema):
    status: Literal["waiting", "offered", "none"]
    agent: str
    model: str
    tries: int
    check: dict[str, Any] | None = Field(description="Null unless it is offered.")
    sentence: str
    back_test: str
    outcomes: dict[str, CountOut] | None = Field(description="As a back-test gives them.")
    corrected: int = Field(description="How many corrected steps it flags, which is all of the rule's.")
    reason: str = Field(description="Why none is offered.")
    refused: dict[str, Any] | None = Field(description="The last try, if none is offered.")


class InstructionOut(Schema):
    heading: str
    text: str
    status: Literal["unasked", "waiting", "offered", "none"]
    reason: str
    rule_id: int | None
    draft: ConditionDraftOut | None


class DraftingCostOut(Schema):
    calls: int = Field(description="One for each instruction that would be asked about.")
    most_calls: int = Field(description="If each takes every try.")
    input_tokens: int
    cost: float | None = Field(description="In dollars, without retries. Null if the model has no prices.")


class PlanOut(Schema):
    agent: str
    obstacle: str = Field(description="Why nothing can be asked, if it cannot.")
    estimate: DraftingCostOut
    waiting: int
    instructions: list[InstructionOut]


def planned(plan: selectors.Plan) -> dict[str, Any]:
    estimate = {"calls": len(plan.due), "most_calls": plan.most_calls, "input_tokens": plan.tokens}
    instructions = [
        row.instruction._asdict()
        | {"status": row.status, "reason": row.reason, "rule_id": row.rule and row.rule.pk}
        | {"draft": row.draft and described(row.draft)}
        for row in plan.rows
    ]
    return {
        "agent": plan.agent,
        "obstacle": plan.obstacle,
        "estimate": estimate | {"cost": plan.cost},
        "waiting": len(plan.having("waiting")),
        "instructions": instructions,
    }


def described(draft: ConditionDraft) -> dict[str, Any]:
    offer, none = draft.offer, draft.status == ConditionDraft.Status.NONE
    return {
        **{name: getattr(draft, name) for name in ("status", "agent", "model", "tries", "corrected")},
        "check": offer and offer.stored(),
        "sentence": str(offer or ""),
        "back_test": draft.back_test,
        "outcomes": draft.figures.get("counts"),
        "reason": draft.problem if none else "",
        "refused": draft.check_spec if none else None,
    }


@router.route("POST", "/rules/{int:id}/condition-draft", Right.CURATE, ConditionDraftOut, status=202)
def draft_condition(request: Request, id: int, body: ConditionDraftIn | None = None) -> Any:
    """Has the review model draft a condition. It is only offered: the rule does not change."""
    rule = get_object_or_404(Rule, pk=id)
    return described(services.ask_for_rule(request.actor, rule, body.agent if body else ""))


@router.route("GET", "/rules/{int:id}/condition-draft", Right.READ, ConditionDraftOut)
def get_condition_draft(request: Request, id: int) -> Any:
    draft = selectors.current(get_object_or_404(Rule, pk=id))
    if not (draft and draft.attempted):
        raise Http404("No condition has been drafted for the rule as it is worded now.")
    return described(draft)
