from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from agents_app.models import Agent, Firing, Pipeline, Schedule
from agents_app.schedules import selectors, services
from agents_app.schedules.forms import ScheduleForm, explained
from thrice.core import paging
from thrice.core.pages import Request, action, back, done, form_page, page
from thrice.core.roles import Right


def history(request: HttpRequest, schedule: Schedule) -> dict[str, Any]:
    """For `agents_app/schedules/history.html`."""
    found = selectors.history(schedule, request.GET.get("q", ""), request.GET.get("status", ""))
    schedules = selectors.with_state(Schedule.objects.select_related("agent", "pipeline"))
    return {
        "schedule": schedules.get(pk=schedule.pk),
        "page": paging.newest_first(request, found, 20),
        "statuses": Firing.State.choices,
    }


@page(Right.READ)
def schedule_list(request: Request) -> HttpResponse:
    found = selectors.find(request.GET.get("q", ""), request.GET.get("agent", ""))
    shown = paging.in_order(request, selectors.with_state(found).order_by("slug"))
    listed = Schedule.objects.filter(pk__in=[one.pk for one in shown.items])
    latest = {firing.schedule_id: firing for firing in selectors.latest_firings(listed)}
    agents = Agent.objects.order_by("slug").values_list("slug", flat=True)
    return render(
        request, "agents_app/schedules/list.html", {"page": shown, "latest": latest, "agents": agents}
    )


@page(Right.READ)
def schedule_page(request: Request, slug: str) -> HttpResponse:
    schedule = get_object_or_404(selectors.find(), slug=slug)
    return render(request, "agents_app/schedules/schedule.html", history(request, schedule))


@form_page(Right.ADMINISTER)
def schedule_form(request: Request, slug: str | None = None) -> HttpResponse:
    new = Schedule(cron="0 9 * * MON-FRI", time_zone=settings.TIME_ZONE)
    schedule = get_object_or_404(selectors.find(), slug=slug) if slug else new
    asked = {"agent": schedule.agent, "pipeline": schedule.pipeline} if slug else request.GET
    chosen = next((f"{kind}:{asked[kind]}" for kind in ("agent", "pipeline") if asked.get(kind)), "")
    form = ScheduleForm.of(request, schedule, target=chosen)
    targets = [
        (f"{kind}:{name}", f"{name} ({kind})")
        for kind, rows in (("agent", Agent.objects), ("pipeline", Pipeline.objects))
        for name in rows.order_by("slug").values_list("slug", flat=True)
    ]
    form.offer("target", targets)
    if slug:
        del form.fields["slug"]

    def save(values: dict[str, Any]) -> HttpResponse:
        kind, _, name = values.pop("target").partition(":")
        saved = services.save_schedule(request.actor, schedule, **values, **{kind: name})
        return done(request, f"{saved} is saved.", saved)

    return form.submit(save) or form.show(
        request, "agents_app/schedules/form.html", slug=slug, targets=targets
    )


@page(Right.READ)
def preview(request: Request) -> HttpResponse:
    times = explained(request.GET.get("cron", ""), request.GET.get("time_zone", ""))
    return render(request, "agents_app/schedules/times.html", {"times": times})


@action(Right.OPERATE)
def pause(request: Request, slug: str) -> HttpResponse:
    schedule = services.pause(request.actor, get_object_or_404(Schedule, slug=slug), True)
    return back(request, f"{schedule} is paused. A run under way carries on.")


@action(Right.OPERATE)
def resume(request: Request, slug: str) -> HttpResponse:
    schedule = services.pause(request.actor, get_object_or_404(Schedule, slug=slug), False)
    return back(request, f"{schedule} fires again from its next slot.")


@action(Right.OPERATE)
def run_now(request: Request, slug: str) -> HttpResponse:
    fired = services.run_now(request.actor, get_object_or_404(Schedule, slug=slug))
    return back(request, f"{fired.work} has been started.")


@action(Right.ADMINISTER)
def delete(request: Request, slug: str) -> HttpResponse:
    services.delete_schedule(request.actor, get_object_or_404(selectors.find(), slug=slug))
    return done(request, f"{slug} is deleted. Its runs are kept.", "schedules")
