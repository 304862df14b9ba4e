"""Announces a run's end to its agent's webhook, signed as the Standard Webhooks specification describes."""

import base64
import hmac
import json
import time
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet

from agents_app.models import Agent, Announcement
from agents_app.notifications import outbox
from runs_app.models import PANEL_TAG, Run
from thrice.core import clock, faults, lanes, outbound
from thrice.core.queue import backed_up, wake

_ADDRESS = "run__execution__agent__webhook_url"


def prepare(run: Run) -> None:
    """Call it in the transaction that ends the run, so that the end and its message are stored together."""
    if PANEL_TAG in run.tags or not Agent.objects.filter(slug=run.agent).exclude(webhook_url="").exists():
        return
    # If the details cannot be written, the receiver still learns which run has ended, and how.
    essentials = {"id": run.pk, "agent": run.agent, "status": run.status}
    body = _body(essentials)
    with faults.contained(f"Describing the end of run {run.pk}"):
        body = _body(essentials | _details(run))
    wake("agents.announce", outbox.add(Announcement(run=run, body=body)).pk)


def due() -> QuerySet[Announcement]:
    return outbox.due(Announcement).select_related("run__execution__agent")


def address_of(pk: int) -> str:
    return Announcement.objects.filter(pk=pk).values_list(_ADDRESS, flat=True).first() or ""


def wake_due() -> None:
    """Passes over the addresses that have enough waiting, so that their backlog hides no other's."""
    wanted = due().exclude(**{f"{_ADDRESS}__in": backed_up("agents.announce")}).order_by("due_at")
    for pk in wanted.values_list("pk", flat=True)[: lanes.MOST_WAITING]:
        wake("agents.announce", pk)


def deliver(pk: int) -> None:
    if announcement := due().filter(pk=pk).first():
        outbox.deliver(announcement, _send, claim_for=timedelta(seconds=2 * outbox.TIMEOUT_SECONDS))


def _details(run: Run) -> dict[str, Any]:
    result = ("reason", "task_key", "tags", "output", "score")
    usage = ("input_tokens", "output_tokens", "cost", "scripted")
    return {name: getattr(run, name) for name in result + usage} | {"attempts": run.attempt_count}


def _body(data: dict[str, Any]) -> str:
    return json.dumps({"type": "run.finished", "timestamp": clock.now().isoformat(), "data": data})


def signature(secret: str, message_id: str, timestamp: int, body: str) -> str:
    digest = hmac.digest(_key(secret), f"{message_id}.{timestamp}.{body}".encode(), "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def _key(secret: str) -> bytes:
    """The standard's secrets are base64, with or without the prefix. Other text is its own key."""
    written = secret.removeprefix("whsec_")
    with suppress(ValueError):
        if key := base64.b64decode(written + "=" * (-len(written) % 4), validate=True):
            return key
    if written != secret:
        raise ValueError("The prefix is not followed by a key.")
    return secret.encode()


def _send(announcement: Announcement) -> str:
    agent, body = announcement.run.execution.agent, announcement.body
    if not agent.webhook_url:
        return "The agent no longer has a webhook."
    message_id, timestamp = f"msg_{announcement.message_id.hex}", int(time.time())
    try:
        secret = outbound.read_secret(agent.webhook_secret_env)
        headers = {
            "webhook-id": message_id,
            "webhook-timestamp": str(timestamp),
            "webhook-signature": signature(secret, message_id, timestamp, body),
        }
        answer = outbound.post(
            agent.webhook_url, body.encode(), headers, seconds=outbox.TIMEOUT_SECONDS, most_bytes=1024
        )
    except (outbound.MissingSecret, outbound.Unreachable) as error:
        return str(error)
    except ValueError:
        return f"{agent.webhook_secret_env} starts with whsec_, but what follows is not base64."
    return "" if answer.ok else f"HTTP {answer.status}"
