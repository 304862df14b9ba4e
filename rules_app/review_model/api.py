from typing import Any

from ninja import Field, Schema

from rules_app.review_model import reflections, selectors, services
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


class AgentReviewModelIn(Body):
    model: str = Field(description="`automatic`, `none` or `provider:NAME`.")


class AgentReviewModelOut(Schema):
    model: str
    executed_runs: str | None = Field(description="The provider that reviews its runs executed here.")
    outside_runs: str | None = Field(description="The provider that reviews its reported and imported runs.")


class RequestedOut(Schema):
    runs: int


@router.route("POST", "/agents/{slug}/reflections", Right.TRIAGE, RequestedOut, status=202)
def request_reflections(request: Request, slug: str) -> Any:
    """Has the review model reflect on all of the agent's failures that came without a reflection."""
    return {"runs": reflections.request(request.actor, slug)}


@router.route("GET", "/review-model", Right.READ, ReviewModelOut)
def get_review_model(request: Request) -> Any:
    model = selectors.review_models().choice(selectors.WORKSPACE)
    return {"model": model, "language": selectors.workspace_language()}


@router.route("PUT", "/review-model", Right.ADMINISTER, ReviewModelOut)
def choose_review_model(request: Request, body: ReviewModelIn) -> Any:
    """`language` is the workspace's, as an ISO 639-1 code. A field that is left out keeps its value."""
    services.choose(request.actor, body.model, body.language)
    return get_review_model(request)


@router.route("GET", "/agents/{slug}/review-model", Right.READ, AgentReviewModelOut)
def get_agent_review_model(request: Request, slug: str) -> Any:
    models = selectors.review_models()
    executed, outside = models.provider_for(slug), models.for_outside_runs(slug)
    return {
        "model": models.choice(slug),
        "executed_runs": executed and executed.name,
        "outside_runs": outside and outside.name,
    }


@router.route("PUT", "/agents/{slug}/review-model", Right.ADMINISTER, AgentReviewModelOut)
def choose_agent_review_model(request: Request, slug: str, body: AgentReviewModelIn) -> Any:
    """The provider is sent the agent's failed and judged runs, its notes and its rules, stored or new."""
    services.choose_for_agent(request.actor, slug, body.model)
    return get_agent_review_model(request, slug)
