"""Arranges an attempt's steps for reading: each tool result under its call, long texts cut short."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models.functions import Length

from runs_app.models import Run, Step
from runs_app.reading import contrasts, selectors
from runs_app.reading.marks import Mark
from runs_app.reading.texts import PREVIEW, Renderer, Text
from runs_app.runs.blocks import as_text
from runs_app.runs.messages import take_call
from runs_app.runs.records import MAX_CALLS
from thrice.core.fields import Head
from thrice.core.redaction import secrets_in

STEPS_AT_ONCE = 200
# How many steps lead up to one that a link names, if it is not among the first.
_LEAD_UP = 20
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
    text: Text
    reasoning: Text | None = None
    exchanges: list["Exchange"] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    # It is the step that the address names.
    linked: bool = False
    # The same agent took the step before it.
    continues: bool = False

    @property
    def prose(self) -> bool:
        return self.step.kind != Step.Kind.TOOL

    @property
    def title(self) -> str:
        return _SYSTEM_PARTS.get(self.step.name, "") if self.step.kind == Step.Kind.SYSTEM else ""


@dataclass
class Exchange:
    # Its place among its step's calls, from 1.
    number: int
    name: str
    arguments: Text
    result: Turn | None = None
    # The arguments as they were sent, if a repair or a reviewer changed them.
    sent: Text | None = None
    # Set if its arguments are not the expected ones.
    expectation: contrasts.Expectation | None = None
    marks: list[Mark] = field(default_factory=list)
    linked: bool = False
    unfolded: bool = False


@dataclass
class Conversation:
    turns: list[Turn]
    # Where the part that is not loaded yet begins.
    more_from: int | None
    has_secrets: bool
    attempt: int
    # Begins each of its ids, on a page that shows several runs.
    prefix: str
    outline: selectors.Outline

    @property
    def marks_before(self) -> list[Mark]:
        return [mark for mark in self.outline.marks if self.turns and mark.step < self.turns[0].step.position]

    @property
    def marks_after(self) -> list[Mark]:
        return [mark for mark in self.outline.marks if self.more_from and mark.step >= self.more_from]

    @property
    def steps_after(self) -> int:
        return sum(position >= (self.more_from or 0) for position in self.outline.steps)

    def open_at(self, position: int, call: int = 0) -> None:
        """Highlights and unfolds a step, one of its calls, or the call that has this step as its result."""
        for turn in self.turns:
            named = turn.step.position == position
            if named and len(turn.exchanges) == 1 and not (turn.text.source or turn.marks):
                call = 1
            for each in turn.exchanges:
                answered = each.result is not None and each.result.step.position == position
                each.linked = each.unfolded = answered or (named and each.number == call)
            turn.linked = named and not any(each.linked for each in turn.exchanges)
            if turn.linked:
                for each in [each for each in turn.exchanges if each.marks] or turn.exchanges:
                    each.unfolded = True


def start_for(run: Run, linked: Step) -> int:
    """Where to begin reading so that the step is loaded, with what led up to it."""
    earlier = run.steps.filter(attempt=linked.attempt, position__lte=linked.position)
    if linked.position <= STEPS_AT_ONCE or earlier.count() <= STEPS_AT_ONCE:
        return 0
    spoken = earlier.filter(position__gt=linked.position - STEPS_AT_ONCE).exclude(kind=Step.Kind.TOOL)
    positions = list(spoken.values_list("position", flat=True)) or [linked.position]
    return max((at for at in positions if at <= linked.position - _LEAD_UP), default=positions[0])


def read(run: Run, attempt: int, start: int = 0, *, shared: bool = False) -> Conversation:
    """`shared` is for a page that shows other runs too."""
    steps, more_from = _window(run, attempt, start)
    outline = selectors.outline(run, attempt, None if start or more_from else steps)
    marks: defaultdict[tuple[int, int], list[Mark]] = defaultdict(list)
    for mark in outline.marks:
        marks[mark.place].append(mark)
    wrong = {
        (pair.call.step, pair.call.index): pair for pair in outline.pairs or [] if pair.call and pair.wrong
    }
    render = Renderer().text
    turns: list[Turn] = []
    unanswered: list[dict[str, Any]] = []
    for step in steps:
        prose = step.kind not in (Step.Kind.TOOL, Step.Kind.REPAIR)
        text = render(plan, prose=True) if (plan := step.data.get("plan")) else None
        turn = Turn(step, text or render(step.head, step.length, prose=prose), marks=marks[step.position, 0])
        if step.kind == Step.Kind.TOOL and (call := take_call(unanswered, step.data.get("call_id", ""))):
            exchange: Exchange = call["exchange"]
            exchange.result = turn
            exchange.marks += turn.marks
            exchange.sent = render(as_text(step.data["sent"])) if step.data.get("sent") else None
            continue
        if reasoning := step.data.get("reasoning"):
            turn.reasoning = render(reasoning, prose=True)
        if step.kind == Step.Kind.ASSISTANT:
            calls = step.data.get("calls", [])
            before = turns[-1].step if turns else None
            turn.continues = before is not None and (before.kind, before.name) == (step.kind, step.name)
            turn.exchanges = [
                Exchange(number, call["name"], render(call["arguments"]), marks=marks[step.position, number])
                for number, call in enumerate(calls, 1)
            ]
            for index, made in enumerate(turn.exchanges):
                if pair := wrong.get((step.position, index)):
                    made.expectation = contrasts.expectation(pair)
            unanswered = [
                {"id": call["id"], "exchange": made} for call, made in zip(calls, turn.exchanges, strict=True)
            ]
        turns.append(turn)
    has_secrets = bool(secrets_in([(step.head, step.data) for step in steps]))
    return Conversation(turns, more_from, has_secrets, attempt, f"run-{run.pk}-" if shared else "", outline)


def _window(run: Run, attempt: int, start: int) -> tuple[Sequence[Any], int | None]:
    """The steps to show, and the position of the next. It goes on until the last calls have their results."""
    rows = run.steps.filter(attempt=attempt).defer("text")
    rows = rows.annotate(head=Head("text", PREVIEW), length=Length("text"))
    steps = list(rows.filter(position__gte=start)[: STEPS_AT_ONCE + 1])
    calls = unanswered = 0
    for end, step in enumerate(steps):
        if step.kind == Step.Kind.TOOL and unanswered:
            unanswered -= 1
            if end == STEPS_AT_ONCE:
                steps += rows.filter(position__gt=step.position)[: unanswered + 1]
        elif end >= STEPS_AT_ONCE or calls >= MAX_CALLS:
            return steps[:end], step.position
        else:
            unanswered = len(step.data.get("calls", []))
            calls += unanswered
    return steps, None
