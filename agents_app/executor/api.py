from functools import partial
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Query

from agents_app.executor import services
from rules_app.delivery.api import RunOut, with_receipts
from runs_app.models import Run
from runs_app.runs.api import ExpectedCalls, RunFilters
from runs_app.runs.listing import ids_by_arrival
from thrice.core import paging
from thrice.core.api import Body, Key, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class FollowUpIn(Body):
    task: str
    expected: str | float | dict[str, Any] | None = None


class RunIn(FollowUpIn):
    agent: str
    task_key: Key | None = None
    session: Key | None = Field(None, description="Shared by the turns of one conversation.")
    user: Key | None = Field(None, description="Your own id for the person that the run is for.")
    metadata: dict[str, Any] | None = Field(None, description="Your own labels, such as a release.")
    tags: list[str] | None = None
    messages: list[dict[str, Any]] | None = None
    expected_calls: ExpectedCalls = None


class RerunIn(Body):
    new_intent: bool | None = None


@router.route("GET", "/runs", Right.READ, Listing[RunOut])
def list_runs(request: Request, filters: Query[RunFilters], limit: Limit = 50) -> Any:
    ids_after = partial(ids_by_arrival, filters.model_dump())
    return listing(
        request, with_receipts(Run.objects.all()), limit, partial(paging.by_ids, ids_after=ids_after)
    )


@router.route("POST", "/runs", Right.OPERATE, RunOut, status=201)
def start_run(request: Request, body: RunIn) -> Run:
    return services.start_run(request.actor, **body.stated())


@router.route("POST", "/runs/{int:id}/rerun", Right.OPERATE, RunOut, status=201)
def rerun(request: Request, id: int, body: RerunIn | None = None) -> Run:
    """With `new_intent`, the rerun may send again what was already sent."""
    return services.rerun(request.actor, get_object_or_404(Run, pk=id), **(body.stated() if body else {}))


@router.route("POST", "/runs/{int:id}/follow-up", Right.OPERATE, RunOut, status=201)
def follow_up(request: Request, id: int, body: FollowUpIn) -> Run:
    return services.follow_up(request.actor, get_object_or_404(Run, pk=id), **body.stated())


@router.route("POST", "/runs/{int:id}/cancel", Right.OPERATE, RunOut)
def cancel_run(request: Request, id: int) -> Run:
    return services.cancel(request.actor, get_object_or_404(Run, pk=id))


@router.route("POST", "/runs/{int:id}/resume", Right.OPERATE, RunOut)
def resume_run(request: Request, id: int) -> Run:
    return services.resume(request.actor, get_object_or_404(Run, pk=id))
