from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Field

from agents_app.agents import pauses, services
from agents_app.models import Agent
from agents_app.playbooks import selectors as playbook_selectors
from thrice.core.api import Body, Limit, Listing, ModelBody, ModelOut, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class AgentChange(ModelBody, model=Agent, exclude=["slug", "paused", "created_at"]):
    provider: str = ""
    playbooks: list[str] | None = None
    tools: list[str] | None = None
    self_evaluation: Literal["never", "fallback", "always"] | None = None


class AgentIn(AgentChange):
    slug: str
    provider: str


class AgentOut(ModelOut, model=Agent, exclude=["created_at"]):
    provider: str = Field(alias="provider.name")
    playbooks: list[str]
    tools: list[str]

    @staticmethod
    def resolve_tools(agent: Agent) -> list[str]:
        return [tool.name for tool in agent.tools.all()]

    @staticmethod
    def resolve_playbooks(agent: Agent) -> list[str]:
        return list(playbook_selectors.of_agent(agent.slug).values_list("slug", flat=True))


class Pause(Body):
    paused: bool


@router.route("GET", "/agents", Right.READ, Listing[AgentOut])
def list_agents(request: Request, limit: Limit = 50) -> Any:
    return listing(request, Agent.objects.select_related("provider").prefetch_related("tools"), limit)


@router.route("POST", "/agents", Right.ADMINISTER, AgentOut, status=201)
def create_agent(request: Request, body: AgentIn) -> Agent:
    return services.save_agent(request.actor, Agent(), **body.stated())


@router.route("GET", "/agents/{slug}", Right.READ, AgentOut)
def get_agent(request: Request, slug: str) -> Agent:
    return get_object_or_404(Agent, slug=slug)


@router.route("PATCH", "/agents/{slug}", Right.ADMINISTER, AgentOut)
def change_agent(request: Request, slug: str, body: AgentChange) -> Agent:
    changes = body.changes(Agent)
    changes |= {name: changes[name] or [] for name in ("playbooks", "tools") if name in changes}
    return services.save_agent(request.actor, get_object_or_404(Agent, slug=slug), **changes)


@router.route("PUT", "/agents/{slug}/pause", Right.OPERATE, AgentOut)
def pause_agent(request: Request, slug: str, body: Pause) -> Agent:
    return pauses.pause_agent(request.actor, get_object_or_404(Agent, slug=slug), body.paused)


@router.route("GET", "/pause", Right.READ, Pause)
def get_pause(request: Request) -> Any:
    return {"paused": bool(pauses.all_paused_by())}


@router.route("PUT", "/pause", Right.OPERATE, Pause)
def pause_all(request: Request, body: Pause) -> Any:
    pauses.pause_all(request.actor, body.paused)
    return body
