from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from runs_app.models import Run
from thrice.core.errors import Conflict
from thrice.core.pages import Request, done, form_page
from thrice.core.roles import Right
from thrice.ops import retention
from thrice.ops.erasure import services as erasure
from thrice.ops.forms import RetentionForm


@form_page(Right.ADMINISTER)
def retention_page(request: Request) -> HttpResponse:
    def save(values: dict[str, Any]) -> HttpResponse:
        retention.set_days(request.actor, values["days"])
        return done(request, "Saved." if values["days"] else "Every trajectory is kept.", "retention")

    form = RetentionForm.of(request, days=retention.days())
    return form.submit(save) or form.show(request, "thrice/ops/retention.html")


@form_page(Right.ADMINISTER, keyed=False)
def erase(request: Request, pk: int) -> HttpResponse:
    run = get_object_or_404(Run.everything, pk=pk)
    if request.method == "POST":
        kept = ", ".join(f"rule {rule.pk}" for rule in erasure.erase(request.actor, run).rules_kept)
        return done(request, f"Erased. Made from it, and kept: {kept}." if kept else "Erased.", run)
    try:
        preview = erasure.preview(request.actor, run)
    except Conflict as at_work:
        messages.error(request, at_work.message)
        return redirect(run)
    context = {
        "run": run,
        "others": [other for other in preview.runs if other != run.pk],
        "records": [(name.replace("_", " "), count) for name, count in preview.records.items()],
        "rules": preview.rules_kept,
    }
    return render(request, "thrice/ops/erase.html", context)
