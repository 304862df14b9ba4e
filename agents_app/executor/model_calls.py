"""Calls the agent's model for a run, and turns steps into messages and replies into steps."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import takewhile
from typing import Any

from agents_app.executor import capacity, images, renewal, stops
from agents_app.executor.journal import Journal
from agents_app.models import Agent
from rules_app.delivery import services as delivery
from rules_app.models import WITH
from runs_app.images import records as image_records
from runs_app.models import Status, Step
from runs_app.runs.messages import to_steps
from runs_app.runs.stopped import is_stopped
from thrice.core.redaction import original
from thrice.core.text import shorten
from thrice.llm import calls
from thrice.llm.chat import (
    Busy,
    Message,
    ModelFault,
    ModelRequest,
    ModelSettings,
    PromptCut,
    Purpose,
    Reply,
    ToolCall,
)
from thrice.llm.models import Provider
from thrice.llm.replies import without_thinking

_SPOKEN = (Step.Kind.SYSTEM, Step.Kind.USER, Step.Kind.ASSISTANT, Step.Kind.TOOL)
# The system steps that tell the agent what to do, as opposed to reminding it. The caller's own have no name.
_BINDING = ("prompt", "long_term", "sections", "")
_ACTIONS_SHOWN = 30
# Request fields that shape an agent's answer. A provider refuses some of them in a request without tools.
_FOR_THE_ANSWER = ("tool_choice", "parallel_tool_calls", "response_format", "text", "stop", "stop_sequences")
_ROOM_TO_JUDGE = 500


@dataclass(frozen=True)
class Answer:
    reply: Reply
    seconds: float
    scripted: bool


def ask(journal: Journal, agent: Agent, purpose: Purpose, messages: list[Message]) -> Answer:
    stops.before_call(journal, agent)
    tools = tuple(tool.spec for tool in journal.tools().values()) if purpose == "act" else ()
    request = ModelRequest(images.attached(journal, messages), purpose, _settings(agent, purpose), tools)
    provider = _provider(journal, agent, purpose)
    started = time.monotonic()
    try:
        with stops.calling(journal, agent, capacity.model_named(provider.name)):
            reply = calls.complete(provider, request, wait=partial(stops.wait, journal, agent))
    except Busy as busy:
        raise stops.Stop(Status.QUEUED, str(busy), busy.seconds) from None
    except ModelFault as fault:
        if isinstance(fault, PromptCut) and purpose in ("plan", "act") and not journal.trial:
            _withdraw_receipt(journal)
        raise stops.Stop(Status.ERRORED, f"{provider}: {fault}") from None
    return Answer(reply, time.monotonic() - started, provider.scripted)


def _withdraw_receipt(journal: Journal) -> None:
    # Turns that came with the conversation took no time here.
    turns = [step for step in journal.steps if step.kind == Step.Kind.ASSISTANT and step.seconds is not None]
    with journal.commit():
        delivery.withdraw_receipt(journal.run, turns[-1].position if turns else 0, len(journal.steps))


def _provider(journal: Journal, agent: Agent, purpose: Purpose) -> Provider:
    """In a trial of another model, the agent's own still judges both arms."""
    trial = journal.trial
    if not (trial and trial.arm == WITH and purpose != "evaluate" and "provider" in trial.task.trial.change):
        return agent.provider
    provider = Provider.objects.filter(pk=trial.task.trial.change["provider"]).first()
    if provider is None:
        raise stops.Stop(Status.ERRORED, "The model that is being tried has been removed.")
    return provider


def _settings(agent: Agent, purpose: Purpose) -> ModelSettings:
    """A plan, an evaluation or a reflection has its own shape, and needs room even if answers are short."""
    if purpose == "act":
        return agent.settings
    return replace(
        agent.settings,
        max_tokens=agent.max_tokens and max(agent.max_tokens, _ROOM_TO_JUDGE),
        extra={name: value for name, value in agent.settings.extra.items() if name not in _FOR_THE_ANSWER},
    )


def add_reply(journal: Journal, kind: str, answer: Answer, **fields: Any) -> Step:
    """Records a reply with what it cost. Call it inside a commit."""
    reply, run = answer.reply, journal.run
    data = {
        "calls": [asdict(call) for call in reply.calls] if kind == Step.Kind.ASSISTANT else [],
        "ending": "" if reply.ending == "complete" else reply.ending,
        "reasoning": reply.reasoning,
        "raw": reply.raw if kind == Step.Kind.ASSISTANT else None,
        "estimated": reply.estimated,
        "unseen": reply.unseen,
    } | fields.pop("data", {})
    run.model, run.scripted, run.cost = reply.model, run.scripted or answer.scripted, run.cost + reply.cost
    return journal.add(
        kind,
        reply.text,
        data={name: value for name, value in data.items() if value},
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        seconds=answer.seconds,
        cost=reply.cost or None,
        **fields,
    )


def to_send(journal: Journal, *kinds: str) -> list[Step]:
    """The attempt's steps, under a prompt that has been brought up to date."""
    renewal.catch_up(journal)
    return renewal.as_sent(journal.current(*kinds))


def as_messages(steps: Sequence[Step]) -> list[Message]:
    """System messages come first, in the order they were written, and the plan after them."""
    plans = [
        Message("system", f"# Your plan\n{step.data['plan']}") for step in steps if step.data.get("plan")
    ]
    spoken = [
        Message(
            step.kind,  # type: ignore[arg-type]
            step.text,
            calls=tuple(
                ToolCall(call["id"], call["name"], call["arguments"]) for call in step.data.get("calls", [])
            ),
            call_id=step.data.get("call_id", ""),
            is_error=step.is_error or is_stopped(step),
            raw=step.data.get("raw"),
            reasoning="" if step.data.get("raw") else step.data.get("reasoning", ""),
        )
        for step in steps
        if step.kind in _SPOKEN
    ]
    return sorted([*spoken, *plans], key=lambda message: message.role != "system")


def about_the_attempt(journal: Journal, question: str) -> list[Message]:
    """A question under the attempt's prompt and its caller's own, so that the same rules apply."""
    if journal.trial:
        # Both arms are judged under one prompt, or the one with more rules would be judged more harshly.
        given = original(journal.trial.task.arms.values_list("run__messages", flat=True).get(arm=WITH))
        return [
            *(Message("system", step.text) for step in to_steps(given) if step.kind == Step.Kind.SYSTEM),
            Message("user", question),
        ]
    binding = [step for step in to_send(journal, Step.Kind.SYSTEM) if step.name in _BINDING]
    return [*as_messages(binding), Message("user", question)]


def final_answer(steps: Sequence[Step]) -> str:
    """The last turn, which comes in several replies if the provider paused it."""
    parts = list(takewhile(lambda step: step.kind == Step.Kind.ASSISTANT, reversed(steps)))
    return without_thinking("".join(step.text for step in reversed(parts)))


def work_done(journal: Journal, *, with_answer: bool = True) -> str:
    """The attempt in brief, for the model to judge or reflect on."""
    steps = journal.own_steps()
    actions = []
    for step in steps:
        actions += [
            f"- {call['name']}({shorten(call['arguments'], 400)})" for call in step.data.get("calls", [])
        ]
        if step.kind == Step.Kind.TOOL:
            actions.append(f"  result: {shorten(step.text, 400)}")
    before = journal.current(Step.Kind.USER, Step.Kind.ASSISTANT)
    earlier = [step for step in before if step.position < journal.current(Step.Kind.USER)[-1].position]
    answer = next((step.text for step in journal.current(Step.Kind.REPAIR)), final_answer(steps))
    parts = {
        "Conversation before the task": "\n".join(
            f"{step.kind}: {shorten(step.text, 400)}" for step in earlier[-10:]
        ),
        "Task": journal.task,
        "Tool calls": "\n".join(actions[-_ACTIONS_SHOWN:]),
        "Images": "\n".join(image_records.listed(journal.task, journal.current())),
        "Answer": (answer or "(none)") if with_answer else "",
    }
    return "\n\n".join(f"{title}:\n{text}" for title, text in parts.items() if text)
