"""Pausing one agent or all of them. Runs stay queued, and a running one stops before its next call."""

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, Q, QuerySet
from django.db.models.functions import Now

from agents_app.models import Agent, Execution
from thrice.core import audit, workspace
from thrice.core.models import Setting
from thrice.core.queue import wake
from thrice.core.roles import Actor

_ALL = "all_agents_paused_by"
# These are asked before every call and every claim. Each use copies one with `all`, and reads afresh.
_PAUSED = Agent.objects.filter(Q(paused=True) | Exists(Setting.objects.filter(name=_ALL)))
_DUE = Execution.objects.filter(due_at__lte=Now()).exclude(agent__in=_PAUSED)


def paused_agents() -> QuerySet[Agent]:
    return _PAUSED.all()


def due() -> QuerySet[Execution]:
    """The runs that wait for a worker, and that no pause holds."""
    return _DUE.all()


def is_paused(agent: Agent) -> bool:
    return paused_agents().filter(pk=agent.pk).exists()


def stops_work_for(slug: str) -> bool:
    """For any agent, including one that runs elsewhere."""
    return bool(all_paused_by()) or Agent.objects.filter(slug=slug, paused=True).exists()


def all_paused_by() -> str:
    return str(workspace.get(_ALL, ""))


@transaction.atomic
def pause_agent(actor: Actor, agent: Agent, paused: bool) -> Agent:
    if Agent.objects.filter(pk=agent.pk, paused=not paused).update(paused=paused):
        audit.record(actor, "agent.paused" if paused else "agent.unpaused", agent)
        if not paused:
            _wake_workers(due().filter(agent=agent))
    agent.paused = paused
    return agent


@transaction.atomic
def pause_all(actor: Actor, paused: bool) -> None:
    """Agents that were paused one by one stay paused when this is lifted."""
    if bool(all_paused_by()) != paused:
        workspace.put(_ALL, actor.name if paused else None)
        audit.record(actor, "agents.paused" if paused else "agents.unpaused", "all agents")
        if not paused:
            _wake_workers(due())


def _wake_workers(executions: QuerySet[Execution]) -> None:
    """Starts as many runs as one worker can execute at once. The next sweep finds the rest."""
    for run_id in executions.order_by("due_at").values_list("pk", flat=True)[: settings.THRICE_CONCURRENCY]:
        wake("agents.execute", run_id)
