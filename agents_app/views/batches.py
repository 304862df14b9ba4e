from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from agents_app import batches
from agents_app.models import Batch
from runs_app.models import Run
from runs_app.views.runs import filters_of, for_listing
from thrice.core import paging
from thrice.core.pages import Request, action, back, form_page, page, whole_number
from thrice.core.roles import Right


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
    return render(request, "batches/form.html", context)


@page(Right.READ)
def batch_page(request: Request, pk: int) -> HttpResponse:
    batch = get_object_or_404(Batch, pk=pk)
    reruns = paging.newest_first(request, for_listing(Run.objects.filter(execution__batch=batch)))
    return render(
        request, "batches/batch.html", {"batch": batch, "progress": batches.progress(batch), "page": reruns}
    )


@action(Right.OPERATE)
def cancel(request: Request, pk: int) -> HttpResponse:
    batches.cancel(request.actor, get_object_or_404(Batch, pk=pk))
    return back(request, "The runs that had not ended are cancelled.")
