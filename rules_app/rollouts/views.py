from contextlib import suppress
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from rules_app.models import Rule
from rules_app.rollouts import observed, periods, selectors, services
from rules_app.rollouts.forms import RolloutForm
from rules_app.rollouts.sides import ALL
from rules_app.rules import notices
from thrice.core.editors import base_version
from thrice.core.errors import Conflict
from thrice.core.pages import Request, action, done, form_page, page
from thrice.core.roles import Right

# An even split gives an answer soonest.
_FIRST_SHARE = 50


@form_page(Right.CURATE)
def rollout_form(request: Request, pk: int) -> HttpResponse:
    rule = get_object_or_404(Rule, pk=pk)
    initial = {"share": rule.share if rule.share < ALL else _FIRST_SHARE, "version": rule.version}
    form = RolloutForm(request.POST or None, initial=initial)

    def save(values: dict[str, Any]) -> HttpResponse:
        saved = services.roll_out(request.actor, rule, values["share"], values["version"])
        return done(request, f"Rule {pk} is active. {notices.effect(saved)}", saved)

    return form.submit(save) or form.show(
        request, "rules_app/rollouts/form.html", rule=rule, unsplit=selectors.agents_without_receipts(rule)
    )


@action(Right.CURATE)
def give_to_all(request: Request, pk: int) -> HttpResponse:
    rule = services.roll_out(request.actor, get_object_or_404(Rule, pk=pk), ALL, base_version(request))
    return done(request, f"Rule {pk} is now for all tasks. {notices.effect(rule)}", rule)


@page(Right.READ)
def card(request: Request, pk: int) -> HttpResponse:
    """For a large rollout, the rule's page fetches this apart."""
    rule, rollout = get_object_or_404(Rule, pk=pk), periods.latest(pk)
    context = {"rule": rule, "comparison": rollout and selectors.compare(rollout)}
    return render(request, "rules_app/rollouts/card.html", context)


@page(Right.READ)
def before_and_after(request: Request, pk: int) -> HttpResponse:
    """A part of the rule's page, which is fetched apart since it reads several hundred runs."""
    context: dict[str, Any] = {"most": observed.MOST_READ}
    with suppress(Conflict):
        context["observed"] = observed.before_and_after(get_object_or_404(Rule, pk=pk))
    return render(request, "rules_app/rollouts/observed.html", context)
