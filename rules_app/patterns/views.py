from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from rules_app.assistance import choice, reflections
from rules_app.models import Pattern
from rules_app.patterns import evidence, evidence_pages, regrouping
from rules_app.patterns import services as patterns
from rules_app.views.inbox import item_context
from runs_app import finding
from thrice.core import paging, workspace
from thrice.core.errors import Invalid
from thrice.core.pages import Request, action, back, page, whole_number
from thrice.core.roles import Right

_TABS = [("open", "Open"), (Pattern.Status.APPROVED, "Approved"), (Pattern.Status.REJECTED, "Rejected")]


@page(Right.READ)
def pattern_list(request: Request) -> HttpResponse:
    filters = {name: request.GET[name] for name in ("agent", "q") if request.GET.get(name)}
    status = request.GET.get("status") or "open"
    context = {
        "page": paging.in_order(request, patterns.find(status=status, **filters)),
        "filters": filters,
        "status": status,
        "tabs": [(value, label, patterns.find(status=value, **filters).count()) for value, label in _TABS],
        "agents": finding.agent_slugs(),
        "ungrouped": evidence.ungrouped(filters.get("agent", "")),
        "fallback": workspace.get(patterns.FALLBACK_NOTE),
    }
    return render(request, "patterns/list.html", context)


@page(Right.READ)
def pattern_page(request: Request, pk: int) -> HttpResponse:
    context = item_context(f"pattern-{pk}")
    if after := whole_number(request, "after"):
        context["evidence_page"] = evidence_pages.read(context["pattern"], after)
    return render(request, "patterns/pattern.html", context)


@action(Right.CURATE)
def reopen(request: Request, pk: int) -> HttpResponse:
    patterns.reopen(request.actor, get_object_or_404(Pattern, pk=pk))
    return back(request, "The pattern is open again.")


@action(Right.CURATE)
def regroup(request: Request, pk: int) -> HttpResponse:
    source, asked = get_object_or_404(Pattern, pk=pk), request.POST.get("action")
    chosen = [
        int(number) for number in request.POST.getlist("evidence") if number.isdecimal() and len(number) < 18
    ]
    named = request.POST.get("target", "")
    target = Pattern.objects.filter(pk=named).first() if named.isdecimal() and len(named) < 18 else None
    if asked in ("move", "merge") and target is None:
        raise Invalid("Choose a pattern to move the evidence to.")
    if asked == "merge" and target:
        result = regrouping.merge(request.actor, source, target)
    elif asked in ("for", "against"):
        result = regrouping.move(request.actor, source, chosen, source, opposes=asked == "against")
    else:
        result = regrouping.move(request.actor, source, chosen, target if asked == "move" else None)
    messages.success(request, f"The evidence is in pattern {result.pk}, and stays where you put it.")
    return redirect(result)


@action(Right.TRIAGE)
def request_reflections(request: Request, slug: str) -> HttpResponse:
    count = reflections.request(request.actor, slug)
    return back(request, f"The review model is writing reflections for {count:,} failed runs.")


@action(Right.ADMINISTER)
def choose_review_model(request: Request) -> HttpResponse:
    choice.choose(request.actor, request.POST.get("model", ""))
    return back(request, "The review model is saved.")
