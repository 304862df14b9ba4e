"""Tools that Thrice answers itself. A feature lists its own in `tools.py`, and `apps.py` registers them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agents_app.models import Agent
from runs_app.models import Run
from thrice.llm.chat import ToolSpec


@dataclass(frozen=True)
class BuiltIn:
    name: str
    description: str
    # A JSON Schema. The handler gets only arguments that meet it.
    parameters: dict[str, Any]
    # Returns what the model is told, or raises a `Refusal`, which undoes its writes. No network calls.
    handler: Callable[[Agent, Run, dict[str, Any]], str]
    # Asked once each time that a worker takes the run up.
    offered: Callable[[Agent, Run], bool]
    # Its writes commit with its step. A trial only pretends to call it, and a read-only run cannot.
    writes: bool = False

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, {"type": "object", "properties": {}, **self.parameters})


_registered: dict[str, BuiltIn] = {}


def register(*tools: BuiltIn) -> None:
    _registered.update({tool.name: tool for tool in tools})


def names() -> list[str]:
    return list(_registered)


def readers() -> dict[str, BuiltIn]:
    return {name: tool for name, tool in sorted(_registered.items()) if not tool.writes}


def offered_to(agent: Agent, run: Run, *, read_only: bool) -> list[BuiltIn]:
    """In the same order in every request, so that providers' caches hit."""
    return [
        tool
        for _, tool in sorted(_registered.items())
        if not (read_only and tool.writes) and tool.offered(agent, run)
    ]
