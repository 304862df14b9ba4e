from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from agents_app.models import Channel
from agents_app.notifications import selectors, services
from agents_app.notifications.forms import ChannelForm
from thrice.core import paging
from thrice.core.errors import Conflict
from thrice.core.pages import Request, action, back, done, form_page, page
from thrice.core.roles import Right

# For each kind of channel: the variable that the form suggests, and what it must hold.
_SECRETS = {
    Channel.Kind.SLACK: ("THRICE_KEY_SLACK_WEBHOOK", "the webhook’s address"),
    Channel.Kind.EMAIL: (
        "THRICE_KEY_SMTP_URL",
        "an address such as smtp+tls://user:password@mail.example.com",
    ),
}


@page(Right.ADMINISTER)
def channel_list(request: Request) -> HttpResponse:
    context = {
        "channels": Channel.objects.order_by("name"),
        "page": paging.newest_first(request, selectors.notifications(request.GET.get("q", "")), 20),
        "has_address": bool(settings.THRICE_URL),
    }
    return render(request, "agents_app/notifications/channels.html", context)


@form_page(Right.ADMINISTER)
def channel_form(request: Request, name: str | None = None) -> HttpResponse:
    kind = Channel.Kind.EMAIL if request.GET.get("kind") == Channel.Kind.EMAIL else Channel.Kind.SLACK
    channel = (
        get_object_or_404(Channel, name=name) if name else Channel(kind=kind, secret_env=_SECRETS[kind][0])
    )
    form = ChannelForm.of(request, channel)
    secret = _SECRETS[Channel.Kind(channel.kind)][1]
    advice = f"It holds {secret}. Set it for the web server, the workers and beat."
    form.fields["secret_env"].help_text = advice
    form.fields["digest_hour"].help_text = f"From 0 to 23, in {settings.TIME_ZONE}."
    if name:
        del form.fields["name"]
    if channel.kind == Channel.Kind.SLACK:
        del form.fields["sender"], form.fields["recipients"]

    def save(values: dict[str, Any]) -> HttpResponse:
        saved = services.save_channel(request.actor, channel, kind=channel.kind, **values)
        return done(request, f"{saved} is saved. Send a test to see that it works.", "channels")

    return form.submit(save) or form.show(
        request, "agents_app/notifications/channel_form.html", name=name, channel=channel
    )


@action(Right.ADMINISTER, keyed=False)
def send_test(request: Request, name: str) -> HttpResponse:
    if problem := services.send_test(request.actor, get_object_or_404(Channel, name=name)):
        raise Conflict(f"The test did not get through. {problem}")
    return back(request, f"A test was delivered to {name}.")


@action(Right.ADMINISTER)
def delete(request: Request, name: str) -> HttpResponse:
    services.delete_channel(request.actor, get_object_or_404(Channel, name=name))
    return done(request, f"{name} is deleted.", "channels")
