from datetime import datetime
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from rules_app.causes.api import SightingOut
from rules_app.corrections.api import PatternIn
from rules_app.inbox import kinds, selectors, services, summaries
from rules_app.inbox.schemas import InboxDecisionOut, MadeDecisionOut
from rules_app.inbox.services import undo_decision
from rules_app.models import Comment, Decision
from rules_app.rules.api import KEEP_EXAMPLE, Draft, Share
from thrice.core import paging
from thrice.core.api import Body, Count, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class ItemOut(Schema):
    key: str
    kind: str = Field(alias="kind.name")
    id: int = Field(alias="record.pk")
    title: str = Field(alias="record.title")
    agent: str = Field(alias="record.of_agent")
    explains: int = Field(alias="record.explains")
    actions: list[str] = Field(alias="kind.actions")
    assignee: str | None = Field(None, alias="mark.assignee.username")
    snoozed_until: datetime | None = Field(None, alias="mark.snoozed_until")
    comments: int
    at_stake: str = Field(description="What approving drops that the title does not show.")
    stamp: str


class GroupOut(Schema):
    id: int
    agent: str
    kind: str = Field(description="As in the agent's failures, or `rest` if they have no common cause.")
    subject: str
    label: str
    status: str
    runs: int
    tasks: int
    draft: str = Field(description="The rule that approving makes, unless `text` is sent.")
    rule_id: int | None = Field(description="The rule that it became, or that approving strengthens.")
    examples: list[SightingOut]


class InboxDecisionIn(Draft):
    action: str
    rule: Count | None = None
    check_of: Count | None = Field(
        None, description="In a merge, the rule whose check is kept, or 0 for none."
    )
    share: Share | None = None
    other_agent: str | None = None
    other_tags: list[str] | None = None
    versions: list[Count] | None = None
    note: str | None = None
    make_rule: bool | None = None
    corrected_output: str | None = None
    keep_example: bool | None = Field(None, description=KEEP_EXAMPLE)
    pattern: PatternIn = None
    arguments: dict[str, Any] | None = None
    result: str | None = None
    task: str | None = None
    output: str | None = None
    playbook: str | None = None
    section: str | None = None


class Items(Body):
    items: list[str]


class BulkIn(Items):
    action: str
    stamps: list[str] = []


class SnoozeIn(Items):
    days: Count


class AssignIn(Items):
    assignee: str | None


class CommentIn(Body):
    text: str


class BulkDecisionOut(Schema):
    decision: InboxDecisionOut
    refused: dict[str, str]


class CommentOut(Schema):
    id: int
    author: str
    text: str
    created_at: datetime


@router.route("GET", "/inbox", Right.READ, Listing[ItemOut])
def list_items(
    request: Request,
    kind: str = "",
    agent: str = "",
    assignee: str = "",
    q: str = "",
    snoozed: bool = False,
    view: str = "",
    group: Count = 0,
    limit: Limit = 50,
) -> Any:
    queue = selectors.Queue(kind, agent, assignee, q, snoozed, view, group)
    return listing(request, queue, limit, paging.in_order)


@router.route("GET", "/inbox/groups/{int:id}", Right.READ, GroupOut)
def get_group(request: Request, id: int) -> Any:
    """A group of failures, with its draft rule and a run from each of a few tasks."""
    kind, group = kinds.resolve(f"group-{id}")
    shown = kind.context(group)
    rule = group.rule if group.rule and not group.undecided else shown["standing_rule"]
    more = {"draft": shown["initial"]["text"], "rule_id": rule and rule.pk, "examples": shown["sightings"]}
    return vars(group) | more


@router.route("POST", "/inbox/items/{key}/decide", Right.TRIAGE, MadeDecisionOut)
def decide(request: Request, key: str, body: InboxDecisionIn) -> Decision:
    values = body.stated()
    decision = services.decide(request.actor, key, values.pop("action"), values)
    vars(decision)["warnings"] = services.warnings_about(decision, values)
    return decision


@router.route("POST", "/inbox/decide", Right.CURATE, BulkDecisionOut)
def decide_all(request: Request, body: BulkIn) -> Any:
    return services.decide_all(request.actor, body.items, body.action, body.stamps)


@router.route("POST", "/inbox/snooze", Right.TRIAGE, BulkDecisionOut)
def snooze(request: Request, body: SnoozeIn) -> Any:
    return services.snooze(request.actor, body.items, body.days)


@router.route("POST", "/inbox/assign", Right.TRIAGE, BulkDecisionOut)
def assign(request: Request, body: AssignIn) -> Any:
    return services.assign(request.actor, body.items, body.assignee or "")


@router.route("GET", "/inbox/items/{key}/comments", Right.READ, Listing[CommentOut])
def list_comments(request: Request, key: str, limit: Limit = 50) -> Any:
    kind, record = kinds.resolve(key)
    return listing(request, Comment.objects.filter(kind=kind.name, item_id=record.pk), limit)


@router.route("POST", "/inbox/items/{key}/comments", Right.TRIAGE, CommentOut, status=201)
def add_comment(request: Request, key: str, body: CommentIn) -> Comment:
    return services.comment(request.actor, key, body.text)


@router.route("GET", "/inbox/decisions", Right.READ, Listing[InboxDecisionOut])
def list_decisions(request: Request, q: str = "", limit: Limit = 50) -> Any:
    found = listing(request, selectors.decisions(q), limit)
    for decision, lines in zip(found["items"], summaries.lines_of(found["items"]), strict=True):
        vars(decision)["lines"] = lines
    return found


@router.route("POST", "/inbox/decisions/{int:id}/undo", Right.TRIAGE, InboxDecisionOut)
def undo(request: Request, id: int) -> Decision:
    return undo_decision(request.actor, get_object_or_404(Decision, pk=id))
