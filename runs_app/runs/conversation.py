"""Arranges an attempt's steps for reading: each tool result under its call, long texts cut short."""

from dataclasses import dataclass, field
from typing import Any

from django.db.models.functions import Length

from runs_app.models import Run, Step
from runs_app.runs.messages import take_call
from thrice.core.fields import Head
from thrice.core.redaction import secrets_in

PREVIEW = 6000
STEPS_AT_ONCE = 200
_SYSTEM_PARTS = {
    "prompt": "Instructions, playbooks and rules",
    "examples": "Examples from the rules",
    "memories": "Recalled from similar tasks",
    "long_term": "Long-term memory",
    "sections": "Sections of long playbooks",
    "notes": "Notes of today and yesterday",
    "reflections": "Lessons from earlier attempts",
    "effects": "What is already done",
}


@dataclass
class Turn:
    step: Step
    text: str
    length: int
    exchanges: list["Exchange"] = field(default_factory=list)

    @property
    def title(self) -> str:
        return _SYSTEM_PARTS.get(self.step.name, "") if self.step.kind == Step.Kind.SYSTEM else ""

    @property
    def cut(self) -> bool:
        return self.length > PREVIEW


@dataclass
class Exchange:
    name: str
    arguments: str
    cut: bool
    result: Turn | None = None


@dataclass
class Conversation:
    turns: list[Turn]
    # Where the part that is not loaded yet begins.
    more_from: int | None
    has_secrets: bool
    attempt: int
    # Begins each of its ids, on a page that shows several runs.
    prefix: str


def read(run: Run, attempt: int, start: int = 0, *, shared: bool = False) -> Conversation:
    """`shared` is for a page that shows other runs too."""
    steps = list(
        run.steps.filter(attempt=attempt, position__gte=start)
        .defer("text")
        .annotate(head=Head("text", PREVIEW), length=Length("text"))[: STEPS_AT_ONCE + 1]
    )
    turns: list[Turn] = []
    unanswered: list[dict[str, Any]] = []
    for step in steps[:STEPS_AT_ONCE]:
        turn = Turn(step, step.head, step.length)
        if step.kind == Step.Kind.TOOL and (call := take_call(unanswered, step.data.get("call_id", ""))):
            call["exchange"].result = turn
            continue
        if step.kind == Step.Kind.ASSISTANT:
            calls = step.data.get("calls", [])
            turn.exchanges = [
                Exchange(call["name"], call["arguments"][:PREVIEW], len(call["arguments"]) > PREVIEW)
                for call in calls
            ]
            unanswered = [
                {"id": call["id"], "exchange": made} for call, made in zip(calls, turn.exchanges, strict=True)
            ]
        turns.append(turn)
    more_from = steps[-1].position if len(steps) > STEPS_AT_ONCE else None
    has_secrets = bool(secrets_in([(step.head, step.data) for step in steps]))
    return Conversation(turns, more_from, has_secrets, attempt, f"run-{run.pk}-" if shared else "")
