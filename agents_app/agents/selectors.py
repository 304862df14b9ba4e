from django.db.models import QuerySet

from agents_app.models import Agent
from thrice.core.errors import Invalid
from thrice.llm.models import Provider


def named(slug: str) -> Agent:
    agent = Agent.objects.select_related("provider").filter(slug=slug).first()
    if agent is None:
        raise Invalid(
            f"No agent named {slug!r} is set up to run here. An admin can add it under Agents.", "agent"
        )
    return agent


def providers() -> dict[str, Provider]:
    """By slug, the provider that each agent runs on."""
    return {
        agent.slug: agent.provider
        for agent in Agent.objects.select_related("provider").only("slug", "provider")
    }


def scripted_agents() -> QuerySet[Agent]:
    return Agent.objects.filter(provider__kind=Provider.Kind.SCRIPTED).order_by("slug")
