"""An agent's checklist, and the schedule that runs it. A change of the text or a setting is a version."""

from typing import Any

from django.db import transaction

from agents_app.heartbeat import selectors, wording
from agents_app.memory import copies
from agents_app.models import Agent, Checklist, Schedule
from agents_app.schedules import services as schedules
from agents_app.versions import services as versions
from rules_app.delivery.selectors import HEARTBEAT_TAG
from runs_app.models import Run
from thrice.core import audit, processes
from thrice.core.errors import TooLarge
from thrice.core.redaction import mask_secrets
from thrice.core.roles import Actor, Role

MAX_LENGTH = 20_000
DEFAULT_CRON = "*/30 * * * *"
EDIT_CHECKLIST = "edit_checklist"


@transaction.atomic
def forget_dead(actor: Actor) -> int:
    """Removes the records of processes that are gone for good, so that they stop being problems."""
    names = list(processes.dead().values_list("name", flat=True))
    if names:
        processes.dead().filter(name__in=names).delete()
        audit.record(actor, "processes.forgotten", "processes", names=names)
    return len(names)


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
    """Creates it if need be, `paused` or not. `timing` may have `cron` and `time_zone`."""
    if len(body) > MAX_LENGTH:
        raise TooLarge(f"A checklist may be {MAX_LENGTH:,} characters at most.", "body")
    checklist = _locked(agent) or _create(actor, agent, {"cron": DEFAULT_CRON, "paused": paused} | timing)
    versions.refuse_if_stale(checklist, base_version)
    if timing:
        checklist.schedule = schedules.save_schedule(actor, checklist.schedule, **timing)
    if agent_edits:
        audit.save(actor, checklist, {"agent_edits": agent_edits})
    waiting = selectors.waiting_lines(checklist)
    checklist.body = body
    versions.commit(actor, checklist)
    if actor.role != Role.AGENT:
        checklist.seen_version = checklist.version
        checklist.save(update_fields=["seen_version"])
        if kept := set(waiting).intersection(body.splitlines()):
            audit.record(actor, "checklist.confirmed", checklist, items=len(kept))
    return checklist


def restore(actor: Actor, checklist: Checklist, number: int, base_version: int | None = None) -> Checklist:
    return save(actor, checklist.agent, base_version=base_version, **checklist.content_to_restore(number))


@transaction.atomic
def edit_as_agent(agent: Agent, run: Run, arguments: dict[str, Any]) -> str:
    """Works on the text as it is now, so that it undoes nobody's edit."""
    current = _locked(agent)
    assert current
    add, remove = (mask_secrets(arguments.get(name, "")) for name in ("add", "remove"))
    copies.refuse(" ".join(add.split()), run, "An item")
    # Tried first on what this run may read, since a refusal quotes the text.
    wording.edited(selectors.readable_body(current), add, remove)
    body = wording.edited(current.body, add, remove)
    saved = save(Actor(signature(agent.slug, run.pk), Role.AGENT), agent, body)
    waits = "The new item waits for an admin. " if add and selectors.waiting_lines(saved) else ""
    return f"{waits}The checklist now reads:\n{selectors.readable_body(saved)}"


def signature(agent: str, run: int) -> str:
    """The author of a version that an agent saved."""
    return f"{agent} (run {run})"


def _locked(agent: Agent) -> Checklist | None:
    # Locks the agent's row too, so that two first saves cannot each create a checklist.
    list(Agent.objects.select_for_update(no_key=True).filter(pk=agent.pk).values_list("pk"))
    return Checklist.objects.select_for_update(no_key=True).filter(agent=agent).first()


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
