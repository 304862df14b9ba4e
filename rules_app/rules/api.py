import datetime
from typing import Any, Literal

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from rules_app.models import Example, Rule
from rules_app.rules import examples, selectors, services
from thrice.core.api import Body, Count, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class Draft(Body):
    text: str | None = None
    category: str | None = None
    agent: str | None = None
    tags: list[str] | None = None


class RuleOptions(Draft):
    globs: list[str] | None = None
    pinned: bool | None = None
    expires_on: datetime.date | None = None
    check_spec: dict[str, Any] | None = Field(None, alias="check")
    enforce: bool | None = None
    fix: bool | None = None


class RuleIn(RuleOptions):
    text: str
    status: Literal["active", "draft"] | None = None


class RuleChange(RuleOptions):
    base_version: Count | None = None


class RevertIn(Body):
    version: Count


class ContentOut(Schema):
    text: str
    category: str
    agent: str | None
    tags: list[str]
    globs: list[str]
    status: str
    pinned: bool
    expires_on: datetime.date | None
    check: dict[str, Any] | None = Field(alias="check_spec")
    enforce: bool
    fix: bool

    @staticmethod
    def resolve_agent(rule: Rule) -> str | None:
        return rule.agent or None


class RuleOut(ContentOut):
    id: int
    version: int
    date: datetime.date
    origin: str


class VersionOut(ContentOut):
    version: int = Field(alias="number")
    action: str
    author: str
    created_at: datetime.datetime


def _visible(request: Request, found: QuerySet[Rule]) -> QuerySet[Rule]:
    """An agent's token sees active rules only, and one that is limited sees those of its agent."""
    if request.actor.agent:
        found = found.filter(agent__in=["", request.actor.agent])
    return found if request.actor.may(Right.READ) else found.filter(status=Rule.Status.ACTIVE)


@router.route("GET", "/rules", Right.READ_RULES, Listing[RuleOut], per_agent=True)
def list_rules(
    request: Request, agent: str = "", status: str = "", tag: str = "", q: str = "", limit: Limit = 50
) -> Any:
    found = selectors.find(request.actor.agent_filter(agent), status, tag, q)
    return listing(request, _visible(request, found), limit)


@router.route("POST", "/rules", Right.CURATE, RuleOut, status=201)
def create_rule(request: Request, body: RuleIn) -> Rule:
    return services.create_rule(request.actor, **body.stated())


@router.route("GET", "/rules/{int:id}", Right.READ_RULES, RuleOut, per_agent=True)
def get_rule(request: Request, id: int) -> Rule:
    return get_object_or_404(_visible(request, Rule.objects.all()), pk=id)


@router.route("PATCH", "/rules/{int:id}", Right.CURATE, RuleOut)
def edit_rule(request: Request, id: int, body: RuleChange) -> Rule:
    return services.edit_rule(
        request.actor, get_object_or_404(Rule, pk=id), **({"base_version": None} | body.changes(Rule))
    )


@router.route("GET", "/rules/{int:id}/versions", Right.READ, Listing[VersionOut])
def list_rule_versions(request: Request, id: int, limit: Limit = 50) -> Any:
    return listing(request, get_object_or_404(Rule, pk=id).versions.all(), limit)


@router.route("POST", "/rules/{int:id}/retire", Right.CURATE, RuleOut)
def retire_rule(request: Request, id: int) -> Rule:
    return services.retire_rule(request.actor, get_object_or_404(Rule, pk=id))


@router.route("POST", "/rules/{int:id}/restore", Right.CURATE, RuleOut)
def restore_rule(request: Request, id: int) -> Rule:
    return services.restore_rule(request.actor, get_object_or_404(Rule, pk=id))


@router.route("POST", "/rules/{int:id}/activate", Right.CURATE, RuleOut)
def activate_rule(request: Request, id: int) -> Rule:
    return services.activate_rule(request.actor, get_object_or_404(Rule, pk=id))


@router.route("POST", "/rules/{int:id}/revert", Right.CURATE, RuleOut)
def revert_rule(request: Request, id: int, body: RevertIn) -> Rule:
    return services.revert_rule(request.actor, get_object_or_404(Rule, pk=id), body.version)


class ExampleIn(Body):
    task: str
    output: str


class ExampleOut(Schema):
    id: int
    rule_id: int
    correction_id: int
    task: str
    output: str
    dropped: bool


@router.route("GET", "/rules/{int:id}/examples", Right.READ, Listing[ExampleOut])
def list_examples(request: Request, id: int, limit: Limit = 50) -> Any:
    return listing(request, examples.standing([get_object_or_404(Rule, pk=id).pk]), limit)


@router.route("PUT", "/examples/{int:id}", Right.CURATE, ExampleOut)
def edit_example(request: Request, id: int, body: ExampleIn) -> Example:
    """The edited example has a new id, so that earlier receipts still name what was shown."""
    return examples.edit(request.actor, get_object_or_404(Example, pk=id), body.task, body.output)


@router.route("POST", "/examples/{int:id}/drop", Right.CURATE, ExampleOut)
def drop_example(request: Request, id: int) -> Example:
    return examples.drop(request.actor, get_object_or_404(Example, pk=id))
