from functools import partial
from typing import Any

from django.conf import settings
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from agents_app.heartbeat import bad_rows, health, selectors, services, wording
from agents_app.heartbeat.forms import ChecklistForm
from agents_app.models import Agent, Channel, Checklist, Schedule
from agents_app.schedules import selectors as schedule_selectors
from agents_app.schedules.views import history
from agents_app.versions import views as version_views
from thrice.core import paging, processes
from thrice.core.models import Process
from thrice.core.pages import Request, action, back, form_page, page
from thrice.core.roles import Right
from thrice.core.search import matching

_VERSIONS_SHOWN = 10
_SET_ASIDE_SHOWN = 20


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
        context |= version_views.shown_version(request, checklist) | history(request, checklist.schedule)
        # The page's pager belongs to the heartbeats, so the list has the versions around the one shown.
        around = checklist.versions.filter(number__lt=context["shown"].number + _VERSIONS_SHOWN // 2)
        context["versions"] = around.defer("body").order_by("-number")[:_VERSIONS_SHOWN]
        context["empty"] = not wording.items(context["shown"].body)
        context["waiting"] = wording.items("\n".join(selectors.waiting_lines(checklist)))
    return render(request, "agents_app/heartbeat/checklist.html", context)


@form_page(Right.ADMINISTER)
def checklist_form(request: Request, slug: str) -> HttpResponse:
    agent = get_object_or_404(Agent, slug=slug)
    unsaved = Checklist(schedule=Schedule(cron=services.DEFAULT_CRON, time_zone=settings.TIME_ZONE))
    form = ChecklistForm.editing(request, selectors.checklist_of(slug) or unsaved)
    saved = form.save(request, partial(services.save, request.actor, agent))
    return saved or form.show(request, "agents_app/heartbeat/checklist_form.html", agent=agent)


@action(Right.ADMINISTER)
def restore(request: Request, slug: str, number: int) -> HttpResponse:
    checklist = get_object_or_404(Checklist, agent__slug=slug)
    return version_views.restore_with(services.restore, request, checklist, number)


@page(Right.READ)
def health_page(request: Request) -> HttpResponse:
    problems, set_aside = health.problems(), bad_rows.current()
    context = {
        # The rows that are set aside have a list of their own.
        "problems": [problem for problem in problems if problem.key != "set-aside"],
        "set_aside": bad_rows.named(list(set_aside.order_by("-pk")[:_SET_ASIDE_SHOWN])),
        "set_aside_count": set_aside.count(),
        "backlogs": [backlog for backlog in health.all_backlogs(problems) if backlog["waiting"]],
        "page": paging.newest_first(request, selectors.incidents(request.GET.get("q", "")), 20),
        "processes": Process.objects.order_by("-kind", "name"),
        "dead": set(processes.dead().values_list("name", flat=True)),
        "notifying": Channel.objects.filter(incidents=True).exists(),
    }
    return render(request, "agents_app/heartbeat/health.html", context)


@action(Right.OPERATE)
def forget_dead(request: Request) -> HttpResponse:
    count = services.forget_dead(request.actor)
    return back(request, f"Forgot {count} dead process{'es' * (count != 1)}.")


@action(Right.OPERATE)
def retry_set_aside(request: Request, pk: int | None = None) -> HttpResponse:
    entries = bad_rows.current()
    count = bad_rows.retry(request.actor, entries if pk is None else entries.filter(pk=pk))
    if not count:
        return back(request, "That is no longer set aside.")
    which = "It is" if count == 1 else f"All {count:,} are"
    return back(request, f"{which} being tried again. What succeeds leaves the list.")
