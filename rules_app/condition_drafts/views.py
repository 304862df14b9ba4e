from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from rules_app import signals
from rules_app.condition_drafts import selectors, services
from rules_app.models import ConditionDraft, Rule
from rules_app.review_model import assistant
from rules_app.review_model.jobs import Job
from rules_app.review_model.selectors import review_models
from rules_app.shapes.selectors import shapes
from runs_app.failures.models import EVER
from runs_app.models import Sign, SignCount
from thrice.core import workspace
from thrice.core.pages import Request, action, came_from, page
from thrice.core.roles import Right
from thrice.llm import spending


@action(Right.CURATE)
def ask(request: Request, pk: int) -> HttpResponse:
    services.ask_for_rule(request.actor, get_object_or_404(Rule, pk=pk), request.POST.get("agent", ""))
    return redirect(came_from(request))


@page(Right.READ)
def progress(request: Request, pk: int) -> HttpResponse:
    context = offer(get_object_or_404(Rule, pk=pk), in_form="in_form" in request.GET)
    return render(request, "rules_app/condition_drafts/offer.html", context)


def offer(rule: Rule, *, in_form: bool) -> dict[str, Any]:
    """What a rule's page or its check's form says of a draft, and for which agents one can be asked for."""
    draft = selectors.current(rule)
    context = {"rule": rule, "in_form": in_form, "most_tries": selectors.MOST_TRIES}
    context["draft"] = draft if draft and draft.attempted else None
    if rule.check_spec:
        return context
    models = review_models()
    if draft and draft.status == ConditionDraft.Status.WAITING:
        return context | {"held_up": held_up(draft.agent)}
    if not models or (draft and draft.offer):
        return context
    calling = SignCount.objects.filter(kind=Sign.Kind.CALLED, day=EVER).values_list("agent", flat=True)
    own = selectors.agent_of(rule)
    agents = [own] if own else calling.order_by("agent").distinct()
    readable = [agent for agent in agents if not selectors.unreadable(agent, models)]
    return context | {"agents": [] if own and readable and not shapes(own) else readable}


def held_up(agent: str) -> str:
    """Why the agent's waiting drafts do not move, if that is known."""
    if signals.agent_pause_needed.ask(Job, agent=agent):
        return f"It waits while {agent} is paused."
    if spending.today().reached:
        return "It waits, because the daily spending cap is reached."
    failure = workspace.get(assistant.PROBLEM)
    return selectors.unreadable(agent, review_models()) or (
        f"The last call failed. {failure}" if failure else ""
    )
