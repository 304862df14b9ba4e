from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from agents_app.executor import batches, services
from agents_app.models import Batch
from rules_app.delivery.api import RunOut, with_receipts
from runs_app.models import Run
from runs_app.runs import selectors as run_selectors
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
    tags: list[str] | None = None
    messages: list[dict[str, Any]] | None = None


class RerunIn(Body):
    new_intent: bool | None = None


class BatchIn(Body):
    agent: str | None = None
    status: str | None = None
    tag: str | None = None
    q: str | None = None
    task_key: Key | None = None
    session: Key | None = None
    user: Key | None = None
    unreviewed: bool | None = None


class BatchOut(Schema):
    id: int
    filters: dict[str, Any] = Field(description="`agent` and `status`, and true for each other one used.")
    skipped: dict[str, int]
    total: int
    finished: int
    statuses: dict[str, int]
    run_ids: list[int]


@router.route("GET", "/runs", Right.READ, Listing[RunOut])
def list_runs(
    request: Request,
    agent: str = "",
    status: str = "",
    q: str = "",
    tag: str = "",
    task_key: str = "",
    session: str = "",
    user: str = "",
    unreviewed: bool = False,
    limit: Limit = 50,
) -> Any:
    found = run_selectors.runs(agent, status, tag, q, unreviewed, task_key, session, user)
    return listing(request, with_receipts(found), limit)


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


@router.route("POST", "/batches", Right.OPERATE, BatchOut, status=201)
def start_batch(request: Request, body: BatchIn) -> Any:
    """Reruns what the same filters would list."""
    return _described(batches.start(request.actor, body.stated()))


@router.route("GET", "/batches/{int:id}", Right.READ, BatchOut)
def get_batch(request: Request, id: int) -> Any:
    return _described(get_object_or_404(Batch, pk=id))


@router.route("POST", "/batches/{int:id}/cancel", Right.OPERATE, BatchOut)
def cancel_batch(request: Request, id: int) -> Any:
    batch = get_object_or_404(Batch, pk=id)
    batches.cancel(request.actor, batch)
    return _described(batch)


def _described(batch: Batch) -> dict[str, Any]:
    run_ids = list(batch.executions.order_by("pk").values_list("pk", flat=True))
    return vars(batch) | batches.progress(batch) | {"run_ids": run_ids}
