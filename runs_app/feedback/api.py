from datetime import datetime
from typing import Annotated, Any

import pydantic
from ninja import Field, Schema

from runs_app.feedback import selectors, services
from runs_app.models import Feedback
from thrice.core.api import Body, Count, Key, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class FeedbackIn(Body):
    good: bool
    comment: str | None = None
    run: Annotated[int, pydantic.Field(ge=0, lt=2**63)] | None = Field(None, description="A run's id.")
    trace_id: str | None = Field(None, description="Its trace may arrive later.")
    session: Key | None = Field(None, description="Stands for its latest run, which may arrive later.")
    agent: str | None = Field(None, description="Only needed if two agents use the same session id.")


class FeedbackOut(Schema):
    id: int
    run_id: int | None = Field(description="Null while it waits for its trace or session.")
    agent: str
    trace_id: str
    session: str
    good: bool
    comment: str
    created_at: datetime


@router.route("POST", "/feedback", Right.MEASURE, FeedbackOut, status=201, per_agent=True)
def give_feedback(request: Request, body: FeedbackIn) -> Feedback:
    """An end user's thumb. Name one of `run`, `trace_id` and `session`. The latest thumb on a run stands."""
    return services.give(request.actor, **body.stated())


@router.route("GET", "/feedback", Right.READ, Listing[FeedbackOut])
def list_feedback(
    request: Request,
    agent: str = "",
    status: str = "",
    q: str = "",
    run: Count | None = None,
    limit: Limit = 50,
) -> Any:
    """`status` is `up`, `down` or `waiting`. A thumb that has been changed is left out."""
    return listing(request, selectors.find(agent, status, q, run), limit)
