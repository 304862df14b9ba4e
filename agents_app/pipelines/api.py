from datetime import datetime
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from agents_app.models import Pipeline, PipelineRun
from agents_app.pipelines import selectors, services
from thrice.core import paging
from thrice.core.api import Body, Count, Key, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class StageIn(Body):
    name: str
    agent: str | None = None
    panel: str | None = None
    instructions: str | None = None
    playbook: str | None = None
    options: list[str] | None = None
    tags: list[str] | None = None
    gate: bool | None = None
    verify_with: str | None = None
    verify_arguments: dict[str, Key] | None = None
    verify_contains: str | None = None


class PipelineFields(Body):
    task: str | None = None
    stages: list[StageIn] | None = None

    def stated(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class PipelineIn(PipelineFields):
    slug: str
    stages: list[StageIn]


class PipelineChanges(PipelineFields):
    base_version: Count | None = None


class PipelineStartIn(Body):
    task: str | None = None
    task_key: Key | None = None
    user: Key | None = None
    tags: list[str] | None = None


class PipelineResumeIn(Body):
    stage: str | None = None
    latest: bool | None = None


class PipelineOut(Schema):
    slug: str
    task: str
    stages: list[StageIn] = Field(alias="definition")
    version: int
    created_at: datetime


class StageProgressOut(Schema):
    name: str = Field(alias="stage.name")
    state: str = Field("pending", alias="current.state")
    run_id: int | None = Field(None, alias="current.run_id")
    decision_id: int | None = Field(None, alias="current.decision_id")
    output: str = Field("", alias="current.output")
    verified: bool | None = Field(None, alias="current.verified")
    verification: str = Field("", alias="current.verification")
    edited: bool = Field(False, alias="current.edited")
    note: str = Field("", alias="current.note")
    decided_by: str = Field("", alias="current.decided_by")
    item: str | None = Field(description="The key of its inbox item, while it waits at its gate.")
    tries: int

    @staticmethod
    def resolve_tries(progress: selectors.Progress) -> int:
        return len(progress.earlier) + bool(progress.current)


class PipelineRunOut(Schema):
    id: int
    pipeline: str = Field(alias="pipeline.slug")
    version: int
    status: str
    reason: str
    task: str
    task_key: str
    tags: list[str]
    output: str
    stages: list[StageProgressOut]
    started_by: str
    created_at: datetime
    finished_at: datetime | None

    @staticmethod
    def resolve_stages(run: PipelineRun) -> list[selectors.Progress]:
        return selectors.progress(run)


@router.route("GET", "/pipelines", Right.READ, Listing[PipelineOut])
def list_pipelines(request: Request, q: str = "", limit: Limit = 50) -> Any:
    return listing(request, selectors.pipelines(q), limit, paging.in_order)


@router.route("POST", "/pipelines", Right.ADMINISTER, PipelineOut, status=201)
def create_pipeline(request: Request, body: PipelineIn) -> Pipeline:
    return services.save_pipeline(request.actor, Pipeline(), **body.stated())


@router.route("GET", "/pipelines/{slug}", Right.READ, PipelineOut)
def get_pipeline(request: Request, slug: str) -> Pipeline:
    return get_object_or_404(Pipeline, slug=slug)


@router.route("PATCH", "/pipelines/{slug}", Right.ADMINISTER, PipelineOut)
def change_pipeline(request: Request, slug: str, body: PipelineChanges) -> Pipeline:
    """`stages` replaces them all. Runs under way keep the stages that they started with."""
    return services.save_pipeline(request.actor, get_object_or_404(Pipeline, slug=slug), **body.stated())


@router.route("DELETE", "/pipelines/{slug}", Right.ADMINISTER, PipelineOut)
def delete_pipeline(request: Request, slug: str) -> Pipeline:
    pipeline = get_object_or_404(Pipeline, slug=slug)
    services.delete_pipeline(request.actor, pipeline)
    return pipeline


@router.route("POST", "/pipelines/{slug}/runs", Right.OPERATE, PipelineRunOut, status=201)
def start_pipeline(request: Request, slug: str, body: PipelineStartIn | None = None) -> PipelineRun:
    pipeline = get_object_or_404(Pipeline, slug=slug)
    return services.start(request.actor, pipeline, **(body.stated() if body else {}))


@router.route("GET", "/pipeline-runs", Right.READ, Listing[PipelineRunOut])
def list_pipeline_runs(
    request: Request, pipeline: str = "", status: str = "", q: str = "", limit: Limit = 50
) -> Any:
    return listing(request, selectors.runs(pipeline, status, q), limit)


@router.route("GET", "/pipeline-runs/{int:id}", Right.READ, PipelineRunOut)
def get_pipeline_run(request: Request, id: int) -> PipelineRun:
    return get_object_or_404(selectors.runs(), pk=id)


@router.route("POST", "/pipeline-runs/{int:id}/cancel", Right.OPERATE, PipelineRunOut)
def cancel_pipeline_run(request: Request, id: int) -> PipelineRun:
    return services.cancel(request.actor, get_object_or_404(PipelineRun, pk=id))


@router.route("POST", "/pipeline-runs/{int:id}/resume", Right.OPERATE, PipelineRunOut)
def resume_pipeline_run(request: Request, id: int, body: PipelineResumeIn | None = None) -> PipelineRun:
    """From where it stopped, or from `stage`. `latest` takes the remaining stages from today's pipeline."""
    run = get_object_or_404(PipelineRun, pk=id)
    return services.resume(request.actor, run, **(body.stated() if body else {}))
