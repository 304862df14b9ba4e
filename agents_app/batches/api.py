from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from agents_app.batches import selectors, services
from agents_app.models import Batch
from runs_app.runs.api import BROKE, FEEDBACK, METADATA, PATTERN, SINCE, TOOL, UNTIL
from thrice.core import paging
from thrice.core.api import Body, Count, Key, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()
Change = Literal["fixed", "broken", "unchanged", "no_verdict", "under_way"]


class BatchIn(Body):
    action: Literal["rerun", "resume"] | None = Field(None, description="`rerun` by default.")
    agent: str | None = None
    status: str | None = None
    tag: str | None = None
    q: str | None = None
    task_key: Key | None = None
    session: Key | None = None
    user: Key | None = None
    unreviewed: bool | None = None
    since: str | None = Field(None, description=SINCE)
    until: str | None = Field(None, description=UNTIL)
    tool: Key | None = Field(None, description=TOOL)
    broke: Count | None = Field(None, description=BROKE)
    pattern: Count | None = Field(None, description=PATTERN)
    feedback: str | None = Field(None, description=FEEDBACK)
    metadata: list[str] | None = Field(None, description=METADATA)
    up_to: Count | None = Field(None, description="From a preview. Newer runs are left out.")

    def arguments(self) -> tuple[str, dict[str, Any], int | None]:
        filters = self.model_dump(exclude_none=True, exclude={"action", "up_to"})
        return self.action or Batch.Action.RERUN, filters, self.up_to


class BatchPreviewOut(Schema):
    total: int
    kinds: dict[str, int]
    skipped: dict[str, int]
    run_ids: list[int]


class BatchPlanOut(BatchPreviewOut):
    up_to: int


class BatchOut(BatchPreviewOut):
    id: int
    action: str
    filters: dict[str, Any] = Field(
        description="The filters used, with true in place of one that could name a person."
    )
    finished: int
    statuses: dict[str, int]
    fixed: int = Field(description="It had failed or been stopped, and has now succeeded.")
    recovered: int = Field(description="Those of `fixed` that had been stopped, and not judged a failure.")
    broken: int = Field(description="It had succeeded, and has now failed.")
    unchanged: int = Field(description="It has the same verdict as before.")
    no_verdict: int = Field(description="The rest that have ended: one side has no verdict to compare.")


class BatchItemOut(Schema):
    change: Change
    kind: str = Field(alias="work.kind")
    before: str = Field(alias="work.status")
    after: str
    run_id: int = Field(alias="work.run")
    rerun_of: int | None = Field(alias="original")
    pipeline_run_id: int | None = Field(alias="work.pipeline_run")
    decision_id: int | None = Field(alias="work.decision")
    url: str = Field(description="The page that compares a rerun, or else shows the resumed work.")


@router.route("POST", "/batches", Right.OPERATE, BatchOut, status=201)
def start_batch(request: Request, body: BatchIn) -> Any:
    """Reruns what the same filters would list, or resumes what faults stopped among it."""
    return _described(services.start(request.actor, *body.arguments()))


@router.route("POST", "/batches/preview", Right.OPERATE, BatchPlanOut, keyed=False)
def preview_batch(request: Request, body: BatchIn) -> Any:
    """What the same body would take up and pass over. It changes nothing."""
    plan = services.plan(*body.arguments())
    run_ids = [work.run for work in plan.taken]
    return vars(plan) | {"total": len(run_ids), "kinds": plan.kinds, "run_ids": run_ids, "up_to": plan.newest}


@router.route("GET", "/batches/{int:id}", Right.READ, BatchOut)
def get_batch(request: Request, id: int) -> Any:
    return _described(get_object_or_404(Batch, pk=id))


@router.route("GET", "/batches/{int:id}/items", Right.READ, Listing[BatchItemOut])
def list_batch_items(request: Request, id: int, change: Change | None = None, limit: Limit = 50) -> Any:
    rows = selectors.rows(get_object_or_404(Batch, pk=id))
    return listing(request, [row for row in rows if change in (None, row.change)], limit, paging.in_order)


@router.route("POST", "/batches/{int:id}/cancel", Right.OPERATE, BatchOut)
def cancel_batch(request: Request, id: int) -> Any:
    batch = get_object_or_404(Batch, pk=id)
    services.cancel(request.actor, batch)
    return _described(batch)


def _described(batch: Batch) -> dict[str, Any]:
    rows = selectors.rows(batch)
    return vars(batch) | selectors.summary(rows) | {"run_ids": [row.work.run for row in rows]}
