"""Which tools a run may call."""

from django.db.models import QuerySet

from agents_app.executor.journal import Journal
from agents_app.models import Agent, Tool
from agents_app.tools import built_in
from agents_app.tools.built_in import BuiltIn
from thrice.core.statements import Prepared
from thrice.llm.chat import ToolSpec


@Prepared
def _own(agent: int) -> QuerySet[Tool]:
    return Tool.objects.filter(agents=agent)


def offered_tools(journal: Journal, agent: Agent) -> dict[str, Tool | BuiltIn]:
    """Read afresh, so that taking a tool away or requiring approval also binds a run that is under way."""
    own = {tool.name: tool for tool in _own.all(agent.pk)}
    offered: dict[str, Tool | BuiltIn] = {
        name: tool for name, tool in own.items() if not (journal.read_only and tool.mutating)
    }
    # An agent's own tool hides a built-in one of the same name.
    others = built_in.offered_to(agent, journal.run, read_only=journal.read_only)
    return offered | {tool.name: tool for tool in others if tool.name not in own}


def offered_tool(journal: Journal, agent: Agent, name: str) -> Tool | BuiltIn | None:
    """One of `tools`, without asking whether each of the others is offered."""
    for tool in _own.all(agent.pk):
        if tool.name == name:
            return None if journal.read_only and tool.mutating else tool
    return next(iter(built_in.offered_to(agent, journal.run, read_only=journal.read_only, named=name)), None)


def offered_specs(journal: Journal, agent: Agent) -> tuple[ToolSpec, ...]:
    return tuple(tool.spec for tool in offered_tools(journal, agent).values())
