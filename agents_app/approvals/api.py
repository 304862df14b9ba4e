import json
from datetime import datetime
from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from agents_app.approvals import selectors, services
from agents_app.approvals.selectors import waiting_holds
from agents_app.models import Effect, Hold
from runs_app.models import Run
from thrice.core.api import Body, Limit, Listing, ModelOut, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class HoldApprovalIn(Body):
    arguments: dict[str, Any] | None = None
    note: str | None = None
    make_rule: bool | None = None


class RejectionIn(Body):
    reason: str
    make_rule: bool | None = None


class SettlementIn(Body):
    happened: bool
    result: str | dict[str, Any] | None = None

    def stated(self) -> dict[str, Any]:
        as_text = (
            {"result": json.dumps(self.result, ensure_ascii=False)} if isinstance(self.result, dict) else {}
        )
        return super().stated() | as_text


class EffectOut(Schema):
    key: str
    tool: str
    arguments: dict[str, Any]
    state: str
    result: str
    verified: bool | None
    run_id: int
    created_at: datetime


class HoldOut(
    ModelOut,
    model=Hold,
    exclude=["call", "decided_at", "key", "request", "reported_in", "sent_in", "objections", "conversation"],
):
    run_id: int | None = Field(description="None for an agent that runs elsewhere, which `agent` names.")
    objections: list[dict[str, Any]] = Field(
        description="The rules that hold it: `{rule_id, rule, problem}`."
    )
    conversation: list[dict[str, str]] | None
    effects: list[EffectOut]
    needs: list[str] = Field(
        description="The fields of the call's result that a verifying call will look for."
    )

    @staticmethod
    def resolve_needs(hold: Hold) -> list[str]:
        return selectors.needs(hold)


@router.route("GET", "/holds", Right.READ, Listing[HoldOut])
def list_holds(
    request: Request, run: int | None = None, state: Literal["waiting", "any"] = "waiting", limit: Limit = 50
) -> Any:
    found = waiting_holds() if state == "waiting" else Hold.objects.all()
    return listing(
        request, (found if run is None else found.filter(run__pk=run)).prefetch_related("effects"), limit
    )


@router.route("POST", "/holds/{int:id}/approve", Right.CURATE, HoldOut)
def approve_hold(request: Request, id: int, body: HoldApprovalIn | None = None) -> Hold:
    return services.approve(request.actor, get_object_or_404(Hold, pk=id), **(body.stated() if body else {}))


@router.route("POST", "/holds/{int:id}/reject", Right.CURATE, HoldOut)
def reject_hold(request: Request, id: int, body: RejectionIn) -> Hold:
    return services.reject(request.actor, get_object_or_404(Hold, pk=id), **body.stated())


@router.route("POST", "/holds/{int:id}/settle", Right.OPERATE, HoldOut)
def settle_hold(request: Request, id: int, body: SettlementIn) -> Hold:
    """A call that was settled as having happened takes its `result` later too."""
    return services.settle(request.actor, get_object_or_404(Hold, pk=id), **body.stated())


@router.route("GET", "/runs/{int:id}/effects", Right.READ, Listing[EffectOut])
def list_effects(request: Request, id: int, limit: Limit = 50) -> Any:
    """The mutating calls of the run's intent, whichever attempt or rerun made them."""
    return listing(request, Effect.objects.filter(intent=get_object_or_404(Run, pk=id).intent), limit)
