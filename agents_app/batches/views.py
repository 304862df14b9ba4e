from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from agents_app.approvals.selectors import waiting_holds
from agents_app.batches import plans, selectors, services
from agents_app.batches.triage import Kind
from agents_app.models import Batch, Hold, PanelDecision
from runs_app.models import Run
from runs_app.runs import choices
from runs_app.runs.views import filters_of, for_listing
from thrice.core import paging
from thrice.core.fields import Head
from thrice.core.pages import Request, action, back, form_page, page, whole_number
from thrice.core.roles import Right


@form_page(Right.OPERATE)
def batch_form(request: Request) -> HttpResponse:
    filters, wanted = filters_of(request.GET), request.GET.get("action") or Batch.Action.RERUN
    if request.method == "POST":
        return redirect(
            services.start(request.actor, wanted, filters, whole_number(request, "up_to") or None)
        )
    rerun = wanted == Batch.Action.RERUN
    plan = None if rerun and plans.plainly_too_many_to_rerun(filters) else services.plan(wanted, filters)
    context: dict[str, Any] = {
        "action": wanted,
        "plan": plan,
        "filters": filters,
        "pairs": choices.pairs(filters),
        "too_many": rerun and (plan is None or len(plan.taken) > plans.MOST_RERUNS),
        "most": plans.MOST_RERUNS,
        "unknown": 0 if rerun else waiting_holds().filter(kind=Hold.Kind.UNKNOWN).count(),
        "earlier": Batch.objects.order_by("-pk")[:10],
    }
    if plan:
        context["kinds"] = [
            (Kind(kind).label, count, [work for work in plan.taken if work.kind == kind])
            for kind, count in plan.kinds.items()
        ]
        context["reasons"] = [
            (plans.REASONS[reason], count, [work for work in plan.left if work.left == reason])
            for reason, count in plan.skipped.items()
        ]
    return render(request, "agents_app/batches/form.html", context)


@page(Right.READ)
def batch_page(request: Request, pk: int) -> HttpResponse:
    batch = get_object_or_404(Batch, pk=pk)
    rows, order = selectors.rows(batch), selectors.CHANGES
    chosen = request.GET.get("change", "")
    listed = [row for row in rows if row.change == chosen or chosen not in order]
    shown = paging.in_order(request, sorted(listed, key=lambda row: order.index(row.change)))
    runs = for_listing(Run.everything.all()).in_bulk([row.work.run for row in shown.items])
    decisions = PanelDecision.objects.filter(pk__in=[row.work.decision for row in shown.items])
    questions = dict(decisions.values_list("pk", Head("question", 300)))
    context = {
        "batch": batch,
        "summary": selectors.summary(rows),
        "chosen": chosen if chosen in order else "",
        "page": shown,
        "rows": [
            (row, run := runs[row.work.run], questions.get(row.work.decision) or vars(run)["task_head"])
            for row in shown.items
        ],
        "reasons": [(plans.REASONS[reason], count, []) for reason, count in batch.skipped.items()],
    }
    return render(request, "agents_app/batches/batch.html", context)


@action(Right.OPERATE)
def cancel_batch(request: Request, pk: int) -> HttpResponse:
    services.cancel(request.actor, get_object_or_404(Batch, pk=pk))
    return back(request, "What had not ended is cancelled.")
