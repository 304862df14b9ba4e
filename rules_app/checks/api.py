from datetime import date
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Schema

from rules_app.checks import obedience
from rules_app.models import Rule
from rules_app.rules import selectors as rule_selectors
from thrice.core.api import Router
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class SuggestionOut(Schema):
    check: dict[str, Any] | None


class RecordOut(Schema):
    delivered: int
    obeyed: int
    retried: int
    repaired: int
    stopped: int
    approved: int
    broken: int
    undecided: int


class WeekOut(RecordOut):
    week: date


class ObedienceOut(RecordOut):
    trend: str
    weeks: list[WeekOut]


@router.route("GET", "/rules/{int:id}/suggested-check", Right.READ, SuggestionOut)
def suggest_check(request: Request, id: int) -> Any:
    suggested = rule_selectors.suggested_check(get_object_or_404(Rule, pk=id))
    return {"check": suggested and suggested.stored()}


@router.route("GET", "/rules/{int:id}/obedience", Right.READ, ObedienceOut)
def get_obedience(request: Request, id: int) -> Any:
    rule = get_object_or_404(Rule, pk=id)
    record, trend = obedience.records([rule]).get(id, (obedience.Record(), ""))
    weeks = [vars(each) | {"week": week} for week, each in obedience.by_week(rule).items()]
    return vars(record) | {"delivered": rule.deliveries.count(), "trend": trend, "weeks": weeks}
