from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from agents_app.executor import batches, services
from agents_app.executor.forms import FollowUpForm, RunForm
from agents_app.models import Agent, Batch
from runs_app.models import Run
from runs_app.runs.views import filters_of, for_listing
from thrice.core import paging
from thrice.core.pages import Request, action, back, form_page, page, whole_number
from thrice.core.roles import Right


@form_page(Right.OPERATE)
def run_form(request: Request) -> HttpResponse:
    form = RunForm.of(request, agent=request.GET.get("agent"))
    form.fields["task"].widget.attrs["autofocus"] = True
    known = Agent.objects.select_related("provider").order_by("slug")
    form.offer("agent", [(agent.slug, f"{agent.slug} ({agent.provider.model})") for agent in known])

    def save(values: dict[str, Any]) -> HttpResponse:
        expected = {
            "kind": values["match"] or "contains",
            "value": values["expected"],
            "tolerance": values["tolerance"],
        }
        run = services.start_run(
            request.actor,
            values["agent"],
            values["task"],
            task_key=values["task_key"],
            session=values["session"],
            user=values["user"],
            tags=values["tags"],
            messages=values["messages"],
            expected=expected if values["expected"] else None,
        )
        return redirect(run)

    return form.submit(save) or form.show(request, "agents_app/executor/run_form.html", any_agent=bool(known))


@action(Right.OPERATE)
def rerun(request: Request, pk: int) -> HttpResponse:
    new_intent = request.POST.get("new_intent") == "yes"
    return redirect(
        "run-compare", services.rerun(request.actor, get_object_or_404(Run, pk=pk), new_intent=new_intent).pk
    )


@form_page(Right.OPERATE)
def follow_up(request: Request, pk: int) -> HttpResponse:
    old, form = get_object_or_404(Run, pk=pk), FollowUpForm.of(request)
    old.refuse_if_erased("followed up")
    response = form.submit(lambda values: redirect(services.follow_up(request.actor, old, values["task"])))
    return response or form.show(request, "agents_app/executor/run_form.html", any_agent=True, follows=old)


@action(Right.OPERATE)
def cancel(request: Request, pk: int) -> HttpResponse:
    return redirect(services.cancel(request.actor, get_object_or_404(Run, pk=pk)))


@action(Right.OPERATE)
def resume(request: Request, pk: int) -> HttpResponse:
    return redirect(services.resume(request.actor, get_object_or_404(Run, pk=pk)))


@form_page(Right.OPERATE)
def batch_form(request: Request) -> HttpResponse:
    filters = filters_of(request.GET)
    if request.method == "POST":
        return redirect(batches.start(request.actor, filters, whole_number(request, "up_to") or None))
    context = {
        "plan": None if batches.plainly_too_large(filters) else batches.plan(filters),
        "filters": filters,
        "most": batches.MOST_RUNS,
        "earlier": Batch.objects.order_by("-pk")[:10],
    }
    return render(request, "agents_app/executor/batches/form.html", context)


@page(Right.READ)
def batch_page(request: Request, pk: int) -> HttpResponse:
    batch = get_object_or_404(Batch, pk=pk)
    reruns = paging.newest_first(request, for_listing(Run.objects.filter(execution__batch=batch)))
    return render(
        request,
        "agents_app/executor/batches/batch.html",
        {"batch": batch, "progress": batches.progress(batch), "page": reruns},
    )


@action(Right.OPERATE)
def cancel_batch(request: Request, pk: int) -> HttpResponse:
    batches.cancel(request.actor, get_object_or_404(Batch, pk=pk))
    return back(request, "The runs that had not ended are cancelled.")
