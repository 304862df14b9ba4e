from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from rules_app.api.rules import Draft, RuleOut
from rules_app.assistance import choice, reflections
from rules_app.models import Pattern, Rule
from rules_app.patterns import evidence, regrouping
from rules_app.patterns import services as patterns
from thrice.core.api import Body, Count, Limit, Listing, listing, route
from thrice.core.pages import Request
from thrice.core.roles import Right

_LARGE = 50


class PatternOut(Schema):
    id: int
    agent: str
    text: str
    category: str
    status: str
    data_points: int
    task_keys: list[str]
    task_keys_against: list[str]
    rule_id: int | None
    drafted_by_model: bool


class EvidenceOut(Schema):
    id: int = Field(alias="evidence.id")
    kind: str = Field(alias="evidence.kind")
    run_id: int = Field(alias="evidence.run_id")
    task_key: str = Field(alias="evidence.task_key")
    text: str = Field(alias="evidence.text")
    opposes: bool = Field(alias="evidence.opposes")
    by_wording: bool = Field(alias="evidence.by_wording")
    not_counted_because: str = Field(alias="why_not")


class PatternDetailOut(PatternOut):
    evidence: list[EvidenceOut]
    shared_with: list[int]


class ApprovalIn(Draft):
    strengthens: Count | None = None


class MergeIn(Body):
    target: Count


class MoveIn(Body):
    evidence: list[Count]
    target: Count | None = None
    opposes: bool | None = None


class ReviewModel(Body):
    model: str


class RequestedOut(Schema):
    runs: int


def _described(found: list[Pattern]) -> list[dict[str, Any]]:
    weighed = evidence.weigh_all(found)
    described = []
    for pattern in found:
        patterns.recount(pattern, weighed[pattern.pk])
        keys, against = (evidence.task_keys(weighed[pattern.pk], opposing=side) for side in (False, True))
        counts = {"task_keys": keys, "task_keys_against": against}
        described.append(vars(pattern) | counts | {"evidence": weighed[pattern.pk]})
    return described


@route("GET", "/patterns", Right.READ, Listing[PatternOut])
def list_patterns(request: Request, agent: str = "", status: str = "", q: str = "", limit: Limit = 50) -> Any:
    found = listing(request, patterns.find(agent, status, q), limit)
    large = [each for each in found["items"] if each.data_points > _LARGE and not each.measured]
    described = _described([each for each in found["items"] if each not in large])
    counted = evidence.counted_tasks(large)
    for pattern in large:
        keys, against = counted[pattern.pk]
        counts = {"task_keys": keys, "task_keys_against": against, "data_points": len(keys)}
        described.append(vars(pattern) | counts)
    return found | {"items": sorted(described, key=lambda pattern: -pattern["id"])}


@route("GET", "/patterns/{int:id}", Right.READ, PatternDetailOut)
def get_pattern(request: Request, id: int) -> Any:
    pattern = get_object_or_404(Pattern, pk=id)
    return _described([pattern])[0] | {"shared_with": list(pattern.shared.values_list("pk", flat=True))}


@route("POST", "/patterns/{int:id}/approve", Right.CURATE, RuleOut)
def approve_pattern(request: Request, id: int, body: ApprovalIn | None = None) -> Rule:
    """The optional body overrides the draft's text, category and scope."""
    return patterns.approve(
        request.actor, get_object_or_404(Pattern, pk=id), **(body.stated() if body else {})
    )


@route("POST", "/patterns/{int:id}/reject", Right.CURATE, PatternOut)
def reject_pattern(request: Request, id: int) -> Any:
    return _described([patterns.reject(request.actor, get_object_or_404(Pattern, pk=id))])[0]


@route("POST", "/patterns/{int:id}/reopen", Right.CURATE, PatternOut)
def reopen_pattern(request: Request, id: int) -> Any:
    return _described([patterns.reopen(request.actor, get_object_or_404(Pattern, pk=id))])[0]


@route("POST", "/patterns/{int:id}/move", Right.CURATE, PatternOut)
def move_evidence(request: Request, id: int, body: MoveIn) -> Any:
    """With no `target` the evidence is split off. With this one, `opposes` changes its side."""
    target = get_object_or_404(Pattern, pk=body.target) if body.target else None
    moved_to = regrouping.move(
        request.actor, get_object_or_404(Pattern, pk=id), body.evidence, target, opposes=body.opposes
    )
    return _described([moved_to])[0]


@route("POST", "/patterns/{int:id}/merge", Right.CURATE, PatternOut)
def merge_patterns(request: Request, id: int, body: MergeIn) -> Any:
    source, target = (get_object_or_404(Pattern, pk=pk) for pk in (id, body.target))
    return _described([regrouping.merge(request.actor, source, target)])[0]


@route("POST", "/agents/{slug}/reflections", Right.TRIAGE, RequestedOut, status=202)
def request_reflections(request: Request, slug: str) -> Any:
    """Has the review model reflect on all of the agent's failures that came without a reflection."""
    return {"runs": reflections.request(request.actor, slug)}


@route("GET", "/review-model", Right.READ, ReviewModel)
def get_review_model(request: Request) -> Any:
    return {"model": choice.chosen()}


@route("PUT", "/review-model", Right.ADMINISTER, ReviewModel)
def choose_review_model(request: Request, body: ReviewModel) -> Any:
    choice.choose(request.actor, body.model)
    return body
