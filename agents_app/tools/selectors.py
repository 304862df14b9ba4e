from django.db.models import Q, QuerySet

from agents_app.models import Agent, Tool
from agents_app.pipelines import selectors as pipeline_selectors


def arguments_of(name: str) -> list[str]:
    parameters = Tool.objects.filter(name=name).values_list("parameters", flat=True).first() or {}
    return list(parameters.get("properties") or {})


def users_of(tools: QuerySet[Tool]) -> str:
    """Names the agents, other tools and pipelines that would break without these."""
    verified = Tool.objects.filter(Q(verify_with__in=tools) & ~Q(pk__in=tools))
    checked = pipeline_selectors.verified_by(tools.values_list("name", flat=True))
    return ", ".join(sorted(set(map(str, [*Agent.objects.filter(tools__in=tools), *verified, *checked]))))
