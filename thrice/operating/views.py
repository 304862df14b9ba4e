from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from runs_app.models import Run
from thrice.core.errors import Conflict
from thrice.core.forms import Form
from thrice.core.pages import Request, form_page
from thrice.core.roles import Right
from thrice.operating import retention
from thrice.operating.erasure import erasing


class RetentionForm(Form):
    days = forms.IntegerField(
        label="Days to keep a trajectory", required=False, help_text="Leave it empty to keep everything."
    )


@form_page(Right.ADMINISTER)
def retention_page(request: Request) -> HttpResponse:
    def save(values: dict[str, Any]) -> HttpResponse:
        retention.set_days(request.actor, values["days"])
        messages.success(request, "Saved." if values["days"] else "Every trajectory is kept.")
        return redirect("retention")

    form = RetentionForm.of(request, days=retention.days())
    return form.submit(save) or form.show(request, "operating/retention.html")


@form_page(Right.ADMINISTER, keyed=False)
def erase(request: Request, pk: int) -> HttpResponse:
    run = get_object_or_404(Run.everything, pk=pk)
    if request.method == "POST":
        kept = ", ".join(f"rule {rule.pk}" for rule in erasing.erase(request.actor, run).rules_kept)
        messages.success(request, "Erased." + f" Made from it, and kept: {kept}." * bool(kept))
        return redirect(run)
    try:
        erasure = erasing.preview(request.actor, run)
    except Conflict as at_work:
        messages.error(request, at_work.message)
        return redirect(run)
    context = {
        "run": run,
        "others": [other for other in erasure.runs if other != run.pk],
        "records": [(name.replace("_", " "), count) for name, count in erasure.records.items()],
        "rules": erasure.rules_kept,
    }
    return render(request, "operating/erase.html", context)
