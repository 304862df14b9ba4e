"""Conflicts, repeats, pruning and the rule set over time. Decisions on them go through the inbox."""

import datetime
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from rules_app.inbox.api import InboxDecisionOut
from rules_app.models import Correction, Repeat, Rule
from rules_app.rules import conflicts, history, pruning, repeats, selectors
from rules_app.rules.api import RuleOut, VersionOut
from thrice.core import clock, paging
from thrice.core.api import Body, Count, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class ConflictOut(Schema):
    id: int
    older: RuleOut
    newer: RuleOut
    reason: str
    model_sees_conflict: bool | None
    opinion: str


class SimilarOut(Schema):
    rule: RuleOut
    score: float
    conflict: str | None


class RepeatOut(Schema):
    correction_id: int
    run_id: int = Field(alias="correction.run_id")
    rule_id: int
    cause: str
    remedy: str | None

    @staticmethod
    def resolve_remedy(repeat: Repeat) -> str | None:
        return remedy[0] if (remedy := repeats.remedy_for(repeat)) else None


class ReasonOut(Schema):
    name: str
    text: str
    url: str


class CandidateOut(Schema):
    rule: RuleOut
    reasons: list[ReasonOut]
    twin: RuleOut | None
    tokens: int


class LimitsIO(Body):
    undelivered_days: Count
    unreviewed_days: Count


class DatedRuleOut(VersionOut):
    id: int = Field(alias="rule_id")


class DifferenceOut(Schema):
    rule_id: int
    change: str
    before: VersionOut | None
    after: VersionOut | None


class RollBackIn(Body):
    day: datetime.date


@router.route("GET", "/conflicts", Right.READ, Listing[ConflictOut])
def list_conflicts(request: Request, limit: Limit = 50) -> Any:
    return listing(request, conflicts.open_conflicts(), limit)


@router.route("GET", "/rules/similar", Right.READ_RULES, Listing[SimilarOut], per_agent=True)
def list_similar_rules(request: Request, text: str, agent: str = "") -> Any:
    return {"items": selectors.similar_rules(text, request.actor.agent_filter(agent)), "next": None}


@router.route("GET", "/repeats", Right.READ, Listing[RepeatOut])
def list_repeats(request: Request, agent: str = "", limit: Limit = 50) -> Any:
    found = Repeat.objects.filter(correction__withdrawn=False).select_related("rule", "correction__run")
    return listing(request, found.filter(correction__run__agent=agent) if agent else found, limit)


@router.route("POST", "/corrections/{int:id}/remedy", Right.CURATE, RuleOut)
def apply_remedy(request: Request, id: int) -> Rule:
    return repeats.apply_remedy(
        request.actor, get_object_or_404(Repeat, correction=get_object_or_404(Correction, pk=id))
    )


@router.route("GET", "/prune", Right.READ, Listing[CandidateOut])
def list_prune_candidates(request: Request, limit: Limit = 50) -> Any:
    found = listing(request, pruning.candidates(), limit)
    return found | {"items": pruning.explain(found["items"])}


@router.route("GET", "/prune/limits", Right.READ, LimitsIO)
def get_prune_limits(request: Request) -> Any:
    return vars(pruning.limits())


@router.route("PUT", "/prune/limits", Right.CURATE, LimitsIO)
def set_prune_limits(request: Request, body: LimitsIO) -> Any:
    return vars(pruning.set_limits(request.actor, pruning.Limits(**body.given())))


@router.route("GET", "/rule-set", Right.READ, Listing[DatedRuleOut])
def rule_set_on(request: Request, day: datetime.date, limit: Limit = 50) -> Any:
    return listing(request, history.active_on(day), limit, paging.in_order)


@router.route("GET", "/rule-set/differences", Right.READ, Listing[DifferenceOut])
def compare_rule_sets(
    request: Request, earlier: datetime.date, later: datetime.date | None = None, limit: Limit = 50
) -> Any:
    return listing(request, history.compare(earlier, later or clock.today()), limit, paging.in_order)


@router.route("POST", "/rule-set/roll-back", Right.CURATE, InboxDecisionOut)
def roll_back(request: Request, body: RollBackIn) -> Any:
    return history.roll_back(request.actor, body.day)
