from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from rules_app.inbox.views import announce, item_context
from rules_app.models import Pattern
from rules_app.patterns import evidence_pages, intake, moves, selectors, services
from rules_app.patterns.forms import RegroupForm
from thrice.core import paging, workspace
from thrice.core.agent_names import known_agents
from thrice.core.errors import Invalid
from thrice.core.pages import Request, action, back, onward, page, whole_number
from thrice.core.roles import Actor, Right

_TABS = [("open", "Open"), (Pattern.Status.APPROVED, "Approved"), (Pattern.Status.REJECTED, "Rejected")]


@page(Right.READ)
def pattern_list(request: Request) -> HttpResponse:
    filters = {name: request.GET[name] for name in ("agent", "q") if request.GET.get(name)}
    status = request.GET.get("status") or "open"
    found = paging.in_order(request, selectors.find(status=status, **filters))
    context = {
        "page": found,
        "found_in_calls": selectors.found_in_calls(found.items),
        "filters": filters,
        "status": status,
        "tabs": [(value, label, selectors.find(status=value, **filters).count()) for value, label in _TABS],
        "agents": known_agents(),
        "ungrouped": intake.ungrouped(filters.get("agent", "")),
        "fallback": workspace.get(selectors.FALLBACK_NOTE),
    }
    return render(request, "rules_app/patterns/list.html", context)


@page(Right.READ)
def pattern_page(request: Request, pk: int) -> HttpResponse:
    if (current := selectors.current(pk)).pk != pk:
        messages.info(request, f"Pattern {pk} was merged into this one.")
        return redirect(current)
    context = item_context(f"pattern-{pk}")
    if after := whole_number(request, "after"):
        context["evidence_page"] = evidence_pages.page_of(context["pattern"], after)
    return render(request, "rules_app/patterns/pattern.html", context)


@action(Right.CURATE)
def reopen(request: Request, pk: int) -> HttpResponse:
    services.reopen(request.actor, selectors.unmerged(pk))
    return back(request, "The pattern is open again.")


@action(Right.CURATE)
def regroup(request: Request, pk: int) -> HttpResponse:
    actor, source, sent = request.actor, selectors.unmerged(pk), RegroupForm(request.POST).values()
    if sent["dismiss"]:
        decision = moves.dismiss(actor, source, sent["dismiss"])
    elif sent["accept"]:
        decision = moves.accept(actor, source, sent["accept"]).decision
    elif sent["take_out"]:
        decision = moves.move(actor, source, [sent["take_out"]], None).decision
    elif confirmed := sent["count_for"] or sent["count_against"]:
        decision = moves.move(actor, source, [confirmed], source, opposes=not sent["count_for"]).decision
    else:
        moved = _regroup_ticked(actor, source, sent["action"], sent["evidence"], sent["target"])
        announce(request, moved.decision)
        return redirect(moved.target)
    announce(request, decision)
    return redirect(onward(request))


def _regroup_ticked(
    actor: Actor, source: Pattern, asked: str, ticked: list[int], target: int | None
) -> moves.Moved:
    if asked in ("for", "against"):
        return moves.move(actor, source, ticked, source, opposes=asked == "against")
    if asked not in ("move", "merge"):
        return moves.move(actor, source, ticked, None)
    if target is None:
        raise Invalid("Choose a pattern to move the evidence to.")
    if asked == "merge":
        return moves.merge(actor, source, selectors.unmerged(target))
    return moves.move(actor, source, ticked, selectors.unmerged(target))
