from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from runs_app.models import Run
from thrice.core.errors import Conflict, Invalid
from thrice.core.pages import Request, done, form_page
from thrice.core.roles import Right
from thrice.ops import retention
from thrice.ops.erasure import clues, scrubbing
from thrice.ops.erasure import services as erasure
from thrice.ops.forms import ForgetForm, RetentionForm

# A form may have 1,000 fields.
_MOST_SHOWN = 900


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
        # The form carries the clues, so that reloading the answer searches for them again.
        earlier = request.POST.get("clues", "").splitlines()
        if earlier or not run.erased_at:
            return _after(request, erasure.erase(request.actor, run, earlier), run)
    if run.erased_at:
        return done(request, f"{run} is already erased. To look for a name, use People → Forget.", run)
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
        "clues": clues.of(preview.runs),
    }
    return render(request, "thrice/ops/erase.html", context)


@form_page(Right.ADMINISTER, keyed=False)
def forget(request: Request) -> HttpResponse:
    """The answers are pages and not redirects, since the terms must be in no address and no session."""
    form = ForgetForm.of(request)
    if form.is_valid():
        terms = form.cleaned_data["terms"]
        try:
            if "remove" in request.POST:
                return _remove(request, terms)
            return _show(request, erasure.search(request.actor, terms), ticked=True)
        except Invalid as refusal:
            form.refuse(refusal)
    return form.show(request, "thrice/ops/forget.html", scrubbing=scrubbing.unfinished())


def _remove(request: Request, terms: list[str]) -> HttpResponse:
    chosen = {*request.POST.getlist("places"), *request.POST.getlist("possible")}
    whole_runs = "whole_runs" in request.POST
    try:
        return _after(request, erasure.forget(request.actor, terms, chosen, whole_runs=whole_runs))
    except (Conflict, Invalid) as refusal:
        found = erasure.search(request.actor, terms)
        return _show(
            request, found, refusal.status, chosen=chosen, whole_runs=whole_runs, problem=refusal.message
        )


def _after(request: Request, result: erasure.Result, run: Run | None = None) -> HttpResponse:
    return _show(request, result.left, result=result, run=run)


def _show(request: Request, found: erasure.Found, status: int = 200, **context: Any) -> HttpResponse:
    shown = found.places[:_MOST_SHOWN]
    form = ForgetForm(initial={"terms": "\n".join(found.terms)})
    form.fields["terms"].widget.attrs["rows"] = min(len(found.terms) + 2, 12)
    context |= {
        "form": form,
        "found": found,
        "scrubbing": scrubbing.unfinished(),
        "certain": [place for place in shown if place.certain],
        "possible": [place for place in shown if not place.certain],
        "has_runs": any(place.run and not place.whole_run for place in shown),
        "more": len(found.places) - len(shown),
    }
    return render(request, "thrice/ops/forget.html", context, status=status)
