from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from rules_app.assistance import choice, reflections
from rules_app.models import Pattern
from rules_app.patterns import evidence_pages, intake, regrouping, selectors
from rules_app.patterns import services as patterns
from rules_app.patterns.forms import RegroupForm
from rules_app.views.inbox import announce, item_context
from runs_app import finding
from thrice.core import paging, workspace
from thrice.core.errors import Invalid
from thrice.core.pages import Request, action, back, onward, page, whole_number
from thrice.core.roles import Actor, Right

_TABS = [("open", "Open"), (Pattern.Status.APPROVED, "Approved"), (Pattern.Status.REJECTED, "Rejected")]


@page(Right.READ)
def pattern_list(request: Request) -> HttpResponse:
    filters = {name: request.GET[name] for name in ("agent", "q") if request.GET.get(name)}
    status = request.GET.get("status") or "open"
    context = {
        "page": paging.in_order(request, selectors.find(status=status, **filters)),
        "filters": filters,
        "status": status,
        "tabs": [(value, label, selectors.find(status=value, **filters).count()) for value, label in _TABS],
        "agents": finding.agent_slugs(),
        "ungrouped": intake.ungrouped(filters.get("agent", "")),
        "fallback": workspace.get(selectors.FALLBACK_NOTE),
    }
    return render(request, "patterns/list.html", context)


@page(Right.READ)
def pattern_page(request: Request, pk: int) -> HttpResponse:
    if (current := selectors.current(pk)).pk != pk:
        messages.info(request, f"Pattern {pk} was merged into this one.")
        return redirect(current)
    context = item_context(f"pattern-{pk}")
    if after := whole_number(request, "after"):
        context["evidence_page"] = evidence_pages.read(context["pattern"], after)
    return render(request, "patterns/pattern.html", context)


@action(Right.CURATE)
def reopen(request: Request, pk: int) -> HttpResponse:
    patterns.reopen(request.actor, selectors.unmerged(pk))
    return back(request, "The pattern is open again.")


@action(Right.CURATE)
def regroup(request: Request, pk: int) -> HttpResponse:
    actor, source, sent = request.actor, selectors.unmerged(pk), RegroupForm(request.POST).values()
    if sent["dismiss"]:
        decision = regrouping.dismiss(actor, source, sent["dismiss"])
    elif sent["accept"]:
        decision = regrouping.accept(actor, source, sent["accept"]).decision
    elif sent["take_out"]:
        decision = regrouping.move(actor, source, [sent["take_out"]], None).decision
    elif confirmed := sent["count_for"] or sent["count_against"]:
        decision = regrouping.move(actor, source, [confirmed], source, opposes=not sent["count_for"]).decision
    else:
        moved = _regroup_ticked(actor, source, sent["action"], sent["evidence"], sent["target"])
        announce(request, moved.decision)
        return redirect(moved.target)
    announce(request, decision)
    return redirect(onward(request))


def _regroup_ticked(
    actor: Actor, source: Pattern, asked: str, ticked: list[int], target: int | None
) -> regrouping.Moved:
    if asked in ("for", "against"):
        return regrouping.move(actor, source, ticked, source, opposes=asked == "against")
    if asked not in ("move", "merge"):
        return regrouping.move(actor, source, ticked, None)
    if target is None:
        raise Invalid("Choose a pattern to move the evidence to.")
    if asked == "merge":
        return regrouping.merge(actor, source, selectors.unmerged(target))
    return regrouping.move(actor, source, ticked, selectors.unmerged(target))


@action(Right.TRIAGE)
def request_reflections(request: Request, slug: str) -> HttpResponse:
    count = reflections.request(request.actor, slug)
    return back(request, f"The review model is writing reflections for {count:,} failed runs.")


@action(Right.ADMINISTER)
def choose_review_model(request: Request) -> HttpResponse:
    choice.choose(request.actor, request.POST.get("model", ""), request.POST.get("language"))
    return back(request, "The review model is saved.")
