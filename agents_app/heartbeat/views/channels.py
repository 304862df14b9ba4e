from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from agents_app.heartbeat import channels, notifications
from agents_app.heartbeat.models import Channel
from thrice.core import paging
from thrice.core.errors import Conflict
from thrice.core.pages import Request, action, back, form_page, page
from thrice.core.roles import Right
from thrice.core.settings_form import SettingsForm

_SECRETS = {
    Channel.Kind.SLACK: ("THRICE_KEY_SLACK_WEBHOOK", "the webhook’s address"),
    Channel.Kind.EMAIL: (
        "THRICE_KEY_SMTP_URL",
        "an address such as smtp+tls://user:password@mail.example.com",
    ),
}


class ChannelForm(SettingsForm):
    name = forms.CharField(widget=forms.TextInput({"placeholder": "on-call"}))
    secret_env = forms.CharField(label="Environment variable")
    sender = forms.CharField(label="From")
    recipients = forms.CharField(label="To", help_text="Separate addresses with commas.")
    incidents = forms.BooleanField(label="Incidents, when they begin and when they are over", required=False)
    holds = forms.BooleanField(
        label="Held actions and anything else that blocks work, at once", required=False
    )
    reports = forms.BooleanField(label="Reports from agents’ heartbeats, at once", required=False)
    digest = forms.BooleanField(label="A daily digest of the inbox, unless it is empty", required=False)
    digest_hour = forms.IntegerField(label="Hour of the digest", min_value=0, max_value=23)


@page(Right.ADMINISTER)
def channel_list(request: Request) -> HttpResponse:
    context = {
        "channels": Channel.objects.order_by("name"),
        "page": paging.newest_first(request, notifications.find(request.GET.get("q", "")), 20),
        "has_address": bool(settings.THRICE_URL),
    }
    return render(request, "heartbeat/channels.html", context)


@form_page(Right.ADMINISTER)
def channel_form(request: Request, name: str | None = None) -> HttpResponse:
    kind = Channel.Kind.EMAIL if request.GET.get("kind") == Channel.Kind.EMAIL else Channel.Kind.SLACK
    channel = (
        get_object_or_404(Channel, name=name) if name else Channel(kind=kind, secret_env=_SECRETS[kind][0])
    )
    form = ChannelForm.of(request, channel)
    holds = _SECRETS[Channel.Kind(channel.kind)][1]
    form.fields[
        "secret_env"
    ].help_text = f"It holds {holds}. Set it for the web server, the workers and beat."
    form.fields["digest_hour"].help_text = f"From 0 to 23, in {settings.TIME_ZONE}."
    if name:
        del form.fields["name"]
    if channel.kind == Channel.Kind.SLACK:
        del form.fields["sender"], form.fields["recipients"]

    def save(values: dict[str, Any]) -> HttpResponse:
        saved = channels.save_channel(request.actor, channel, kind=channel.kind, **values)
        messages.success(request, f"{saved} is saved. Send a test to see that it works.")
        return redirect("channels")

    return form.submit(save) or form.show(request, "heartbeat/channel_form.html", name=name, channel=channel)


@action(Right.ADMINISTER, keyed=False)
def send_test(request: Request, name: str) -> HttpResponse:
    if problem := notifications.send_test(request.actor, get_object_or_404(Channel, name=name)):
        raise Conflict(f"The test did not get through. {problem}")
    return back(request, f"A test was delivered to {name}.")


@action(Right.ADMINISTER)
def delete(request: Request, name: str) -> HttpResponse:
    channels.delete_channel(request.actor, get_object_or_404(Channel, name=name))
    messages.success(request, f"{name} is deleted.")
    return redirect("channels")
