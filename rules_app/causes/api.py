from typing import Any, Literal

from ninja import Field, Schema
from pydantic import BaseModel

from rules_app.causes import selectors, services, sightings
from rules_app.models import Rule
from rules_app.patterns.api import PatternOut, get_pattern
from rules_app.rules.api import RuleOut
from thrice.core import paging
from thrice.core.api import Body, Key, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()
Kind = Literal[
    "called", "tool_error", "missing_call", "unexpected_call", "wrong_arguments", "rule", "pattern"
]
_SUBJECT = "The tool's name, or the id of the rule or the pattern."


class FailureOut(BaseModel):
    kind: Kind
    tool: str | None
    label: str
    runs: int = Field(description="The runs that show it.")
    failed: int = Field(description="Those among them that failed.")
    succeeded: int
    tasks: int = Field(description="Their distinct task keys.")
    subject: str = Field(description=_SUBJECT)
    rank: int | None = Field(description="Its place among the causes, from 1. Null if it is not one.")
    trend: Literal["rising", "falling", "steady"] | None
    draft: str = Field(description="For a cause, the rule that is offered.")
    rule_id: int | None = Field(description="The rule that it is, or has become.")
    pattern_id: int | None


class FailuresOut(Listing[FailureOut]):
    failed: int = Field(description="All of the agent's failed runs.")
    unexplained: int = Field(description="Those that no cause explains.")


class SightingOut(Schema):
    run_id: int = Field(alias="run.pk")
    task_key: str = Field(alias="run.task_key")
    status: str = Field(alias="run.status")
    step: int | None = Field(description="Null if it is about the run as a whole.")
    detail: str = Field(alias="said")


class RemedyIn(Body):
    kind: Kind
    subject: Key = Field(max_length=200, description=_SUBJECT)
    text: str | None = Field(None, description="In place of the draft.")


@router.route("GET", "/agents/{slug}/failures", Right.READ, FailuresOut)
def list_failures(request: Request, slug: str, limit: Limit = 200) -> Any:
    """What the agent's runs show, with the causes of its failures first."""
    found = selectors.breakdown(slug)
    page = listing(request, selectors.all_rows(found), limit, paging.in_order)
    selectors.fill(slug, page["items"])
    items = [
        vars(row)
        | {"tool": row.tool, "label": row.label, "trend": row.trend and row.trend.direction}
        | {"rule_id": row.rule and row.rule.pk, "pattern_id": row.pattern and row.pattern.pk}
        for row in page["items"]
    ]
    return page | {"items": items, "failed": found.total.failed, "unexplained": found.unexplained}


@router.route("GET", "/agents/{slug}/failures/runs", Right.READ, Listing[SightingOut])
def list_runs_of_failure(
    request: Request, slug: str, kind: Kind | None = None, subject: str = "", limit: Limit = 50
) -> Any:
    """The runs of one row, newest first. With no `kind`, the failures that nothing explains."""
    cause = selectors.cause(slug, kind, subject) if kind else None
    signs = (
        selectors.signs_of(slug, *cause.key) if cause else selectors.unexplained(selectors.breakdown(slug))
    )
    page = listing(request, signs, limit, paging.in_order)
    return page | {"items": sightings.of(cause, page["items"])}


@router.route("POST", "/agents/{slug}/failures/rule", Right.CURATE, RuleOut, status=201)
def make_rule_of_failure(request: Request, slug: str, body: RemedyIn) -> Rule:
    return services.make_rule(request.actor, slug, **body.stated())


@router.route("POST", "/agents/{slug}/failures/pattern", Right.CURATE, PatternOut, status=201)
def make_pattern_of_failure(request: Request, slug: str, body: RemedyIn) -> Any:
    return get_pattern(request, services.make_pattern(request.actor, slug, **body.stated()).pk)
