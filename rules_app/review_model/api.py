from typing import Any

from ninja import Schema

from rules_app.review_model import reflections, services
from thrice.core.api import Body, Router
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class ReviewModelIn(Body):
    model: str | None = None
    language: str | None = None


class ReviewModelOut(Schema):
    model: str
    language: str


class RequestedOut(Schema):
    runs: int


@router.route("POST", "/agents/{slug}/reflections", Right.TRIAGE, RequestedOut, status=202)
def request_reflections(request: Request, slug: str) -> Any:
    """Has the review model reflect on all of the agent's failures that came without a reflection."""
    return {"runs": reflections.request(request.actor, slug)}


@router.route("GET", "/review-model", Right.READ, ReviewModelOut)
def get_review_model(request: Request) -> Any:
    return {"model": services.chosen(), "language": services.workspace_language()}


@router.route("PUT", "/review-model", Right.ADMINISTER, ReviewModelOut)
def choose_review_model(request: Request, body: ReviewModelIn) -> Any:
    """`language` is the workspace's, as an ISO 639-1 code. A field that is left out keeps its value."""
    services.choose(request.actor, body.model, body.language)
    return get_review_model(request)
