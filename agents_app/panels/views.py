from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from agents_app.models import Agent, Experience, Panel, PanelDecision
from agents_app.panels import (
    charts,
    decisions,
    experiences,
    opinions,
    outcomes,
    selectors,
    services,
    standings,
)
from agents_app.panels.forms import PanelForm, QuestionForm
from rules_app.inbox.views import item_context
from rules_app.models import Pattern
from thrice.core import paging, processes
from thrice.core.pages import Request, action, back, done, form_page, page
from thrice.core.roles import Right


@page(Right.READ)
def panel_list(request: Request) -> HttpResponse:
    found = selectors.find(request.GET.get("q", ""))
    return render(request, "agents_app/panels/list.html", {"page": paging.in_order(request, found)})


@form_page(Right.ADMINISTER)
def panel_form(request: Request, slug: str = "") -> HttpResponse:
    panel = _panel(slug) if slug else Panel()
    seated = [seat.agent.slug for seat in panel.members] if slug else []
    form = PanelForm.of(request, panel, members=seated)
    # Those who have a seat come first, so that saving keeps their order.
    others = Agent.objects.exclude(slug__in=seated).order_by("slug").values_list("slug", flat=True)
    offered = [*seated, *others]
    form.offer("members", [(each, each) for each in offered])
    if slug:
        del form.fields["slug"]

    def save(values: dict[str, Any]) -> HttpResponse:
        return redirect(services.save_panel(request.actor, panel, **values))

    return form.submit(save) or form.show(
        request, "agents_app/panels/form.html", slug=slug, too_few=len(offered) < 2
    )


@action(Right.ADMINISTER)
def delete(request: Request, slug: str) -> HttpResponse:
    services.delete_panel(request.actor, _panel(slug))
    return done(request, f"{slug} is deleted.", "panels")


@page(Right.READ)
def panel_page(request: Request, slug: str) -> HttpResponse:
    found = selectors.decisions_of(slug, request.GET.get("status", ""), request.GET.get("q", ""))
    context = {"page": paging.newest_first(request, found), "statuses": PanelDecision.Status.choices}
    return render(request, "agents_app/panels/panel.html", {"panel": _panel(slug), **context})


@page(Right.READ)
def trust_page(request: Request, slug: str) -> HttpResponse:
    panel = _panel(slug)
    trails = map(charts.trust_over_time, panel.members)
    return render(request, "agents_app/panels/trust.html", {"panel": panel, "trails": trails})


@page(Right.READ)
def experience_page(request: Request, slug: str) -> HttpResponse:
    panel = _panel(slug)
    found = paging.in_order(request, experiences.find(panel, request.GET.get("q", "")))
    context = {"panel": panel, "page": found, "shares": experiences.shares(panel)}
    return render(request, "agents_app/panels/experience.html", context)


@action(Right.CURATE)
def remove_experience(request: Request, slug: str, pk: int) -> HttpResponse:
    experiences.remove(request.actor, get_object_or_404(Experience, panel__slug=slug, pk=pk))
    return back(request, "The panel has forgotten it.")


@action(Right.ADMINISTER)
def set_evaluator(request: Request, slug: str) -> HttpResponse:
    agent = get_object_or_404(Agent, slug=slug)
    panel = services.set_evaluator(request.actor, agent, request.POST.get("panel", ""))
    return back(request, f"{panel or 'No panel'} now judges {agent}’s attempts.")


@form_page(Right.OPERATE)
def ask(request: Request, slug: str) -> HttpResponse:
    panel, form = get_object_or_404(Panel, slug=slug), QuestionForm.of(request)

    def save(values: dict[str, Any]) -> HttpResponse:
        values["options"] = [line for line in values["options"].split("\n") if line.strip()]
        return redirect(decisions.ask(request.actor, panel, **values))

    return form.submit(save) or form.show(request, "agents_app/panels/ask.html", panel=panel)


@page(Right.READ)
def decision_page(request: Request, pk: int) -> HttpResponse:
    decision = get_object_or_404(PanelDecision.objects.select_related("panel"), pk=pk)
    context = item_context(f"panel-{pk}") if decision.awaits_ruling else {"standing": standings.of(decision)}
    running = decision.status == PanelDecision.Status.RUNNING
    changes = decision.trust_changes.select_related("seat__agent")
    context |= {
        "decision": decision,
        "then_url": request.path,
        "chart": charts.votes_by_round(decision, context["standing"]),
        "changes": {change.seat.agent.slug: change for change in changes},
        "live": running or decision.ruling_due,
        "no_worker": running and "worker" not in processes.alive(),
    }
    return render(request, "agents_app/panels/decision.html", context)


@action(Right.OPERATE)
def cancel(request: Request, pk: int) -> HttpResponse:
    return redirect(decisions.cancel(request.actor, get_object_or_404(PanelDecision, pk=pk)))


@action(Right.CURATE)
def record_outcome(request: Request, pk: int) -> HttpResponse:
    decision = get_object_or_404(PanelDecision, pk=pk)
    if worked := request.POST.get("worked"):
        outcomes.record(request.actor, decision, success=float(worked == "yes"))
    else:
        outcomes.record(request.actor, decision, choice=request.POST.get("choice", ""))
    return back(request, "The outcome is recorded.")


@action(Right.TRY)
def ask_for_opinion(request: Request, pk: int) -> HttpResponse:
    pattern = get_object_or_404(Pattern, pk=pk)
    opinion = opinions.ask(request.actor, selectors.named(request.POST.get("panel", "")), pattern)
    return back(request, f"{opinion.panel} has been asked for its opinion.")


def _panel(slug: str) -> Panel:
    return get_object_or_404(selectors.find(), slug=slug)
