from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from agents_app.agents import pauses, services
from agents_app.models import Agent
from agents_app.playbooks import selectors as playbook_selectors
from thrice.core.api import Body, Count, Limit, Listing, Router, listing
from thrice.core.pages import Request
from thrice.core.roles import Right

router = Router()


class AgentOptions(Body):
    instructions: str | None = None
    playbooks: list[str] | None = None
    rule_budget: Count | None = None
    playbook_budget: Count | None = None
    long_term_budget: Count | None = None
    notes_budget: Count | None = None
    memory_tools: bool | None = None
    temperature: float | None = None
    max_tokens: Count | None = None
    model_settings: dict[str, Any] | None = None
    max_attempts: Count | None = None
    self_evaluation: Literal["never", "fallback", "always"] | None = None
    reflection: bool | None = None
    tools: list[str] | None = None
    max_examples: Count | None = None
    max_steps: Count | None = None
    planning: bool | None = None
    memory_size: Count | None = None
    memory_days: Count | None = None
    evaluator_url: str | None = None
    evaluator_secret_env: str | None = None
    evaluator_threshold: float | None = None
    budget_steps: Count | None = None
    budget_tokens: Count | None = None
    budget_seconds: Count | None = None
    webhook_url: str | None = None
    webhook_secret_env: str | None = None


class AgentIn(AgentOptions):
    slug: str
    provider: str


class AgentChange(AgentOptions):
    provider: str = ""


class AgentOut(Schema):
    id: int
    slug: str
    provider: str = Field(alias="provider.name")
    instructions: str
    playbooks: list[str]
    rule_budget: int
    playbook_budget: int
    long_term_budget: int
    notes_budget: int
    memory_tools: bool
    temperature: float | None
    max_tokens: int | None
    model_settings: dict[str, Any]
    max_attempts: int
    self_evaluation: str
    reflection: bool
    tools: list[str]
    paused: bool
    max_examples: int
    max_steps: int
    planning: bool
    memory_size: int
    memory_days: int
    evaluator_url: str
    evaluator_secret_env: str
    evaluator_threshold: float
    budget_steps: int | None
    budget_tokens: int | None
    budget_seconds: int | None
    webhook_url: str
    webhook_secret_env: str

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
