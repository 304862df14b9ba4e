from datetime import datetime
from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from agents_app.models import Agent, Experience, Panel, PanelDecision, TrustChange
from agents_app.panels import decisions, experiences, opinions, outcomes, selectors, services, standings
from rules_app.models import Pattern
from thrice.core import paging
from thrice.core.api import Body, Count, Key, Limit, Listing, Router, listing
from thrice.core.errors import Invalid
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class PanelChange(Body):
    members: list[str] | None = None
    protocol: Literal["weighted", "quorum"] | None = None
    max_rounds: Count | None = None
    timeout_seconds: Count | None = None
    metric: str | None = None
    metric_target: float | None = None


class PanelIn(PanelChange):
    slug: str
    members: list[str]


class QuestionIn(Body):
    question: str
    options: list[Key] | None = None
    task_key: Key | None = None
    tags: list[str] | None = None
    seed: Count | None = None


class RulingIn(Body):
    choice: Key
    note: str | None = None


class DecisionOutcomeIn(Body):
    source: Literal["person", "evaluator", "metric"] | None = None
    choice: Key | None = None
    success: float | None = None


class PanelNamed(Body):
    panel: str | None


class PanelOut(Schema):
    id: int
    slug: str
    protocol: str
    members: list[str]
    trust: dict[str, float]
    evaluates: list[str]
    max_rounds: int
    timeout_seconds: int
    metric: str
    metric_target: float

    @staticmethod
    def resolve_members(panel: Panel) -> list[str]:
        return [seat.agent.slug for seat in panel.members]

    @staticmethod
    def resolve_trust(panel: Panel) -> dict[str, float]:
        return {seat.agent.slug: seat.trust for seat in panel.members}

    @staticmethod
    def resolve_evaluates(panel: Panel) -> list[str]:
        return sorted(each.agent.slug for each in panel.judged.all())


class DecisionOutcomeOut(Schema):
    source: str
    choice: str
    success: float | None
    recorded_by: str
    created_at: datetime


class DecisionBrief(Schema):
    id: int
    panel: str = Field(alias="panel.slug")
    protocol: str
    question: str
    options: list[str]
    task_key: str
    status: str
    choice: str | None
    reason: str
    seed: int
    run_id: int | None
    pattern_id: int | None
    ruled_by: str
    outcome: DecisionOutcomeOut | None
    created_at: datetime

    @staticmethod
    def resolve_choice(decision: PanelDecision) -> str | None:
        return decision.choice or None


class TurnOut(Schema):
    member: str
    run_id: int
    state: str
    choice: str
    confidence: float | None
    reason: str
    late: bool


class PositionOut(Schema):
    choice: str
    members: list[str]
    share: float


class RoundOut(Schema):
    number: int = Field(alias="round.number")
    proposer: str = Field(alias="round.proposer")
    explores: str = Field(alias="round.explores")
    draw: float | None = Field(alias="round.draw")
    ending: str = Field(alias="round.ending")
    turns: list[TurnOut]
    tally: list[PositionOut]


class DecisionOut(DecisionBrief):
    rounds: list[RoundOut] = Field(alias="standing.rounds")
    dissent: list[TurnOut] = Field(alias="standing.dissent")
    tokens: int = Field(alias="standing.tokens")
    cost: float = Field(alias="standing.cost")
    experiences: list[dict[str, Any]]


class TrustOut(Schema):
    member: str = Field(alias="seat.agent.slug")
    decision_id: int
    success: float
    trust: float
    created_at: datetime


class ExperienceOut(Schema):
    id: int
    situation: str
    action: str
    outcome: float
    strength: float
    times: int


class EvaluatorOut(Schema):
    panel: str | None


@router.route("POST", "/panels", Right.ADMINISTER, PanelOut, status=201)
def create_panel(request: Request, body: PanelIn) -> Panel:
    return services.save_panel(request.actor, Panel(), **body.stated())


@router.route("GET", "/panels", Right.READ, Listing[PanelOut])
def list_panels(request: Request, q: str = "", limit: Limit = 50) -> Any:
    return listing(request, selectors.find(q), limit, paging.in_order)


@router.route("GET", "/panels/{slug}", Right.READ, PanelOut)
def get_panel(request: Request, slug: str) -> Panel:
    return _panel(slug)


@router.route("PATCH", "/panels/{slug}", Right.ADMINISTER, PanelOut)
def change_panel(request: Request, slug: str, body: PanelChange) -> Panel:
    return services.save_panel(request.actor, _panel(slug), **body.changes(Panel))


@router.route("DELETE", "/panels/{slug}", Right.ADMINISTER, dict[str, str])
def delete_panel(request: Request, slug: str) -> Any:
    services.delete_panel(request.actor, _panel(slug))
    return {"slug": slug}


@router.route("GET", "/panels/{slug}/trust", Right.READ, Listing[TrustOut])
def list_trust(request: Request, slug: str, limit: Limit = 50) -> Any:
    changes = TrustChange.objects.filter(seat__panel=_panel(slug)).select_related("seat__agent")
    return listing(request, changes, limit)


@router.route("GET", "/panels/{slug}/experiences", Right.READ, Listing[ExperienceOut])
def list_experiences(request: Request, slug: str, q: str = "", limit: Limit = 50) -> Any:
    return listing(request, experiences.find(_panel(slug), q), limit, paging.in_order)


@router.route("DELETE", "/panels/{slug}/experiences/{int:id}", Right.CURATE, ExperienceOut)
def remove_experience(request: Request, slug: str, id: int) -> Experience:
    experience = get_object_or_404(Experience, panel__slug=slug, pk=id)
    experiences.remove(request.actor, experience)
    return experience


@router.route("POST", "/panels/{slug}/decisions", Right.OPERATE, DecisionOut, status=201)
def ask_panel(request: Request, slug: str, body: QuestionIn) -> Any:
    return _in_full(decisions.ask(request.actor, _panel(slug), **body.stated()).pk)


@router.route("GET", "/decisions", Right.READ, Listing[DecisionBrief])
def list_panel_decisions(
    request: Request, panel: str = "", status: str = "", q: str = "", limit: Limit = 50
) -> Any:
    return listing(request, selectors.decisions_of(panel, status, q).prefetch_related("outcomes"), limit)


@router.route("GET", "/decisions/{int:id}", Right.READ, DecisionOut)
def get_decision(request: Request, id: int) -> Any:
    return _in_full(id)


@router.route("POST", "/decisions/{int:id}/cancel", Right.OPERATE, DecisionOut)
def cancel_decision(request: Request, id: int) -> Any:
    decisions.cancel(request.actor, get_object_or_404(PanelDecision, pk=id))
    return _in_full(id)


@router.route("POST", "/decisions/{int:id}/ruling", Right.CURATE, DecisionOut)
def rule_on_decision(request: Request, id: int, body: RulingIn) -> Any:
    decisions.rule(request.actor, get_object_or_404(PanelDecision, pk=id), **body.stated())
    return _in_full(id)


@router.route("POST", "/decisions/{int:id}/outcome", Right.TRIAGE, DecisionOut)
def record_decision_outcome(request: Request, id: int, body: DecisionOutcomeIn) -> Any:
    """A reviewer gives a person's outcome, and an operator an evaluator's or a metric's."""
    outcomes.record(request.actor, get_object_or_404(PanelDecision, pk=id), **body.stated())
    return _in_full(id)


@router.route("POST", "/patterns/{int:id}/opinions", Right.TRY, DecisionOut, status=201)
def ask_for_opinion(request: Request, id: int, body: PanelNamed) -> Any:
    if body.panel is None:
        raise Invalid("Name the panel to ask.", "panel")
    pattern = get_object_or_404(Pattern, pk=id)
    return _in_full(opinions.ask(request.actor, selectors.named(body.panel), pattern).pk)


@router.route("PUT", "/agents/{slug}/evaluator-panel", Right.ADMINISTER, EvaluatorOut)
def set_evaluator_panel(request: Request, slug: str, body: PanelNamed) -> Any:
    panel = services.set_evaluator(request.actor, get_object_or_404(Agent, slug=slug), body.panel or "")
    return {"panel": panel and panel.slug}


def _panel(slug: str) -> Panel:
    return get_object_or_404(selectors.find(), slug=slug)


def _in_full(pk: int) -> PanelDecision:
    decision = get_object_or_404(PanelDecision, pk=pk)
    vars(decision)["standing"] = standings.of(decision)
    return decision
