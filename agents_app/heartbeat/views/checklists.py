from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from agents_app.heartbeat import checklists, wording
from agents_app.heartbeat.models import Checklist
from agents_app.models import Agent
from agents_app.schedules import schedules
from agents_app.schedules.models import Schedule
from agents_app.schedules.views import TimingForm, history
from thrice.core import paging
from thrice.core.errors import Stale
from thrice.core.forms import LongText
from thrice.core.pages import Request, action, form_page, page, whole_number
from thrice.core.roles import Right
from thrice.core.search import matching

_VERSIONS_SHOWN = 10


class ChecklistForm(TimingForm):
    body = LongText(
        label="Checklist",
        rows=10,
        required=False,
        strip=False,
        placeholder="- Is a ticket older than a day still unanswered?\n- Did yesterday’s post go out?",
        help_text="Markdown. The agent checks it with its own tools. While it is empty, no model is called.",
    )
    agent_edits = forms.ChoiceField(
        label="The agent may add and remove items", choices=Checklist.AgentEdits.choices
    )
    base_version = forms.IntegerField(widget=forms.HiddenInput, min_value=0)


@page(Right.READ)
def checklist_list(request: Request) -> HttpResponse:
    states = Prefetch("checklist__schedule", schedules.with_state(Schedule.objects.all()))
    agents = Agent.objects.select_related("checklist").prefetch_related(states).order_by("slug")
    found = matching(agents, request.GET.get("q", ""), "slug", "checklist__body")
    return render(request, "heartbeat/checklists.html", {"page": paging.in_order(request, found)})


@page(Right.READ)
def checklist_page(request: Request, slug: str) -> HttpResponse:
    agent, checklist = get_object_or_404(Agent, slug=slug), checklists.of(slug)
    context: dict[str, Any] = {"agent": agent, "checklist": checklist}
    if checklist:
        shown = get_object_or_404(
            checklist.versions, number=whole_number(request, "version") or checklist.version
        )
        around = checklist.versions.filter(number__lt=shown.number + _VERSIONS_SHOWN // 2)
        context |= history(request, checklist.schedule) | {
            "shown": shown,
            "empty": not wording.items(shown.body),
            "previous": checklist.versions.filter(number=shown.number - 1).first()
            if "version" in request.GET
            else None,
            "versions": around.defer("body").order_by("-number")[:_VERSIONS_SHOWN],
        }
    return render(request, "heartbeat/checklist.html", context)


@form_page(Right.ADMINISTER)
def checklist_form(request: Request, slug: str) -> HttpResponse:
    agent = get_object_or_404(Agent, slug=slug)
    unsaved = Checklist(schedule=Schedule(cron=checklists.DEFAULT_CRON, time_zone=settings.TIME_ZONE))
    checklist = checklists.of(slug) or unsaved
    timing = checklist.schedule.timing
    form = ChecklistForm.of(
        request, checklist, base_version=checklist.version, cron=timing.cron, time_zone=timing.zone
    )

    def save(values: dict[str, Any]) -> HttpResponse:
        saved = checklists.save(request.actor, agent, **values)
        messages.success(request, f"The checklist is saved as version {saved.version}.")
        return redirect(saved)

    if response := form.submit(save):
        return response
    newer = checklists.of(slug) if isinstance(form.refusal, Stale) else None
    if newer:
        form.rebase("base_version", newer.version)
    return form.show(request, "heartbeat/checklist_form.html", agent=agent, newer=newer)


@action(Right.ADMINISTER)
def restore(request: Request, slug: str, number: int) -> HttpResponse:
    checklist = checklists.restore(request.actor, get_object_or_404(Checklist, agent__slug=slug), number)
    messages.success(request, f"Version {checklist.version} has the text of version {number}.")
    return redirect(checklist)
