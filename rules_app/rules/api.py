"""Rules, their examples and their upkeep. Conflicts and prune candidates are decided through the inbox."""

import datetime
from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from rules_app.inbox.schemas import InboxDecisionOut
from rules_app.models import Correction, Example, Repeat, Rule
from rules_app.review_model.selectors import agents_with_no_judge
from rules_app.rollouts.sides import ALL
from rules_app.rules import (
    conflicts,
    differences,
    examples,
    history,
    notices,
    pruning,
    repeats,
    selectors,
    services,
)
from thrice.core import clock, paging
from thrice.core.agent_names import warnings_in_answer
from thrice.core.api import Body, Count, FieldChangeOut, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.redaction import warnings_for
from thrice.core.roles import Right

router = Router()
KEEP_EXAMPLE = (
    "You have seen the example that the edit makes, and let the agent's other tasks read it. "
    "Without this it waits in the inbox. Its run's particulars are replaced either way."
)


class Draft(Body):
    text: str | None = None
    category: str | None = None
    agent: str | None = None
    tags: list[str] | None = None


Share = Annotated[
    int, Field(ge=1, le=ALL, strict=True, description="The percentage of tasks that get the rule.")
]


class RuleOptions(Draft):
    share: Share | None = None
    heading: str | None = None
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
    base_version: Count | None = None


class ContentOut(Schema):
    text: str
    heading: str = Field(description="What the text stands under, such as “Off limits”. Read them together.")
    category: str
    agent: str | None
    tags: list[str]
    globs: list[str]
    status: str
    share: int = Field(description="The percentage of tasks that get it. Under 100, it is in a rollout.")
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
    needs_review_model: bool = Field(description="An agent's reported runs have no model to judge its check.")
    warnings: list[str]

    @staticmethod
    def resolve_warnings(rule: Rule, context: dict[str, Any]) -> list[str]:
        named = warnings_in_answer(context["request"], rule.agent)
        found = (notices.expiry(rule), notices.disagreement(rule))
        return [*warnings_for(rule.full_text, rule.check_spec), *named, *filter(None, found)]

    @staticmethod
    def resolve_needs_review_model(rule: Rule) -> bool:
        return bool(agents_with_no_judge(rule))


class MadeRuleOut(RuleOut):
    waiting_examples: int = Field(description="How many of its examples wait in the inbox.")

    @staticmethod
    def resolve_waiting_examples(rule: Rule) -> int:
        return examples.waiting().filter(rule=rule).count()


class RevertedOut(RuleOut):
    changes: list[FieldChangeOut]


class VersionOut(ContentOut):
    version: int = Field(alias="number")
    action: str
    author: str
    created_at: datetime.datetime


class ExampleIn(Body):
    task: str
    output: str
    keep_example: bool | None = Field(None, description="Confirms an example that waits.")


class ExampleOut(Schema):
    id: int
    rule_id: int | None
    correction_id: int
    agent: str
    status: Literal["waiting", "confirmed", "dropped"]
    task: str
    output: str
    dropped: bool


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
    changes: list[FieldChangeOut]


class RollBackIn(Body):
    day: datetime.date


def _visible(request: Request, found: QuerySet[Rule]) -> QuerySet[Rule]:
    """An agent's token sees active rules only, and one that is limited sees those of its agent.

    A rule in a rollout reaches an agent only in a context, which knows the task's side.
    """
    if request.actor.agent:
        found = found.filter(agent__in=["", request.actor.agent])
    return found if request.actor.may(Right.READ) else found.filter(status=Rule.Status.ACTIVE, share=ALL)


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
    changes: dict[str, Any] = {"base_version": None} | body.changes(Rule)
    return services.edit_rule(request.actor, get_object_or_404(Rule, pk=id), **changes)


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


@router.route("GET", "/rules/{int:id}/differences", Right.READ, Listing[FieldChangeOut])
def compare_rule_versions(request: Request, id: int, earlier: Count, later: Count | None = None) -> Any:
    """Between any two versions. `later` is the latest by default."""
    rule = get_object_or_404(Rule, pk=id)
    found = differences.between(rule.numbered(earlier), rule if later is None else rule.numbered(later))
    return {"items": found, "next": None}


@router.route("POST", "/rules/{int:id}/revert", Right.CURATE, RevertedOut)
def revert_rule(request: Request, id: int, body: RevertIn) -> Any:
    """Brings back all of that version but its status: its check, pin and last day too."""
    before = get_object_or_404(Rule, pk=id)
    rule: Any = services.revert_rule(request.actor, before, body.version, body.base_version)
    rule.changes = differences.between(before, rule)
    return rule


@router.route("GET", "/rules/{int:id}/examples", Right.READ, Listing[ExampleOut])
def list_examples(request: Request, id: int, limit: Limit = 50) -> Any:
    return listing(request, examples.standing([get_object_or_404(Rule, pk=id).pk]), limit)


@router.route("GET", "/examples/{int:id}", Right.READ, ExampleOut)
def get_example(request: Request, id: int) -> Example:
    return get_object_or_404(Example, pk=id)


@router.route("PUT", "/examples/{int:id}", Right.CURATE, ExampleOut)
def edit_example(request: Request, id: int, body: ExampleIn) -> Example:
    """Its run's particulars are replaced. It gets a new id, so that earlier receipts name what was shown."""
    example = get_object_or_404(Example, pk=id)
    wording = examples.without_particulars(example.correction.run, examples.Wording(body.task, body.output))
    confirmed = bool(body.keep_example or example.confirmed_by)
    return examples.edit(request.actor, example, wording, confirmed=confirmed)


@router.route("POST", "/examples/{int:id}/drop", Right.CURATE, ExampleOut)
def drop_example(request: Request, id: int) -> Example:
    return examples.drop(request.actor, get_object_or_404(Example, pk=id))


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
    repeat = get_object_or_404(Repeat, correction=get_object_or_404(Correction, pk=id))
    return repeats.apply_remedy(request.actor, repeat)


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
