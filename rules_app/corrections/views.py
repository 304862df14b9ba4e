from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from rules_app.corrections import edits, selectors, services
from rules_app.corrections.forms import CorrectionForm, EditForm, PromotionForm
from rules_app.models import Correction, Repeat
from rules_app.rules import repeats
from rules_app.rules import selectors as rule_selectors
from rules_app.rules.forms import DraftForm
from runs_app.models import Run
from runs_app.runs import lists
from thrice.core.agent_names import agent_warnings
from thrice.core.errors import Stale
from thrice.core.pages import Request, action, back, form_page, page, warn, whole_number
from thrice.core.roles import Right


def form_context(
    request: HttpRequest, run: Run, step: int | None = None, call: int | None = None, apart: bool = False
) -> dict[str, Any]:
    form = CorrectionForm(_posted(request), run, step, call, apart)
    return {"form": form, "run": run, "step": step, "call": call, "categories": rule_selectors.categories()}


def _place(request: HttpRequest) -> tuple[int | None, int | None, bool]:
    step, call = (whole_number(request, name) or None for name in ("step", "call"))
    return step, call, "apart" in request.GET


def _back_to(request: HttpRequest, correction: Correction) -> HttpResponse:
    """To where the reader was: at the step, and in the list that they came from."""
    return redirect(lists.back_to(request, correction.run, correction.step, correction.call))


def _to_check(request: HttpRequest, run: Run, form: CorrectionForm, rule: int | None = None) -> str:
    """The check's form with this step beside it, for the correction's rule if it has one."""
    place = {name: number for name, number in form.place.items() if name != "apart"}
    if rule:
        return reverse("rule-check", args=[rule], query={"run": run.pk} | place)
    return reverse(
        "run-check",
        args=[run.pk],
        query=place | ({"list": listed} if (listed := lists.list_of(request)) else {}),
    )


@form_page(Right.CURATE)
def correct(request: Request, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    run.refuse_if_erased("corrected")
    context = form_context(request, run, *_place(request))
    form: CorrectionForm = context["form"]

    def save(_: dict[str, Any]) -> HttpResponse:
        if request.POST.get("then") == "check" and not form.started:
            return redirect(_to_check(request, run, form))
        saved = services.submit(request.actor, run, form.entry())
        messages.success(request, saved.message)
        if request.POST.get("then") == "check":
            return redirect(_to_check(request, run, form, saved.correction.rule_id))
        return _back_to(request, saved.correction)

    template = "rules_app/corrections/form.html" if request.htmx else "rules_app/corrections/correct.html"
    return form.submit(save) or form.show(request, template, **context)


@action(Right.CURATE, keyed=False)
def preview(request: Request, pk: int) -> HttpResponse:
    """The diff, the draft and the nearest patterns and rules for what has been typed so far."""
    run, place = get_object_or_404(Run, pk=pk), _place(request)
    if "whole_page" in request.POST:
        # A browser with no JavaScript asks for it with a button.
        return render(request, "rules_app/corrections/correct.html", form_context(request, run, *place))
    return render(
        request, "rules_app/corrections/preview.html", {"form": CorrectionForm(request.POST, run, *place)}
    )


@page(Right.READ)
def progress(request: Request, pk: int) -> HttpResponse:
    """Polled by the run page. It answers 204 until a worker has grouped or matched the correction."""
    correction = get_object_or_404(Correction, pk=pk)
    done = hasattr(correction, "evidence"), correction.matched, correction.withdrawn
    if request.GET.get("seen") == "".join(str(int(part)) for part in done):
        return HttpResponse(status=204)
    return render(
        request, "rules_app/corrections/item.html", {"correction": correction, "run": correction.run}
    )


@form_page(Right.CURATE)
def edit(request: Request, pk: int) -> HttpResponse:
    correction = get_object_or_404(Correction, pk=pk)
    edits.require_editor(request.actor, correction)
    form = EditForm(_posted(request), correction)

    def save(values: dict[str, Any]) -> HttpResponse:
        changes = {
            "note": values["note"],
            "corrected_output": form.output,
            "pattern": form.pattern,
            "example": form.example_choice(),
        }
        messages.success(request, edits.edit(request.actor, correction, values["revision"], **changes))
        return _back_to(request, correction)

    if saved := form.submit(save):
        return saved
    if stale := isinstance(form.refusal, Stale):
        # The page now shows the newer words, so saving again replaces them knowingly.
        correction.refresh_from_db()
        form.data = request.POST.dict() | {"revision": selectors.revision_of(correction)}
    return form.show(request, "rules_app/corrections/edit.html", correction=correction, stale=stale)


@action(Right.CURATE, keyed=False)
def preview_edit(request: Request, pk: int) -> HttpResponse:
    form = EditForm(request.POST, get_object_or_404(Correction, pk=pk))
    return render(request, "rules_app/corrections/preview.html", {"form": form})


@action(Right.CURATE)
def withdraw(request: Request, pk: int) -> HttpResponse:
    correction = get_object_or_404(Correction, pk=pk)
    said = edits.withdraw(request.actor, correction, retire_rule="retire_rule" in request.POST)
    messages.success(request, said)
    return _back_to(request, correction)


@form_page(Right.CURATE)
def promote(request: Request, pk: int) -> HttpResponse:
    correction = get_object_or_404(Correction, pk=pk)
    draft = selectors.draft_of(correction)
    form = PromotionForm(_posted(request), correction, draft)

    def save(values: dict[str, Any]) -> HttpResponse:
        content = {name: values[name] for name in DraftForm.base_fields}
        saved = services.promote(
            request.actor, correction, strengthens=values["rule"], example=form.example_choice(), **content
        )
        messages.success(request, saved.message)
        warn(request, [] if values["rule"] else agent_warnings(content["agent"]))
        return _back_to(request, correction)

    if response := form.submit(save):
        return response
    alike = rule_selectors.similar_rules(draft["text"] or correction.note, draft["agent"])
    context = {"correction": correction, "similar": alike, **rule_selectors.form_suggestions()}
    return form.show(request, "rules_app/corrections/promote.html", **context)


@action(Right.CURATE)
def remedy(request: Request, pk: int) -> HttpResponse:
    repeat = get_object_or_404(Repeat, correction=get_object_or_404(Correction, pk=pk))
    rule = repeats.apply_remedy(request.actor, repeat)
    return back(request, f"Rule {rule.pk} is saved as version {rule.version}, for {rule.scope}.")


def _posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None
