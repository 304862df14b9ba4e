from typing import Any

from django.contrib import messages
from django.db.models import Exists, OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from agents_app.models import Agent, Pipeline, PipelineRun, StageRun
from agents_app.pipelines import forms, selectors, services
from agents_app.pipelines.forms import PipelineForm, StartForm
from rules_app.inbox.views import item_context
from thrice.core import paging, processes
from thrice.core.errors import Stale
from thrice.core.pages import Request, action, back, done, form_page, page
from thrice.core.roles import Right


@page(Right.READ)
def pipeline_list(request: Request) -> HttpResponse:
    last = PipelineRun.objects.filter(pipeline=OuterRef("pk")).order_by("-pk")
    found = selectors.pipelines(request.GET.get("q", "")).annotate(
        last_status=Subquery(last.values("status")[:1]), last_at=Subquery(last.values("created_at")[:1])
    )
    return render(request, "agents_app/pipelines/list.html", {"page": paging.in_order(request, found)})


@page(Right.READ)
def pipeline_page(request: Request, slug: str) -> HttpResponse:
    pipeline = get_object_or_404(Pipeline, slug=slug)
    runs = selectors.runs(slug, request.GET.get("status", ""), request.GET.get("q", ""))
    scripted = StageRun.objects.filter(pipeline_run=OuterRef("pk"), run__scripted=True)
    found = paging.newest_first(request, runs.annotate(scripted=Exists(scripted)))
    context = {
        "pipeline": pipeline,
        "page": found,
        "rows": [(run, selectors.progress(run)) for run in found.items],
        "statuses": PipelineRun.Status.choices,
    }
    return render(request, "agents_app/pipelines/pipeline.html", context)


@form_page(Right.ADMINISTER)
def pipeline_form(request: Request, slug: str | None = None) -> HttpResponse:
    pipeline = get_object_or_404(Pipeline, slug=slug) if slug else Pipeline()
    if not Agent.objects.exists():
        messages.info(request, "A pipeline needs an agent. Set one up first.")
        return redirect("agents")
    stored = [forms.as_typed(stage) for stage in pipeline.stages] or [{}]
    typed = forms.posted(request.POST) if request.method == "POST" else stored
    if change := request.POST.get("change"):
        form = PipelineForm(initial=request.POST.dict())
        typed, moved = forms.rearranged(typed, change)
    else:
        form, moved = PipelineForm.of(request, pipeline, base_version=pipeline.version), None
    form.set_stages(typed)
    if moved is not None and form.stages:
        form.stages[min(moved, len(typed) - 1)].fields["name"].widget.attrs["autofocus"] = True
    if slug:
        del form.fields["slug"]

    def save(values: dict[str, Any]) -> HttpResponse:
        stages = [stage.stage() for stage in form.stages]
        saved = services.save_pipeline(request.actor, pipeline, stages=stages, **values)
        return done(request, f"{saved} is saved.", saved)

    if response := form.submit(save):
        return response
    if stale := isinstance(form.refusal, Stale):
        pipeline.refresh_from_db()
        form.rebase("base_version", pipeline.version)
    return form.show(request, "agents_app/pipelines/form.html", slug=slug, pipeline=pipeline, stale=stale)


@action(Right.ADMINISTER)
def delete(request: Request, slug: str) -> HttpResponse:
    services.delete_pipeline(request.actor, get_object_or_404(Pipeline, slug=slug))
    return done(request, f"{slug} is deleted.", "pipelines")


@form_page(Right.OPERATE)
def start(request: Request, slug: str) -> HttpResponse:
    pipeline = get_object_or_404(Pipeline, slug=slug)
    form = StartForm.of(request, pipeline)
    started = form.submit(lambda values: redirect(services.start(request.actor, pipeline, **values)))
    return started or form.show(request, "agents_app/pipelines/start.html", pipeline=pipeline)


@page(Right.READ)
def run_page(request: Request, pk: int) -> HttpResponse:
    run = get_object_or_404(selectors.runs(), pk=pk)
    progress = selectors.progress(run)
    item = next((step.item for step in progress if step.item), None)
    context = {
        **(item_context(item) if item else {}),
        "then_url": run.get_absolute_url(),
        "pipeline_run": run,
        "progress": progress,
        "reached": [step.stage.name for step in progress if step.current],
        "no_worker": run.status == run.Status.RUNNING and "worker" not in processes.alive(),
    }
    return render(request, "agents_app/pipelines/run.html", context)


@action(Right.OPERATE)
def cancel(request: Request, pk: int) -> HttpResponse:
    services.cancel(request.actor, get_object_or_404(PipelineRun, pk=pk))
    return back(request, "Cancelled. You can resume it later.")


@action(Right.OPERATE)
def resume(request: Request, pk: int) -> HttpResponse:
    run, given = get_object_or_404(PipelineRun, pk=pk), request.POST
    services.resume(request.actor, run, stage=given.get("stage", ""), latest="latest" in given)
    return back(request, "Resumed. Nothing that was already done is sent again.")
