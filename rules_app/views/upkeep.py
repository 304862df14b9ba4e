"""Pruning, and the rule set over time."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from rules_app import history, pruning
from runs_app import finding
from thrice.core import clock, paging
from thrice.core.errors import Invalid
from thrice.core.forms import Form, date_field
from thrice.core.pages import Request, action, back, page
from thrice.core.roles import Right
from thrice.core.search import matching


class LimitsForm(Form):
    undelivered_days = forms.IntegerField(label="Days without delivery", min_value=1, max_value=3650)
    unreviewed_days = forms.IntegerField(label="Days without review", min_value=1, max_value=3650)


class DaysForm(Form):
    day = date_field(label="As of")
    against = date_field(label="Compared with")
    seen = forms.IntegerField(required=False)


@page(Right.READ)
def prune(request: Request) -> HttpResponse:
    found = matching(pruning.candidates(), request.GET.get("q", ""), "text", "category")
    if agent := request.GET.get("agent"):
        found = found.filter(agent__in=["", agent])
    shown = paging.in_order(request, found.order_by("-contradictions", "reviewed_at", "pk"), 100)
    candidates = pruning.explain(shown.items)
    context = {
        "page": shown,
        "candidates": candidates,
        "tokens": sum(candidate.tokens for candidate in candidates),
        "agents": finding.agent_slugs(),
        "form": LimitsForm.of(request, pruning.limits()),
    }
    return render(request, "rules/prune.html", context)


@action(Right.CURATE)
def set_limits(request: Request) -> HttpResponse:
    pruning.set_limits(request.actor, pruning.Limits(**_valid(LimitsForm.of(request))))
    return back(request, "Saved.")


@page(Right.READ)
def rule_set(request: Request) -> HttpResponse:
    asked, today = _valid(DaysForm(request.GET)), clock.today()
    day, against = asked["day"] or today - timedelta(days=7), asked["against"] or today
    earlier, later = sorted([day, against])
    context = {
        "form": DaysForm(initial={"day": day, "against": against}),
        "day": day,
        "earlier": earlier,
        "later": later,
        "page": paging.in_order(request, history.active_on(day)),
        "differences": history.compare(earlier, later),
        "can_roll_back": against >= today > day,
        "seen": history.latest_change(),
    }
    return render(request, "rules/rule_set.html", context)


@action(Right.CURATE)
def roll_back(request: Request) -> HttpResponse:
    asked = _valid(DaysForm.of(request))
    if asked["day"] is None:
        raise Invalid("Choose the day to go back to.")
    decision = history.roll_back(request.actor, asked["day"], seen=asked["seen"])
    messages.success(request, decision.summary, extra_tags=f"undo:{decision.pk}")
    return redirect("rules")


def _valid(form: Form) -> dict[str, Any]:
    if not form.is_valid():
        raise Invalid(" ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()))
    return form.cleaned_data
