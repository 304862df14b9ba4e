"""What an agent did, in the one form that checks read, wherever the agent ran. No database here."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rules_app.checks.judge import LONGEST
from runs_app.images import markers
from runs_app.images import records as image_records
from runs_app.runs.messages import Turn, exchanges
from thrice.core.errors import Invalid
from thrice.core.text import parse_json, shorten

# Characters kept free for the lines round the calls, when work is written out for a judge.
_HEADINGS = 100


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: dict[str, Any]
    # A tool is taken to change something unless it is known to be read-only.
    mutating: bool = True
    # Its result was an error.
    failed: bool = False
    # False if it is known never to have reached the tool.
    made: bool = True
    # The arguments as the model wrote them, if a repair or a reviewer changed them.
    original: dict[str, Any] | None = None

    def __str__(self) -> str:
        return f"{self.name}({shorten(json.dumps(self.arguments, ensure_ascii=False), 600)})"


@dataclass(frozen=True)
class Work:
    answer: str
    calls: Sequence[ToolUse] = ()
    # The calls of the conversation's turns before the task. They are not judged again.
    history: Sequence[ToolUse] = ()
    # The answer as the model wrote it, if it was repaired.
    original: str | None = None
    # The ids of the rules for which the answer or a call was repaired.
    repaired: Collection[int] = ()
    # A line for each of its images, which only a judge reads.
    images: Sequence[str] = field(default=(), compare=False)

    @property
    def as_made(self) -> "Work":
        return replace(self, calls=[call for call in self.calls if call.made])

    @property
    def as_asked(self) -> "Work":
        """What would have happened had nothing stopped, repaired or edited it."""
        calls = [
            call if call.original is None else replace(call, arguments=call.original) for call in self.calls
        ]
        return Work(self.original or self.answer, calls, self.history)

    def before(self, index: int) -> "Work":
        """The work as it stood when the call at that index was about to be made."""
        return Work("", self.calls[:index], self.history)

    def __str__(self) -> str:
        """For a judge. The earliest calls give way to the answer, but the calls keep half the room."""
        room = max(LONGEST - len(self.answer), LONGEST // 2) - _HEADINGS
        shown: list[str] = []
        for line in map(str, reversed(self.calls)):
            if (room := room - len(line) - 1) < 0:
                shown.insert(0, f"({len(self.calls) - len(shown)} earlier calls are left out)")
                break
            shown.insert(0, line)
        return "\n".join(["Tool calls:", *(shown or ["(none)"]), "", "Answer:", self.answer])


def read_attempt(
    steps: Sequence[Turn],
    task: str,
    answer: str,
    mutating: Mapping[str, bool],
    *,
    executed: bool,
    history: int = 0,
) -> Work:
    """The work in an attempt's steps. `mutating` has, by name, the tools that are set up here.

    `history` is how many of the steps are known to repeat a session's earlier turns.
    """
    asking = [
        at for at, step in enumerate(steps) if step.kind == "user" and markers.same_words(step.text, task)
    ]
    # The executor puts the task last. A report may be of a whole conversation that began with the task, and
    # in which the user said the same again. Nothing tells which, so it gets the stricter reading.
    start = history or (asking[-1 if executed else 0] if asking else 0)
    return Work(
        markers.words(answer),
        list(_calls(steps[start:], mutating, executed)),
        list(_calls(steps[:start], mutating, executed)),
        next((step.data.get("original") for step in steps if step.kind == "repair"), None),
        {rule_id for step in steps for rule_id in step.data.get("repaired", [])},
        image_records.listed(task, steps, answer),
    )


def arguments_in(written: str) -> dict[str, Any]:
    """Some tools take bare text. It becomes an argument named `input`, so that bans still read it."""
    try:
        arguments = parse_json(written)
    except Invalid:
        arguments = written
    return arguments if isinstance(arguments, dict) else {"input": arguments} if arguments else {}


def _calls(steps: Sequence[Turn], mutating: Mapping[str, bool], executed: bool) -> Iterator[ToolUse]:
    results = {id(call): result for call, result in exchanges(steps)}
    for call in (call for step in steps if step.kind == "assistant" for call in step.data.get("calls", [])):
        result = results.get(id(call))
        # A report may leave results out, but the executor records one for every call that it takes up.
        if result is None and executed:
            continue
        notes, asked = result.data if result else {}, arguments_in(call["arguments"])
        made = not notes.get("not_made")
        # If the executor called a tool that is not set up, that was a built-in one, which sends nothing out,
        # or one that has since been removed, whose calls got an idempotency key if it mutated.
        presumed = "key" in notes if executed and made else call.get("mutating", True)
        yield ToolUse(
            call["name"],
            notes.get("sent", asked),
            mutating.get(call["name"], presumed),
            failed=bool(result and result.is_error),
            made=made,
            original=asked if "sent" in notes else None,
        )
