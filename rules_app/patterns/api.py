from typing import Any

from django.http import JsonResponse
from django.urls import reverse
from ninja import Field, Schema

from rules_app.models import Decision, Pattern, Rule
from rules_app.patterns import counts, evidence, moves, selectors, services
from rules_app.rules import examples
from rules_app.rules.api import KEEP_EXAMPLE, Draft, MadeRuleOut, Share
from thrice.core.api import Body, Count, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()
# A list does not load all the evidence of a pattern that has more data points than this.
_LARGE = 50


class PatternOut(Schema):
    id: int
    agent: str
    text: str
    draft: str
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
    unsure: str = Field(alias="evidence.unsure")
    distilled: str = Field(alias="evidence.distilled")
    placed_by: str = Field(alias="evidence.placed_by")
    by_wording: bool = Field(alias="evidence.by_wording")
    not_counted_because: str = Field(alias="why_not")


class NearMissOut(Schema):
    evidence_id: int
    pattern_id: int = Field(alias="evidence.pattern_id")
    run_id: int = Field(alias="evidence.run_id")
    text: str = Field(alias="evidence.text")


class RegroupedOut(PatternOut):
    decision_id: int


class PatternDetailOut(PatternOut):
    evidence: list[EvidenceOut]
    near_misses: list[NearMissOut]
    shared_with: list[int]


class ApprovalIn(Draft):
    share: Share | None = None
    strengthens: Count | None = None
    keep_example: bool | None = Field(None, description=KEEP_EXAMPLE)


class MergeIn(Body):
    target: Count


class MoveIn(Body):
    evidence: list[Count]
    target: Count | None = None
    opposes: bool | None = None


class NearMissIn(Body):
    evidence: Count
    same: bool


def _fields(pattern: Pattern, keys: list[str], against: list[str]) -> dict[str, Any]:
    counted = {"task_keys": keys, "task_keys_against": against, "data_points": len(keys)}
    return vars(pattern) | counted | {"draft": pattern.draft}


def _described(found: list[Pattern]) -> list[dict[str, Any]]:
    weighed, described = evidence.weigh_all(found), []
    for pattern in found:
        rows = weighed[pattern.pk]
        counts.recount(pattern, rows)
        keys, against = evidence.task_keys(rows), evidence.task_keys(rows, opposing=True)
        described.append(_fields(pattern, keys, against) | {"evidence": rows})
    return described


def _regrouped(pattern: Pattern, decision: Decision) -> dict[str, Any]:
    return _described([pattern])[0] | {"decision_id": decision.pk}


@router.route("GET", "/patterns", Right.READ, Listing[PatternOut])
def list_patterns(request: Request, agent: str = "", status: str = "", q: str = "", limit: Limit = 50) -> Any:
    found = listing(request, selectors.find(agent, status, q), limit)
    large = [each for each in found["items"] if each.data_points > _LARGE and not each.measured]
    described = _described([each for each in found["items"] if each not in large])
    counted = evidence.counted_tasks(large)
    described += [_fields(pattern, *counted[pattern.pk]) for pattern in large]
    return found | {"items": sorted(described, key=lambda pattern: -pattern["id"])}


@router.route("GET", "/patterns/{int:id}", Right.READ, PatternDetailOut)
def get_pattern(request: Request, id: int) -> Any:
    """A pattern that has been merged answers 307, with the address of the one that it went into."""
    if (pattern := selectors.current(id)).pk != id:
        there = reverse("api:get_pattern", args=[pattern.pk])
        return JsonResponse({"merged_into": pattern.pk}, status=307, headers={"Location": there})
    return _described([pattern])[0] | {
        "shared_with": list(pattern.shared.values_list("pk", flat=True)),
        "near_misses": selectors.near_misses(pattern) if pattern.undecided else [],
    }


@router.route("POST", "/patterns/{int:id}/approve", Right.CURATE, MadeRuleOut)
def approve_pattern(request: Request, id: int, body: ApprovalIn | None = None) -> Rule:
    """The optional body overrides the draft's text, category and scope."""
    pattern, values = selectors.unmerged(id), body.stated() if body else {}
    keep_example = values.pop("keep_example", False)
    rule = services.approve(request.actor, pattern, **values)
    if keep_example:
        examples.confirm_waiting(request.actor, rule, selectors.supporting_corrections(pattern))
    return rule


@router.route("POST", "/patterns/{int:id}/reject", Right.CURATE, PatternOut)
def reject_pattern(request: Request, id: int) -> Any:
    return _described([services.reject(request.actor, selectors.unmerged(id))])[0]


@router.route("POST", "/patterns/{int:id}/reopen", Right.CURATE, PatternOut)
def reopen_pattern(request: Request, id: int) -> Any:
    return _described([services.reopen(request.actor, selectors.unmerged(id))])[0]


@router.route("POST", "/patterns/{int:id}/move", Right.CURATE, RegroupedOut)
def move_evidence(request: Request, id: int, body: MoveIn) -> Any:
    """With no `target` the evidence is split off. With this one, it is confirmed on the side `opposes`."""
    target = selectors.unmerged(body.target) if body.target else None
    moved = moves.move(request.actor, selectors.unmerged(id), body.evidence, target, opposes=body.opposes)
    return _regrouped(moved.target, moved.decision)


@router.route("POST", "/patterns/{int:id}/merge", Right.CURATE, RegroupedOut)
def merge_patterns(request: Request, id: int, body: MergeIn) -> Any:
    source, target = (selectors.unmerged(pk) for pk in (id, body.target))
    moved = moves.merge(request.actor, source, target)
    return _regrouped(moved.target, moved.decision)


@router.route("POST", "/patterns/{int:id}/near-misses", Right.CURATE, RegroupedOut)
def answer_near_miss(request: Request, id: int, body: NearMissIn) -> Any:
    """Says whether a note from the pattern's `near_misses` teaches the `same` lesson."""
    pattern = selectors.unmerged(id)
    if not body.same:
        return _regrouped(pattern, moves.dismiss(request.actor, pattern, body.evidence))
    moved = moves.accept(request.actor, pattern, body.evidence)
    return _regrouped(moved.target, moved.decision)
