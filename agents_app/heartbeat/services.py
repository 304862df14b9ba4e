"""An agent's checklist, and the schedule that runs it. Every change of its text is a new version."""

from typing import Any

from django.db import transaction

from agents_app.heartbeat import wording
from agents_app.heartbeat.selectors import checklist_of
from agents_app.memory import copies
from agents_app.models import Agent, Checklist, ChecklistVersion, Schedule
from agents_app.schedules import services as schedules
from rules_app.delivery.receipts import HEARTBEAT_TAG
from runs_app.models import Run
from thrice.core import audit
from thrice.core.errors import Invalid, Stale, TooLarge
from thrice.core.redaction import mask_secrets
from thrice.core.roles import Actor, Role

MAX_LENGTH = 20_000
DEFAULT_CRON = "*/30 * * * *"
EDIT_CHECKLIST = "edit_checklist"


@transaction.atomic
def save(
    actor: Actor,
    agent: Agent,
    body: str,
    *,
    base_version: int | None = None,
    agent_edits: str | None = None,
    paused: bool = False,
    **timing: Any,
) -> Checklist:
    """Creates it if need be, `paused` or not. A `base_version` of 0 means that it must not exist yet."""
    if len(body) > MAX_LENGTH:
        raise TooLarge(f"A checklist may be {MAX_LENGTH:,} characters at most.", "body")
    checklist = locked(agent) or _create(actor, agent, {"cron": DEFAULT_CRON, "paused": paused} | timing)
    if base_version not in (None, checklist.version):
        latest = checklist.versions.order_by("number").last()
        raise Stale(
            f"{latest.author} saved version {latest.number} while you were editing."
            if latest
            else f"{agent} has no checklist, so there is no version {base_version}."
        )
    if timing:
        checklist.schedule = schedules.save_schedule(actor, checklist.schedule, **timing)
    if agent_edits:
        audit.save(actor, checklist, {"agent_edits": agent_edits})
    if not checklist.version or body != checklist.body:
        checklist.body, checklist.version = body, checklist.version + 1
        checklist.save(update_fields=["body", "version"])
        ChecklistVersion.objects.create(
            checklist=checklist, number=checklist.version, body=body, author=actor.name
        )
        audit.record(actor, "checklist.saved", checklist, version=checklist.version)
    return checklist


def restore(actor: Actor, checklist: Checklist, number: int) -> Checklist:
    earlier = checklist.versions.filter(number=number).first()
    if earlier is None:
        raise Invalid(f"This checklist has no version {number}.", "version")
    return save(actor, checklist.agent, earlier.body)


@transaction.atomic
def edit_as_agent(agent: Agent, run: Run, arguments: dict[str, Any]) -> str:
    """Works on the text as it is now, so that it undoes nobody's edit."""
    current = locked(agent)
    assert current
    add = mask_secrets(arguments.get("add", ""))
    copies.refuse(" ".join(add.split()), run, "An item")
    body = wording.edited(current.body, add, arguments.get("remove", ""))
    saved = save(Actor(signature(agent.slug, run.pk), Role.AGENT), agent, body)
    return f"The checklist now reads:\n{saved.body}"


def signature(agent: str, run: int) -> str:
    """The author of a version that an agent saved."""
    return f"{agent} (run {run})"


def locked(agent: Agent) -> Checklist | None:
    # The agent's row, since the checklist may not be there yet.
    list(Agent.objects.select_for_update(no_key=True).filter(pk=agent.pk).values_list("pk"))
    return checklist_of(agent.slug)


def _create(actor: Actor, agent: Agent, values: dict[str, Any]) -> Checklist:
    schedule = schedules.save_schedule(
        actor,
        Schedule(heartbeat=True),
        slug=f"heartbeat:{agent}",
        agent=agent.slug,
        tags=[HEARTBEAT_TAG],
        **values,
    )
    return Checklist.objects.create(agent=agent, schedule=schedule)
