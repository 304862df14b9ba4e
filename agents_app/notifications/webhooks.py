"""Announces a run's end to its agent's webhook, signed as the Standard Webhooks specification describes."""

import base64
import hmac
import json
import time
from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from agents_app.models import Agent, Announcement
from runs_app.models import PANEL_TAG, Run
from thrice.core import clock, outbound
from thrice.core.queue import wake
from thrice.core.statements import Prepared

# Seconds before each further try.
DELAYS = (5, 30, 300, 1800, 7200, 21600)
_SECONDS = 15
_FIELDS = (
    "id",
    "agent",
    "status",
    "reason",
    "task_key",
    "tags",
    "output",
    "score",
    "input_tokens",
    "output_tokens",
    "cost",
    "scripted",
)


@Prepared
def _with_webhook(slug: str) -> QuerySet[Agent]:
    return Agent.objects.filter(slug=slug).exclude(webhook_url="")


def prepare(run: Run) -> None:
    """Call it in the transaction that ends the run, so that no end goes unannounced."""
    if PANEL_TAG not in run.tags and _with_webhook.exists(run.agent):
        data = {name: getattr(run, name) for name in _FIELDS} | {"attempts": run.attempt_count}
        body = json.dumps({"type": "run.finished", "timestamp": clock.now().isoformat(), "data": data})
        wake("agents.announce", Announcement.objects.create(run=run, body=body, due_at=Now()).pk)


def due() -> QuerySet[Announcement]:
    return Announcement.objects.filter(due_at__lte=Now())


def deliver(pk: int) -> None:
    # Putting it off is the claim: if this worker dies, it falls due again.
    with transaction.atomic():
        if (
            not due()
            .filter(pk=pk)
            .update(due_at=Now() + timedelta(seconds=2 * _SECONDS), tries=F("tries") + 1)
        ):
            return
    announcement = Announcement.objects.select_related("run__execution__agent").get(pk=pk)
    problem = _send(announcement, announcement.run.execution.agent)
    again = problem and announcement.tries <= len(DELAYS)
    with transaction.atomic():
        Announcement.objects.filter(pk=pk, delivered_at=None).update(
            problem=problem,
            delivered_at=None if problem else clock.now(),
            due_at=Now() + timedelta(seconds=DELAYS[announcement.tries - 1]) if again else None,
        )


def signature(secret: str, message_id: str, timestamp: int, body: str) -> str:
    digest = hmac.digest(_key(secret), f"{message_id}.{timestamp}.{body}".encode(), "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def _key(secret: str) -> bytes:
    if not secret.startswith("whsec_"):
        return secret.encode()
    written = secret.removeprefix("whsec_")
    if not (key := base64.b64decode(written + "=" * (-len(written) % 4), validate=True)):
        raise ValueError("The key is empty.")
    return key


def _send(announcement: Announcement, agent: Agent) -> str:
    if not agent.webhook_url:
        return "The agent no longer has a webhook."
    message_id, timestamp = f"msg_{announcement.message_id.hex}", int(time.time())
    try:
        secret = outbound.read_secret(agent.webhook_secret_env)
        headers = {
            "webhook-id": message_id,
            "webhook-timestamp": str(timestamp),
            "webhook-signature": signature(secret, message_id, timestamp, announcement.body),
        }
        answer = outbound.post(
            agent.webhook_url, announcement.body.encode(), headers, seconds=_SECONDS, most_bytes=1024
        )
    except (outbound.MissingSecret, outbound.Unreachable) as error:
        return str(error)
    except ValueError:
        return f"{agent.webhook_secret_env} starts with whsec_, but what follows is not base64."
    return "" if answer.ok else f"HTTP {answer.status}"
