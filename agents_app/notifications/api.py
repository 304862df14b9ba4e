from datetime import datetime
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from agents_app.models import Channel
from agents_app.notifications import selectors, services
from thrice.core.api import Body, Count, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class ChannelChange(Body):
    secret_env: str | None = None
    sender: str | None = None
    recipients: str | None = None
    incidents: bool | None = None
    holds: bool | None = None
    reports: bool | None = None
    digest: bool | None = None
    digest_hour: Count | None = None
    quotes_runs: bool | None = Field(None, description="Quote tasks, outputs and reasons in its messages.")


class ChannelIn(ChannelChange):
    name: str
    kind: Channel.Kind
    secret_env: str


class ChannelOut(Schema):
    name: str
    kind: str
    secret_env: str
    sender: str
    recipients: str
    incidents: bool
    holds: bool
    reports: bool
    digest: bool
    digest_hour: int
    quotes_runs: bool


class ChannelTestOut(Schema):
    ok: bool
    problem: str


class NotificationOut(Schema):
    id: int
    channel: str = Field(alias="channel.name")
    to: str
    subject: str
    body: str
    state: str
    tries: int
    problem: str
    created_at: datetime


@router.route("GET", "/channels", Right.ADMINISTER, Listing[ChannelOut])
def list_channels(request: Request, limit: Limit = 50) -> Any:
    return listing(request, Channel.objects.all(), limit)


@router.route("POST", "/channels", Right.ADMINISTER, ChannelOut, status=201)
def create_channel(request: Request, body: ChannelIn) -> Channel:
    return services.save_channel(request.actor, Channel(), **body.stated())


@router.route("PATCH", "/channels/{name}", Right.ADMINISTER, ChannelOut)
def change_channel(request: Request, name: str, body: ChannelChange) -> Channel:
    return services.save_channel(
        request.actor, get_object_or_404(Channel, name=name), **body.changes(Channel)
    )


@router.route("DELETE", "/channels/{name}", Right.ADMINISTER, ChannelOut)
def delete_channel(request: Request, name: str) -> Channel:
    channel = get_object_or_404(Channel, name=name)
    services.delete_channel(request.actor, channel)
    return channel


@router.route("POST", "/channels/{name}/test", Right.ADMINISTER, ChannelTestOut, keyed=False)
def test_channel(request: Request, name: str) -> Any:
    problem = services.send_test(request.actor, get_object_or_404(Channel, name=name))
    return {"ok": not problem, "problem": problem}


@router.route("GET", "/notifications", Right.ADMINISTER, Listing[NotificationOut])
def list_notifications(request: Request, q: str = "", limit: Limit = 50) -> Any:
    return listing(request, selectors.notifications(q), limit)
