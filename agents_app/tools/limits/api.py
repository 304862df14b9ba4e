from datetime import datetime
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from agents_app.models import Tool
from agents_app.tools.limits import log, targets
from thrice.core import paging
from thrice.core.api import Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class ActionOut(Schema):
    id: int
    tool: str
    agent: str
    run_id: int
    status: str = Field(alias="state")
    target: str
    topic: str
    arguments: dict[str, Any]
    detail: str
    limit: str
    free_at: datetime | None
    at: datetime


class CountersOut(Schema):
    tool: str = Field(alias="tool.name")
    daily_cap: int | None = Field(alias="tool.daily_cap")
    used: int
    left: int | None
    failed: int
    refused: int
    resets_at: datetime


class TargetOut(Schema):
    name: str
    last_used: datetime | None
    free_at: datetime | None
    median: float | None
    outcomes: int


class TargetsOut(Schema):
    metric: str | None
    items: list[TargetOut]
    next: str | None


@router.route("GET", "/actions", Right.READ, Listing[ActionOut])
def list_actions(
    request: Request,
    tool: str = "",
    agent: str = "",
    status: str = "",
    target: str = "",
    q: str = "",
    limit: Limit = 50,
) -> Any:
    return listing(request, log.find(tool, agent, status, target, q), limit)


@router.route("GET", "/actions/today", Right.READ, Listing[CountersOut])
def list_counters(request: Request, limit: Limit = 50) -> Any:
    """For each mutating tool, over its own day."""
    found = listing(request, targets.acting_tools(), limit, paging.in_order)
    return found | {"items": [targets.counters(tool) for tool in found["items"]]}


@router.route("GET", "/tools/{name}/targets", Right.READ, TargetsOut)
def list_targets(request: Request, name: str, limit: Limit = 50) -> Any:
    """Those that are not resting come first, best performers first."""
    metric, found = targets.ranked(get_object_or_404(Tool, name=name))
    return listing(request, found, limit, paging.in_order) | {"metric": metric and metric.name}
