from typing import Any

from django.contrib import messages
from django.db.models import Count
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize

from agents_app.agents import pauses, services
from agents_app.agents.context import context_for
from agents_app.agents.forms import AgentForm
from agents_app.memory import selectors as memory_selectors
from agents_app.models import Agent
from agents_app.playbooks import selectors as playbook_selectors
from rules_app.causes import selectors as cause_selectors
from rules_app.delivery import selectors as delivery_selectors
from rules_app.models import ReviewChoice, Rule
from rules_app.patterns import selectors as patterns
from rules_app.rules import selectors as rule_selectors
from runs_app.runs import selectors as run_selectors
from runs_app.runs import statistics
from runs_app.runs.views import for_listing
from thrice.core import paging
from thrice.core.charts import Point, line_chart
from thrice.core.fields import parse_tags
from thrice.core.pages import Request, action, back, done, form_page, page
from thrice.core.roles import Right
from thrice.llm.models import Provider


@page(Right.READ)
def agent_list(request: Request) -> HttpResponse:
    own = {agent.slug: agent for agent in Agent.objects.select_related("provider")}
    activity = statistics.activity_by_agent()
    rule_counts = dict(
        Rule.objects.filter(status=Rule.Status.ACTIVE).values_list("agent").annotate(Count("pk"))
    )
    wanted = request.GET.get("q", "").strip().lower()
    found = paging.in_order(request, sorted(slug for slug in own.keys() | activity.keys() if wanted in slug))
    cuts = delivery_selectors.cuts_by_agent(found.items)
    rows = [
        {
            "slug": slug,
            "agent": own.get(slug),
            "activity": activity.get(slug, statistics.Activity()),
            "rules": rule_counts.get(slug, 0) + rule_counts.get("", 0),
            "cut": cuts.get(slug, 0),
        }
        for slug in found.items
    ]
    return render(
        request,
        "agents_app/agents/list.html",
        {"page": found, "rows": rows, "can_pause": bool(own) and not pauses.all_paused_by()},
    )


@page(Right.READ)
def agent_page(request: Request, slug: str) -> HttpResponse:
    agent = Agent.objects.select_related("provider").filter(slug=slug).first()
    totals = statistics.totals(slug)
    # A rule or an admin's choice may name an outside agent before its first run.
    named = (model.objects.filter(agent=slug).exists() for model in (Rule, ReviewChoice))
    if agent is None and not totals["runs"] and not any(named):
        raise Http404
    curve = statistics.learning_curve(slug)
    points = [
        Point(str(number), rate.percent, f"{rate.succeeded} of {rate.judged}")
        for number, rate in enumerate(curve, 1)
    ]
    latest = for_listing(run_selectors.runs(slug)).order_by("-created_at")[:6]
    context = {
        "slug": slug,
        "agent": agent,
        "totals": totals,
        "breakdown": cause_selectors.breakdown(slug),
        "curve": curve,
        "chart": line_chart("Runs solved by each attempt", points, top=100, unit="%"),
        "rules": rule_selectors.find(slug, Rule.Status.ACTIVE).count(),
        "patterns": patterns.find(slug, "open").count(),
        "cut": delivery_selectors.cut_by_budget(slug),
        "playbooks": playbook_selectors.of_agent(slug).defer("body"),
        "runs": latest,
        "scripted": agent.provider.scripted if agent else any(run.scripted for run in latest),
        "context": context_for(slug, request.GET.get("task", ""), parse_tags(request.GET.get("tags"))),
    }
    return render(request, "agents_app/agents/agent.html", context)


@form_page(Right.ADMINISTER)
def agent_form(request: Request, slug: str | None = None) -> HttpResponse:
    if not slug and not Provider.objects.exists():
        messages.info(request, "An agent needs a model. Connect one first.")
        return redirect("provider-new")
    new = Agent(slug=request.GET.get("slug", ""), self_evaluation=Agent.SelfEvaluation.FALLBACK)
    agent = get_object_or_404(Agent, slug=slug) if slug else new
    form = AgentForm.about(request, agent)

    def save(values: dict[str, Any]) -> HttpResponse:
        shared, searched = agent.shares, agent.memory_tools
        services.save_agent(request.actor, agent, **values)
        said = f"{agent} is saved."
        if slug and (agent.shares > shared or agent.memory_tools > searched):
            runs = memory_selectors.shared_runs(agent)
            said += (
                f" It shares between tasks: other tasks can now recall {runs:,} earlier run{pluralize(runs)}."
            )
        return done(request, said, agent)

    return form.submit(save) or form.show(request, "agents_app/agents/form.html", slug=slug)


@action(Right.ADMINISTER)
def replace_scripted(request: Request, pk: int) -> HttpResponse:
    provider = get_object_or_404(Provider, pk=pk)
    moved = services.replace_scripted(request.actor, provider)
    return back(request, f"Now on {provider}: {', '.join(map(str, moved)) or 'no further agents'}.")


@action(Right.OPERATE)
def pause(request: Request, slug: str | None = None) -> HttpResponse:
    paused = request.POST.get("paused") != "no"
    if slug:
        pauses.pause_agent(request.actor, get_object_or_404(Agent, slug=slug), paused)
    else:
        pauses.pause_all(request.actor, paused)
    return back(request, "Paused. Runs stop before their next call." if paused else "Unpaused.")
