from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from agents_app.models import Agent
from agents_app.panels import decisions, definitions, experiences
from agents_app.panels.models import Experience, Panel, PanelDecision, Protocol
from agents_app.panels.views import charts
from thrice.core import paging
from thrice.core.pages import Request, action, back, form_page, page
from thrice.core.roles import Right
from thrice.core.settings_form import SettingsForm


class PanelForm(SettingsForm):
    slug = forms.CharField(label="Name", help_text="Lower-case letters, digits and hyphens, as in refunds.")
    members = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple,
        help_text="Each votes with its own model, rules and playbooks. Mixed models guard best.",
    )
    protocol = forms.ChoiceField(
        choices=Protocol.choices,
        widget=forms.RadioSelect,
        help_text="Weighted learns whom to trust. Quorum is for critical decisions: "
        "four members withstand one that is faulty, and seven withstand two.",
    )
    max_rounds = forms.IntegerField(label="Rounds at most", help_text="Of the weighted protocol, up to 10.")
    timeout_seconds = forms.IntegerField(
        label="Seconds for a turn", help_text="A member that works for longer has not voted."
    )
    metric = forms.CharField(
        required=False, help_text="When a run that followed a decision is given this outcome, trust moves."
    )
    metric_target = forms.FloatField(label="Value that counts as success")
    sections = {
        "": ["slug", "members", "protocol"],
        "Limits": ["max_rounds", "timeout_seconds"],
        "Learning from a metric": ["metric", "metric_target"],
    }


@page(Right.READ)
def panel_list(request: Request) -> HttpResponse:
    found = definitions.find(request.GET.get("q", ""))
    return render(request, "panels/list.html", {"page": paging.in_order(request, found)})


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
        return redirect(definitions.save_panel(request.actor, panel, **values))

    return form.submit(save) or form.show(request, "panels/form.html", slug=slug, too_few=len(offered) < 2)


@action(Right.ADMINISTER)
def delete(request: Request, slug: str) -> HttpResponse:
    definitions.delete_panel(request.actor, _panel(slug))
    messages.success(request, f"{slug} is deleted.")
    return redirect("panels")


@page(Right.READ)
def panel_page(request: Request, slug: str) -> HttpResponse:
    found = decisions.find(slug, request.GET.get("status", ""), request.GET.get("q", ""))
    context = {"page": paging.newest_first(request, found), "statuses": PanelDecision.Status.choices}
    return render(request, "panels/panel.html", {"panel": _panel(slug), **context})


@page(Right.READ)
def trust_page(request: Request, slug: str) -> HttpResponse:
    panel = _panel(slug)
    return render(request, "panels/trust.html", {"panel": panel, "trails": map(charts.trail, panel.members)})


@page(Right.READ)
def experience_page(request: Request, slug: str) -> HttpResponse:
    panel = _panel(slug)
    found = experiences.find(panel, request.GET.get("q", ""))
    return render(
        request, "panels/experience.html", {"panel": panel, "page": paging.in_order(request, found)}
    )


@action(Right.CURATE)
def remove_experience(request: Request, slug: str, pk: int) -> HttpResponse:
    experiences.remove(request.actor, get_object_or_404(Experience, panel__slug=slug, pk=pk))
    return back(request, "The panel has forgotten it.")


@action(Right.ADMINISTER)
def set_evaluator(request: Request, slug: str) -> HttpResponse:
    agent = get_object_or_404(Agent, slug=slug)
    panel = definitions.set_evaluator(request.actor, agent, request.POST.get("panel", ""))
    return back(request, f"{panel or 'No panel'} now judges {agent}’s attempts.")


def _panel(slug: str) -> Panel:
    return get_object_or_404(definitions.find(), slug=slug)
