from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from agents_app.agents import selectors as agent_selectors
from agents_app.trials import methods, plans, services, variants
from agents_app.trials.forms import TrialForm
from agents_app.trials.replay import pages as replay_pages
from agents_app.trials.replay import plans as replays
from rules_app.models import Comparison, Trial
from rules_app.trials import results
from rules_app.trials import services as suites
from rules_app.trials.task_selection import AT_LEAST
from thrice.core import paging
from thrice.core.agent_names import known_agents
from thrice.core.errors import Forbidden, Refusal
from thrice.core.pages import Request, action, done, form_page, once, page, whole_number
from thrice.core.roles import Right
from thrice.core.search import matching
from thrice.core.sheets import is_fence
from thrice.llm.models import Provider

_PICKED = {
    "a": "You picked A.",
    "b": "You picked B.",
    "same": "You picked neither.",
    "none": "The pick is withdrawn.",
}


@form_page(Right.TRY, keyed=False)
def trial_form(request: Request) -> HttpResponseBase:
    """Shows the estimate for what is chosen. Only the button named `start` saves anything."""
    about: dict[str, Any] = {
        name: whole_number(request, name) for name in ("rule", "pattern") if name in request.GET
    }
    form = TrialForm(request.POST if request.method == "POST" else request.GET)
    form.offer_choices(any_agent=bool(about))
    about |= {"playbook": request.GET["playbook"]} if "playbook" in request.GET else {}
    context: dict[str, Any] = {"at_least": AT_LEAST, "trying_model": "model" in request.GET}
    try:
        if form.is_valid():
            plan = _plan(request, form.cleaned_data, about, context)
            problem = services.why_not(request.actor, plan)
            context |= {"problem": problem} if problem else {"plan": plan}
            if "start" in request.POST and not problem:
                return once(request, lambda: redirect(services.start(request.actor, plan)))
    except Forbidden:
        raise
    except Refusal as refusal:
        context["problem"] = refusal.message
    brief = "brief" in request.GET and request.htmx
    template = "agents_app/trials/offer.html" if brief else "agents_app/trials/form.html"
    return render(request, template, {"form": form, **context})


def _plan(
    request: Request, values: dict[str, Any], about: dict[str, Any], context: dict[str, Any]
) -> plans.Plan | replays.Replay:
    """Fills in `context` as it goes, so that the form shows what was chosen even if that is refused."""
    if context["trying_model"]:
        about["provider"] = values["provider"] or _another_model(values["agent"])
    agent, variant = variants.resolve(request.actor, values["agent"], body=values["body"], **about)
    texts = [line for line in values["tasks"].splitlines() if line.strip() and not is_fence(line)] or None
    # The method is None until somebody has chosen it.
    replay = {"replay": True, "tasks": False}.get(request.GET.get("method", "")) if agent.pk else True
    by_default = replay is None and not (texts or values["suite"]) and methods.suits_replay(agent, variant)
    context |= {"agent": agent, "variant": variant, "provider": about.get("provider")}
    if not (variant.rule and (replay or by_default)):
        return methods.plan(request.actor, agent, variant, tasks=texts, suite=values["suite"], replay=False)
    models = [each.name for each in replays.open_to(request.actor, agent.slug)]
    # The field may still hold the model of the agent that was chosen before.
    model = values["provider"] if values["provider"] in models or "start" in request.POST else ""
    context |= {"replaying": True, "models": models, "provider": model, "usual": replays.USUAL}
    how = {"replay": replay, "provider": model, "conversations": values["conversations"]}
    plan = methods.plan(request.actor, agent, variant, **how)
    context["replaying"] = isinstance(plan, replays.Replay)
    context["provider"] = plan.provider.name if isinstance(plan, replays.Replay) else ""
    return plan


@page(Right.READ)
def trial_list(request: Request) -> HttpResponse:
    found = matching(
        Trial.objects.defer("change").prefetch_related("comparisons"), request.GET.get("q", ""), "title"
    )
    if agent := request.GET.get("agent"):
        found = found.filter(agent=agent)
    return render(
        request,
        "agents_app/trials/list.html",
        {"page": paging.newest_first(request, found), "agents": known_agents()},
    )


@page(Right.READ)
def trial_page(request: Request, pk: int) -> HttpResponse:
    trial = get_object_or_404(Trial, pk=pk)
    context: dict[str, Any] = {"trial": trial, "progress": services.progress(trial)}
    if trial.ended_at and trial.replays:
        context |= replay_pages.context_of(request, trial)
    elif trial.ended_at:
        found = results.results_of(trial)
        chosen = whole_number(request, "comparison")
        shown = next((result for result in found if result.comparison.pk == chosen), found[0])
        order = ["broken", "fixed", "unscored", "unchanged"]
        pairs = paging.in_order(request, sorted(shown.pairs, key=lambda pair: order.index(pair.outcome)))
        context |= {"results": found, "result": shown, "page": pairs, "calls": results.calls_in(pairs.items)}
    return render(request, "agents_app/trials/trial.html", context)


@action(Right.TRY)
def cancel(request: Request, pk: int) -> HttpResponse:
    return redirect(services.cancel(request.actor, get_object_or_404(Trial, pk=pk)))


@form_page(Right.CURATE)
def pick(request: Request, pk: int) -> HttpResponse:
    """The next pair that has no pick, or the one that `task` names. It never says which side is which."""
    comparison, task = get_object_or_404(Comparison, pk=pk), whole_number(request, "task")
    results_page = f"{comparison.trial.get_absolute_url()}?comparison={pk}"
    if request.method == "POST":
        better = request.POST.get("better", "")
        suites.pick(request.actor, comparison, task, None if better == "none" else better)
        then = results_page if "alone" in request.GET else f"{request.path}?last={task}"
        return done(request, _PICKED[better], then)
    result = results.result_of(comparison)
    pairs = [pair for pair in result.scored if pair.task.pk == task] or result.to_pick[:1]
    if not (pairs and comparison.trial.ended_at):
        return redirect(results_page)
    context = {
        "comparison": comparison,
        "trial": comparison.trial,
        "pair": pairs[0],
        "left": len(result.to_pick),
        "last": whole_number(request, "last"),
        "calls": results.calls_in(pairs),
    }
    return render(request, "agents_app/trials/pick.html", context)


def _another_model(slug: str) -> str:
    current = agent_selectors.named(slug).provider
    return (Provider.objects.exclude(pk=current.pk).order_by("-pk").first() or current).name
