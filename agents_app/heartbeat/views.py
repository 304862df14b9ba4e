from typing import Any

from django.conf import settings
from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from agents_app.heartbeat import health, selectors, services, wording
from agents_app.heartbeat.forms import ChecklistForm
from agents_app.models import Agent, Channel, Checklist, Schedule
from agents_app.schedules import selectors as schedule_selectors
from agents_app.schedules.views import history
from thrice.core import paging, processes
from thrice.core.errors import Stale
from thrice.core.models import Process
from thrice.core.pages import Request, action, back, form_page, page, whole_number
from thrice.core.roles import Right
from thrice.core.search import matching

_VERSIONS_SHOWN = 10


@page(Right.READ)
def checklist_list(request: Request) -> HttpResponse:
    states = Prefetch("checklist__schedule", schedule_selectors.with_state(Schedule.objects.all()))
    agents = Agent.objects.select_related("checklist").prefetch_related(states).order_by("slug")
    found = matching(agents, request.GET.get("q", ""), "slug", "checklist__body")
    return render(request, "agents_app/heartbeat/checklists.html", {"page": paging.in_order(request, found)})


@page(Right.READ)
def checklist_page(request: Request, slug: str) -> HttpResponse:
    agent, checklist = get_object_or_404(Agent, slug=slug), selectors.checklist_of(slug)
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
    return render(request, "agents_app/heartbeat/checklist.html", context)


@form_page(Right.ADMINISTER)
def checklist_form(request: Request, slug: str) -> HttpResponse:
    agent = get_object_or_404(Agent, slug=slug)
    unsaved = Checklist(schedule=Schedule(cron=services.DEFAULT_CRON, time_zone=settings.TIME_ZONE))
    checklist = selectors.checklist_of(slug) or unsaved
    timing = checklist.schedule.timing
    form = ChecklistForm.of(
        request, checklist, base_version=checklist.version, cron=timing.cron, time_zone=timing.zone
    )

    def save(values: dict[str, Any]) -> HttpResponse:
        saved = services.save(request.actor, agent, **values)
        messages.success(request, f"The checklist is saved as version {saved.version}.")
        return redirect(saved)

    if response := form.submit(save):
        return response
    newer = selectors.checklist_of(slug) if isinstance(form.refusal, Stale) else None
    if newer:
        form.rebase("base_version", newer.version)
    return form.show(request, "agents_app/heartbeat/checklist_form.html", agent=agent, newer=newer)


@action(Right.ADMINISTER)
def restore(request: Request, slug: str, number: int) -> HttpResponse:
    checklist = services.restore(request.actor, get_object_or_404(Checklist, agent__slug=slug), number)
    messages.success(request, f"Version {checklist.version} has the text of version {number}.")
    return redirect(checklist)


@page(Right.READ)
def health_page(request: Request) -> HttpResponse:
    context = {
        "problems": health.problems(),
        "page": paging.newest_first(request, selectors.incidents(request.GET.get("q", "")), 20),
        "processes": Process.objects.order_by("-kind", "name"),
        "dead": set(processes.dead().values_list("name", flat=True)),
        "notifying": Channel.objects.filter(incidents=True).exists(),
    }
    return render(request, "agents_app/heartbeat/health.html", context)


@action(Right.OPERATE)
def forget_dead(request: Request) -> HttpResponse:
    count = health.forget_dead(request.actor)
    return back(request, f"Forgot {count} dead process{'es' * (count != 1)}.")
