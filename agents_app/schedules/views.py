from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from agents_app.models import Agent
from agents_app.pipelines.models import Pipeline
from agents_app.schedules import schedules, timing
from agents_app.schedules.models import Firing, Schedule
from thrice.core import clock, paging
from thrice.core.errors import Invalid
from thrice.core.forms import Form, LongText, TagsField
from thrice.core.pages import Request, action, back, form_page, page
from thrice.core.roles import Right
from thrice.core.settings_form import SettingsForm


class TimingForm(Form):
    cron = forms.CharField(
        label="When",
        help_text="Minute, hour, day of the month, month, day of the week.",
        widget=forms.TextInput({"class": "code", "dir": "ltr", "spellcheck": "false", "autocomplete": "off"}),
    )
    time_zone = forms.CharField(widget=forms.TextInput({"list": "zones", "autocomplete": "off"}))

    zones = staticmethod(timing.zones)

    def times(self) -> dict[str, Any]:
        return explained(self["cron"].value() or "", self["time_zone"].value() or "")


class ScheduleForm(TimingForm, SettingsForm):
    slug = forms.CharField(label="Name", widget=forms.TextInput({"placeholder": "morning-briefing"}))
    target = forms.ChoiceField(label="Starts")
    task = LongText(
        required=False,
        help_text="{date} and {time} become the slot’s. If it is left empty, a pipeline does its own task.",
    )
    tags = TagsField(help_text="They select the rules and playbooks that its runs read.")
    if_missed = forms.ChoiceField(label="If slots were missed", choices=Schedule.IfMissed.choices)
    if_overlapping = forms.ChoiceField(
        label="If the last run is still going", choices=Schedule.IfOverlapping.choices
    )


def explained(cron: str, zone: str) -> dict[str, Any]:
    now = clock.now()
    try:
        given = timing.checked(cron, zone or settings.TIME_ZONE, now)
    except Invalid as problem:
        return {"problem": problem.message}
    return {"timing": given, "upcoming": [given.local(slot) for slot in given.upcoming(now, 5)]}


def history(request: HttpRequest, schedule: Schedule) -> dict[str, Any]:
    """For `schedules/history.html`."""
    found = schedules.history(schedule, request.GET.get("q", ""), request.GET.get("status", ""))
    return {
        "schedule": schedules.with_state(Schedule.objects.select_related("agent", "pipeline")).get(
            pk=schedule.pk
        ),
        "page": paging.newest_first(request, found, 20),
        "statuses": Firing.State.choices,
    }


@page(Right.READ)
def schedule_list(request: Request) -> HttpResponse:
    found = schedules.find(request.GET.get("q", ""), request.GET.get("agent", ""))
    shown = paging.in_order(request, schedules.with_state(found).order_by("slug"))
    latest = schedules.latest_firings(Schedule.objects.filter(pk__in=[one.pk for one in shown.items]))
    agents = Agent.objects.order_by("slug").values_list("slug", flat=True)
    return render(request, "schedules/list.html", {"page": shown, "latest": latest, "agents": agents})


@page(Right.READ)
def schedule_page(request: Request, slug: str) -> HttpResponse:
    schedule = get_object_or_404(schedules.find(), slug=slug)
    return render(request, "schedules/schedule.html", history(request, schedule))


@form_page(Right.ADMINISTER)
def schedule_form(request: Request, slug: str | None = None) -> HttpResponse:
    new = Schedule(cron="0 9 * * MON-FRI", time_zone=settings.TIME_ZONE)
    schedule = get_object_or_404(schedules.find(), slug=slug) if slug else new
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
        kind, _, name = values["target"].partition(":")
        given = {field: value for field, value in values.items() if field != "target"}
        saved = schedules.save_schedule(request.actor, schedule, **given, **{kind: name})
        messages.success(request, f"{saved} is saved.")
        return redirect(saved)

    return form.submit(save) or form.show(request, "schedules/form.html", slug=slug, targets=targets)


@page(Right.READ)
def preview(request: Request) -> HttpResponse:
    times = explained(request.GET.get("cron", ""), request.GET.get("time_zone", ""))
    return render(request, "schedules/times.html", {"times": times})


@action(Right.OPERATE)
def pause(request: Request, slug: str) -> HttpResponse:
    schedule = schedules.pause(request.actor, get_object_or_404(Schedule, slug=slug), True)
    return back(request, f"{schedule} is paused. A run under way carries on.")


@action(Right.OPERATE)
def resume(request: Request, slug: str) -> HttpResponse:
    schedule = schedules.pause(request.actor, get_object_or_404(Schedule, slug=slug), False)
    return back(request, f"{schedule} fires again from its next slot.")


@action(Right.OPERATE)
def run_now(request: Request, slug: str) -> HttpResponse:
    fired = schedules.run_now(request.actor, get_object_or_404(Schedule, slug=slug))
    return back(request, f"{fired.work} has been started.")


@action(Right.ADMINISTER)
def delete(request: Request, slug: str) -> HttpResponse:
    schedules.delete_schedule(request.actor, get_object_or_404(schedules.find(), slug=slug))
    messages.success(request, f"{slug} is deleted. Its runs are kept.")
    return redirect("schedules")
