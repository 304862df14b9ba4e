from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from agents_app import batches, runs
from agents_app.models import Batch
from rules_app.api.runs import RunOut
from runs_app.models import Run
from thrice.core.api import Body, Key, route
from thrice.core.pages import Request
from thrice.core.roles import Right


class FollowUpIn(Body):
    task: str
    expected: str | float | dict[str, Any] | None = None


class RunIn(FollowUpIn):
    agent: str
    task_key: Key | None = None
    session: Key | None = Field(None, description="Shared by the turns of one conversation.")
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
    unreviewed: bool | None = None


class BatchOut(Schema):
    id: int
    filters: dict[str, Any]
    skipped: dict[str, int]
    total: int
    finished: int
    statuses: dict[str, int]
    run_ids: list[int]


@route("POST", "/runs", Right.OPERATE, RunOut, status=201)
def start_run(request: Request, body: RunIn) -> Run:
    return runs.start_run(request.actor, **body.stated())


@route("POST", "/runs/{int:id}/rerun", Right.OPERATE, RunOut, status=201)
def rerun(request: Request, id: int, body: RerunIn | None = None) -> Run:
    """With `new_intent`, the rerun may send again what was already sent."""
    return runs.rerun(request.actor, get_object_or_404(Run, pk=id), **(body.stated() if body else {}))


@route("POST", "/runs/{int:id}/follow-up", Right.OPERATE, RunOut, status=201)
def follow_up(request: Request, id: int, body: FollowUpIn) -> Run:
    return runs.follow_up(request.actor, get_object_or_404(Run, pk=id), **body.stated())


@route("POST", "/runs/{int:id}/cancel", Right.OPERATE, RunOut)
def cancel_run(request: Request, id: int) -> Run:
    return runs.cancel(request.actor, get_object_or_404(Run, pk=id))


@route("POST", "/runs/{int:id}/resume", Right.OPERATE, RunOut)
def resume_run(request: Request, id: int) -> Run:
    return runs.resume(request.actor, get_object_or_404(Run, pk=id))


@route("POST", "/batches", Right.OPERATE, BatchOut, status=201)
def start_batch(request: Request, body: BatchIn) -> Any:
    """Reruns what the same filters would list."""
    return _described(batches.start(request.actor, body.stated()))


@route("GET", "/batches/{int:id}", Right.READ, BatchOut)
def get_batch(request: Request, id: int) -> Any:
    return _described(get_object_or_404(Batch, pk=id))


@route("POST", "/batches/{int:id}/cancel", Right.OPERATE, BatchOut)
def cancel_batch(request: Request, id: int) -> Any:
    batch = get_object_or_404(Batch, pk=id)
    batches.cancel(request.actor, batch)
    return _described(batch)


def _described(batch: Batch) -> dict[str, Any]:
    progress = batches.progress(batch)
    run_ids = list(batch.executions.order_by("pk").values_list("pk", flat=True))
    return vars(batch) | {
        "total": progress.total,
        "finished": progress.finished,
        "statuses": progress.statuses,
        "run_ids": run_ids,
    }
