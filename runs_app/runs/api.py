from datetime import datetime
from typing import Annotated, Any

from django.shortcuts import get_object_or_404
from ninja import Field, Query, Schema
from pydantic import ConfigDict

from runs_app.models import Run
from runs_app.runs import exports, selectors, statistics
from runs_app.runs import listing as run_listing
from thrice.core import paging
from thrice.core.api import Body, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()
SINCE = "Started on or after this day, in the workspace's time zone. An ISO 8601 time works too."
UNTIL = "Started on or before this day, or this time."
WORDS = "Words or quoted phrases, all of which are in the run's conversation, corrections or feedback."
TOOL = "The run called the tool of this name."
BROKE = "The run broke the rule of this id."
PATTERN = "The run is evidence for the pattern of this id."
FEEDBACK = "`good`, `bad`, `comment` or `any`."
METADATA = "Entries that the run has, each as `name=value`."


class ExpectedCall(Body):
    name: str
    arguments: dict[str, Any] | str | None = Field(None, description="Only those listed are compared.")


ExpectedCalls = Annotated[
    list[ExpectedCall] | None,
    Field(description="The tool calls that the task asks for, in any order. [] means that it asks for none."),
]


class StepOut(Schema):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    position: int
    attempt: int
    kind: str
    name: str
    text: str
    calls: list[dict[str, str]] = Field([], alias="data.calls")
    call_id: str = Field("", alias="data.call_id")
    reasoning: str = Field("", alias="data.reasoning")
    problem: str = Field("", alias="data.problem", description="Why a model's reply could not be used.")
    images: list[dict[str, str]] = Field(
        [],
        alias="data.images",
        description="Each has the `name` of a stored image, the `url` of a remote one, or the `problem` "
        "for which it was not kept.",
    )
    is_error: bool
    input_tokens: int
    output_tokens: int
    seconds: float | None
    cost: float | None = Field(description="In dollars, or null if it is not known.")


class AttemptOut(Schema):
    number: int
    output: str
    passed: bool | None
    score: float | None
    findings: list[dict[str, Any]]


class ReflectionOut(Schema):
    id: int
    run_id: int
    attempt: int
    agent: str
    text: str
    lesson: str
    empty_advice: bool
    written_later: bool
    step: int | None = Field(description="The position of the first wrong step, if the writer named one.")
    left_out: str = Field(description="What did not fit the writer's context.")
    scripted: bool = Field(alias="run.scripted")
    created_at: datetime


class CurveOut(Schema):
    runs: int
    solved_by_attempt: list[int]


class RunFilters(Schema):
    agent: str = ""
    status: str = ""
    q: str = Field("", description=WORDS)
    tag: str = ""
    task_key: str = ""
    session: str = ""
    user: str = ""
    unreviewed: bool = False
    since: str = Field("", description=SINCE)
    until: str = Field("", description=UNTIL)
    tool: str = Field("", description=TOOL)
    broke: int | None = Field(None, ge=1, description=BROKE)
    pattern: int | None = Field(None, ge=1, description=PATTERN)
    feedback: str = Field("", description=FEEDBACK)
    metadata: list[str] = Field([], description=METADATA)


class RunCountOut(Schema):
    total: int
    by_status: dict[str, int] = Field(description="A status that no matching run has is left out.")


@router.route("GET", "/runs/count", Right.READ, RunCountOut)
def count_runs(request: Request, filters: Query[RunFilters]) -> Any:
    """How many runs `GET /runs` lists with the same filters."""
    counts = run_listing.counts(filters.model_dump())
    by_status = {status: runs for status, runs in counts.items() if filters.status in ("", status)}
    return {"total": sum(by_status.values()), "by_status": by_status}


@router.route("GET", "/runs/export", Right.READ, None)
def export_runs(request: Request, filters: Query[RunFilters]) -> Any:
    """The finished runs that match, as JSON Lines that `thrice import runs` reads."""
    return exports.download(request.actor, **filters.model_dump())


@router.route("GET", "/runs/{int:id}/steps", Right.READ, Listing[StepOut])
def list_steps(request: Request, id: int, limit: Limit = 200) -> Any:
    return listing(request, get_object_or_404(Run.everything, pk=id).steps.all(), limit, paging.in_order)


@router.route("GET", "/runs/{int:id}/attempts", Right.READ, Listing[AttemptOut])
def list_attempts(request: Request, id: int, limit: Limit = 50) -> Any:
    return listing(request, get_object_or_404(Run.everything, pk=id).attempts.all(), limit, paging.in_order)


@router.route("GET", "/reflections", Right.READ, Listing[ReflectionOut])
def list_reflections(
    request: Request, agent: str = "", q: str = "", status: str = "", limit: Limit = 50
) -> Any:
    return listing(request, selectors.reflections(agent, q, status).select_related("run"), limit)


@router.route("GET", "/agents/{slug}/curve", Right.READ, CurveOut)
def learning_curve(request: Request, slug: str) -> Any:
    curve = statistics.learning_curve(slug)
    return {"runs": curve[0].judged if curve else 0, "solved_by_attempt": [rate.succeeded for rate in curve]}
