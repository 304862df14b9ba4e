"""A recorded conversation up to one of its steps, with the tools that its model was offered."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

from agents_app.executor import model_calls, renewal
from agents_app.models import Agent
from rules_app.checks.work import ToolUse, arguments_in
from rules_app.shapes.selectors import shapes
from runs_app.images import markers
from runs_app.models import OUTSIDE, Run, Step, Toolset
from runs_app.runs import toolsets
from runs_app.sessions import selectors as sessions
from thrice.core.redaction import mask_secrets, remembering
from thrice.core.text import estimate_tokens, fingerprint
from thrice.llm.chat import Message, ToolSpec

# Thrice wrote these parts of a prompt from corrections and failures, so they may tell of the rule.
_LESSONS = ("notes", "memories", "reflections", "changes")
_TURNS_BACK = 50


@dataclass(frozen=True)
class Conversation:
    # All that came before the step, masked.
    messages: list[Message]
    step: Step
    # The runs that it was put together from, which hold its images.
    runs: list[int]
    # Empty if none were recorded.
    tools: list[ToolSpec]

    @property
    def request(self) -> str:
        return next((each.text for each in reversed(self.messages) if each.role == "user"), "")

    @property
    def calls(self) -> list[ToolUse]:
        return [
            ToolUse(each["name"], arguments_in(each["arguments"])) for each in self.step.data.get("calls", [])
        ]

    @property
    def situation(self) -> str:
        """The same for conversations in which the agent was told the same, however it worded its part."""
        return fingerprint([each.text.split() for each in self.messages if each.role in ("user", "tool")])

    @property
    def beginnings(self) -> list[str]:
        """A fingerprint of the conversation up to each of its messages, and last of all up to the step."""
        said = [*self.messages, *model_calls.as_messages([self.step])]
        spoken = (
            [each.text, *(call.arguments for call in each.calls)] for each in said if each.role != "system"
        )
        return list(accumulate(map(fingerprint, spoken), fingerprint))

    @cached_property
    def tokens(self) -> int:
        said = "\n".join(each.text + "".join(call.arguments for call in each.calls) for each in self.messages)
        return estimate_tokens(said) + markers.tokens(said)

    def offered(self, usual: Sequence[Mapping[str, Any]]) -> list[ToolSpec]:
        """The recorded tools or else the agent's `usual` ones, and any other that it is seen to call."""
        known = {each["name"]: ToolSpec(**each) for each in usual}
        tools = {tool.name: tool for tool in self.tools} or dict(known)
        called = [
            *(call.name for each in self.messages for call in each.calls),
            *(c.name for c in self.calls),
        ]
        for name in called:
            tools.setdefault(name, known.get(name) or ToolSpec(name, "", {"type": "object"}))
        return list(tools.values())


@remembering()
def cut(run: Run, position: int) -> Conversation | None:
    """None if the agent took no step there, or the run's steps have been removed."""
    steps = list(run.steps.filter(position__lte=position))
    if not steps or (step := steps.pop()).position != position or step.kind != Step.Kind.ASSISTANT:
        return None
    steps, runs = [each for each in steps if each.attempt == step.attempt], [run.pk]
    # Some logs give the words that came with a call as a step of their own.
    while steps and steps[-1].kind == Step.Kind.ASSISTANT and not steps[-1].data.get("calls"):
        steps.pop()
    if run.source in OUTSIDE:
        steps, runs = _with_earlier_turns(run, _with_request(run, steps))
    else:
        sent = renewal.as_sent(steps)
        steps = [each for each in sent if not (each.kind == Step.Kind.SYSTEM and each.name in _LESSONS)]
    # Reasoning is another model's, and may recite the rule.
    messages = [
        replace(each, text=mask_secrets(each.text), raw=None, reasoning="")
        for each in model_calls.as_messages(steps)
    ]
    # A log may give its prompt again with every turn.
    prompts = dict.fromkeys(each.text for each in messages if each.role == "system")
    messages = [*(Message("system", text) for text in prompts), *(m for m in messages if m.role != "system")]
    return Conversation(messages, step, runs, _recorded_tools(run))


def usual_tools(agent: Agent) -> list[dict[str, Any]]:
    """As they are set up here, or else inferred from the agent's calls."""
    found = {name: ToolSpec(name, "", shape.parameters) for name, shape in shapes(agent.slug).items()}
    found |= {tool.name: tool.spec for tool in agent.tools.all()} if agent.pk else {}
    return [mask_secrets(vars(tool)) for tool in found.values()]


def tokens_of(tools: Sequence[ToolSpec]) -> int:
    return estimate_tokens(json.dumps(list(map(vars, tools)))) if tools else 0


def _with_request(run: Run, steps: list[Step]) -> list[Step]:
    asked = any(step.kind == Step.Kind.USER for step in steps)
    return steps if asked else [Step(kind=Step.Kind.USER, text=run.task), *steps]


def _with_earlier_turns(run: Run, steps: list[Step]) -> tuple[list[Step], list[int]]:
    """An application may report each turn without the history that it gave its model."""
    runs = [run.pk]
    if not run.session:
        return steps, runs
    order = sessions.order(run.agent, run.session)
    earlier = order[: order.index(run.pk)][-_TURNS_BACK:] if run.pk in order else []
    # The images that its history names may be held by the turns that first had them.
    runs += earlier
    whole = _has_history(steps)
    while earlier and not whole:
        turn = Run.objects.get(pk=earlier.pop())
        if before := list(turn.steps.filter(attempt=turn.attempt_count)):
            whole, prompted = _has_history(before), any(step.kind == Step.Kind.SYSTEM for step in steps)
            kept = [step for step in before if not (prompted and step.kind == Step.Kind.SYSTEM)]
            steps = [*_with_request(turn, kept), *steps]
    return steps, runs


def _has_history(steps: Sequence[Step]) -> bool:
    kinds = [step.kind for step in steps]
    return Step.Kind.ASSISTANT in kinds and Step.Kind.USER in kinds[kinds.index(Step.Kind.ASSISTANT) :]


def _recorded_tools(run: Run) -> list[ToolSpec]:
    if run.toolset:
        stored = Toolset.objects.filter(pk=run.toolset).values_list("definitions", flat=True).first()
    else:
        # Earlier releases kept a file's tools among its other fields.
        stored = next(filter(None, map(run.extra.get, toolsets.FIELDS)), None)
    return [ToolSpec(**each) for each in toolsets.read(stored).definitions]
