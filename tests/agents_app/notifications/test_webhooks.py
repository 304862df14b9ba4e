"""The signed webhook that announces a run's end."""

import base64
import hashlib
import hmac
import os
import random
import string
import sys
import time
from datetime import timedelta

import pytest
from django.db.models.functions import Now
from standardwebhooks.webhooks import Webhook

from agents_app.models import Announcement
from agents_app.notifications import outbox, webhooks
from tests.support.servers import HANG_UP, Response, Server, calling
from tests.support.stack import ROOT

KEY = b"0123456789abcdef0123456789abcdef"


@pytest.fixture
def receiver(api, agent, monkeypatch):
    monkeypatch.setenv("THRICE_KEY_HOOK", "whsec_" + base64.b64encode(KEY).decode())
    with Server("") as server:
        api.patch("/agents/writer", webhook_url=server.url, webhook_secret_env="THRICE_KEY_HOOK")
        yield server


def deliver(*, early=False):
    if early:
        Announcement.objects.exclude(due_at=None).update(due_at=Now())
    for pk in Announcement.objects.order_by("pk").values_list("pk", flat=True):
        webhooks.deliver(pk)


def test_a_body_is_kept_only_until_it_is_delivered(receiver, run_task):
    run_task(task_key="ticket-7")
    assert "ticket-7" in Announcement.objects.get().body
    deliver()
    assert (b"ticket-7" in receiver.requests[0].raw, Announcement.objects.get().body) == (True, "")


def is_genuine(request):
    signed = f"{request.headers['webhook-id']}.{request.headers['webhook-timestamp']}.".encode() + request.raw
    wanted = base64.b64encode(hmac.new(KEY, signed, hashlib.sha256).digest()).decode()
    return request.headers["webhook-signature"] == f"v1,{wanted}"


def test_the_manuals_verifier_accepts_a_delivery_and_refuses_a_changed_one(receiver, run_task):
    manual = {}
    exec((ROOT / "docs/reference/api.md").read_text().split("```python")[1].split("```")[0], manual)
    run_task()
    deliver()
    [request], secret = receiver.requests, os.environ["THRICE_KEY_HOOK"]
    assert manual["is_genuine"](secret, request.headers, request.raw)
    assert not manual["is_genuine"](secret, request.headers, request.raw + b" ")


@pytest.mark.parametrize("plain_secret", [False, True])
def test_the_end_of_a_run_is_announced_once_and_signed(
    pages, receiver, model, run_task, monkeypatch, plain_secret
):
    if plain_secret:
        monkeypatch.setenv("THRICE_KEY_HOOK", base64.b64encode(KEY).decode())
    model.will("Grüße")
    run = run_task()
    deliver()
    deliver(early=True)
    [request] = receiver.requests
    assert is_genuine(request)
    assert (request.body["type"], request.body["data"]["output"]) == ("run.finished", "Grüße")
    assert request.body["data"].items() <= run.items()
    assert "Delivered" in pages.read(f"/runs/{run['id']}")


def test_the_standard_verifier_accepts_a_signature_with_any_secret():
    chance = random.Random(1)
    encoded = [base64.b64encode(chance.randbytes(size)).decode() for size in range(1, 65)]
    encoded += [secret.rstrip("=") for secret in encoded]
    typed = ["".join(chance.choices(string.printable[:95], k=size)) + "-" for size in range(40)]
    keys = {secret: secret for secret in [*encoded, *(f"whsec_{one}" for one in encoded), KEY.hex()]}
    now = int(time.time())
    for secret, key in (keys | {secret: secret.encode() for secret in typed}).items():
        signed = webhooks.signature(secret, "msg_1", now, '{"said": "Grüße"}')
        headers = {"webhook-id": "msg_1", "webhook-timestamp": str(now), "webhook-signature": signed}
        assert Webhook(key).verify('{"said": "Grüße"}', headers) == {"said": "Grüße"}


def test_a_failed_delivery_is_tried_later_under_the_same_id(receiver, run_task):
    receiver.will(HANG_UP, Response("", 500), Response("", 307, {"Location": "/moved"}))
    run_task()
    deliver()
    deliver()
    assert len(receiver.requests) == 1
    for _ in range(5):
        deliver(early=True)
    assert [is_genuine(request) for request in receiver.requests] == [True] * 4
    assert len({(sent.path, sent.headers["webhook-id"], sent.raw) for sent in receiver.requests}) == 1


def test_after_seven_tries_the_run_says_that_it_was_given_up(pages, receiver, run_task):
    receiver.default = Response("", 503)
    run = run_task()
    for _ in range(9):
        deliver(early=True)
    assert (len(receiver.requests), "Given up" in pages.read(f"/runs/{run['id']}")) == (7, True)


def test_every_end_is_announced_and_waiting_is_not_one(api, receiver, add_tool, model, run_task, carry_on):
    add_tool(needs_approval=True)
    model.will(calling("publish"))
    run = api.post(f"/runs/{run_task()['id']}/cancel")
    api.patch("/tools/publish", needs_approval=False)
    carry_on(api.post(f"/runs/{run['id']}/resume"))
    deliver()
    assert [request.body["data"]["status"] for request in receiver.requests] == ["cancelled", "succeeded"]


@pytest.mark.parametrize("secret", ["", "whsec_", "whsec_!!!!"])
def test_nothing_is_sent_without_a_usable_secret(pages, receiver, run_task, monkeypatch, secret):
    monkeypatch.setenv("THRICE_KEY_HOOK", secret)
    run = run_task()
    deliver()
    assert (receiver.requests, "THRICE_KEY_HOOK" in pages.read(f"/runs/{run['id']}")) == ([], True)


def test_an_internal_error_in_sending_counts_as_a_try(pages, receiver, run_task, monkeypatch):
    monkeypatch.setattr(webhooks, "signature", lambda *_, **__: 1 / 0)
    run = run_task()
    for _ in range(9):
        deliver(early=True)
    assert Announcement.objects.get().tries == 7
    assert "Given up" in pages.read(f"/runs/{run['id']}")


def test_a_message_is_sent_again_if_its_sender_died_and_not_before(receiver, run_task, monkeypatch):
    run_task()
    read_by_another = webhooks.due().get()
    with monkeypatch.context() as patched:
        patched.setattr(webhooks, "_send", sys.exit)
        with pytest.raises(SystemExit):
            deliver()
    deliver()
    outbox.deliver(read_by_another, webhooks._send, claim_for=timedelta(seconds=30))
    assert receiver.requests == []
    deliver(early=True)
    assert (len(receiver.requests), Announcement.objects.get().state) == (1, "delivered")
