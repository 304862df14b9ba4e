"""The parts of other apps' pages that are about agents."""

from typing import Any

from django import template

from agents_app.agents import pauses
from agents_app.agents.selectors import scripted_agents
from agents_app.approvals import selectors as approvals
from agents_app.memory import recall
from agents_app.models import Agent, Effect, PipelineRun
from rules_app.inbox.views import item_context
from runs_app.models import Run, Status
from thrice.core import processes
from thrice.core.roles import Right
from thrice.llm.models import Provider

register = template.Library()
register.filter("entries_read", recall.entries_read)


@register.inclusion_tag("agents_app/executor/run_actions.html", takes_context=True)
def run_actions(context: template.RequestContext, run: Run) -> dict[str, Any]:
    return {"request": context.request, "run": run, "runs_here": _runs_here(run)}


@register.inclusion_tag("agents_app/executor/run_notices.html", takes_context=True)
def run_notices(context: template.RequestContext, run: Run) -> dict[str, Any]:
    if run.status == Status.WAITING and (hold := approvals.waiting_holds().filter(run=run).first()):
        return {
            "request": context.request,
            "then_url": run.get_absolute_url(),
            **item_context(f"hold-{hold.pk}"),
        }
    if run.status != Status.QUEUED:
        return {"run": run}
    paused = pauses.paused_agents().filter(slug=run.agent).exists()
    return {"run": run, "paused": paused, "no_worker": "worker" not in processes.alive()}


@register.inclusion_tag("agents_app/executor/run_effects.html", takes_context=True)
def run_effects(context: template.RequestContext, run: Run) -> dict[str, Any]:
    effects = Effect.objects.filter(intent=run.intent).exclude(state=Effect.State.NOT_DONE).order_by("pk")
    announcement = run.announcements.defer("body").order_by("-pk").first()
    return {"request": context.request, "run": run, "effects": effects[:100], "announcement": announcement}


@register.inclusion_tag("agents_app/approvals/results_wanted.html", takes_context=True)
def results_wanted(context: template.RequestContext, work: Run | PipelineRun) -> dict[str, Any]:
    """Only once the work has stopped, since until then its page reloads itself."""
    intents = [work.intent] if isinstance(work, Run) else work.tries.values("intent")
    stopped = work.finished if isinstance(work, Run) else work.resumable
    found = approvals.wanting_a_result(run__intent__in=intents, run__erased_at=None) if stopped else []
    wanted = [
        (hold, effect, approvals.fields_needed(effect), effect.result == approvals.NO_RESULT)
        for hold, effect in found
    ]
    return {"request": context.request, "wanted": wanted}


@register.inclusion_tag("agents_app/executor/follow_up.html", takes_context=True)
def follow_up(context: template.RequestContext, run: Run) -> dict[str, Any]:
    offered = context["request"].actor.may(Right.OPERATE) and run.reviewable and _runs_here(run)
    return {"request": context.request, "run": run, "offered": offered}


@register.inclusion_tag("agents_app/agents/pause_notice.html", takes_context=True)
def pause_notice(context: template.RequestContext) -> dict[str, Any]:
    return {"request": context.request, "paused_by": pauses.all_paused_by()}


@register.inclusion_tag("agents_app/agents/provider_agents.html", takes_context=True)
def provider_agents(context: template.RequestContext, provider: Provider) -> dict[str, Any]:
    using = Agent.objects.filter(provider=provider).order_by("slug")
    return {
        "request": context.request,
        "provider": provider,
        "using": using,
        "scripted": scripted_agents(),
    }


def _runs_here(run: Run) -> bool:
    return Agent.objects.filter(slug=run.agent).exists()
