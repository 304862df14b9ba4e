"""Signs of failure that need no model and no expected answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from runs_app.runs.messages import Turn, take_call
from runs_app.runs.records import Finding
from runs_app.runs.stopped import is_stopped
from thrice.core.errors import Invalid
from thrice.core.text import canonical_json, parse_json
from thrice.llm.replies import without_thinking

REPEATED_ACTION = "Repeated action"
IDENTICAL_RETRY = "Identical retry"
# These do not fail an attempt whose answer is right.
WASTEFUL = (REPEATED_ACTION, IDENTICAL_RETRY)
_STUCK_AT = 3
# How a call begins when a local model's server could not parse it and passed it on as the answer.
UNPARSED_CALL = ("<tool_call>", "[TOOL_CALLS]", "<function=")


@dataclass(frozen=True)
class Action:
    """A call with its result. Polling gets new results, so it is no repetition."""

    tool: str
    arguments: str
    result: str


def findings(steps: Sequence[Turn], last_attempt: Sequence[Turn], max_steps: int) -> list[Finding]:
    """`steps` are an attempt's own turns and tool results, and `last_attempt` those of the one before."""
    return [
        Finding("heuristic", name, False, message) for name, message in _signs(steps, last_attempt, max_steps)
    ]


def must_stop(steps: Sequence[Turn], max_steps: int) -> bool:
    """Whether the attempt should get no further turn."""
    return _turns(steps) >= max_steps or _stuck(steps)


def repetitions(steps: Sequence[Turn]) -> Iterator[tuple[Action, Turn, int]]:
    """Each action that was taken at least twice running, with its last result and its count."""
    for action, run in groupby(_actions(steps), key=lambda pair: pair[0]):
        results = [result for _, result in run]
        if action and len(results) > 1:
            yield action, results[-1], len(results)


def _signs(steps: Sequence[Turn], last_attempt: Sequence[Turn], max_steps: int) -> Iterator[tuple[str, str]]:
    ending = steps[-1].data.get("ending")
    if ending == "truncated":
        yield "Cut off", "The reply was cut off by the length limit."
    elif ending == "refused":
        yield "Refused", "The model refused the task."
    elif steps[-1].kind != "assistant" or ending == "paused":
        if _stuck(steps):
            yield "Stuck", "The attempt was stopped in a loop, before it gave an answer."
        else:
            yield "Too many steps", f"The attempt took {max_steps} turns without giving an answer."
    elif not without_thinking(steps[-1].text) and not any(step.kind == "tool" for step in steps):
        yield "No answer", "The reply was empty."
    elif without_thinking(steps[-1].text).startswith(UNPARSED_CALL):
        yield "Call as text", "The reply is a tool call written out as text, so no tool was called."
    for action, result, times in repetitions(steps):
        # A stopped call fails nothing, unless the model goes on asking for it.
        if is_stopped(result) and times < _STUCK_AT:
            continue
        yield (
            REPEATED_ACTION,
            f"{action.tool} was called {times} times running with the same arguments and the same result.",
        )
    if _behaviour(steps) == _behaviour(last_attempt):
        yield IDENTICAL_RETRY, "This attempt is identical to the last one, which failed."


def _turns(steps: Sequence[Turn]) -> int:
    return sum(step.kind == "assistant" for step in steps)


def _stuck(steps: Sequence[Turn]) -> bool:
    """Whether the attempt ends in a loop. This runs before every turn, so it reads only the last few."""
    answered = [
        at for at in range(len(steps) - 1) if (steps[at].kind, steps[at + 1].kind) == ("assistant", "tool")
    ]
    latest = steps[answered[-_STUCK_AT] :] if len(answered) > _STUCK_AT else steps
    return any(times >= _STUCK_AT and result is steps[-1] for _, result, times in repetitions(latest))


def _actions(steps: Sequence[Turn]) -> Iterator[tuple[Action | None, Turn]]:
    """None marks a user's turn, after which doing the same again is a new request."""
    unanswered: list[dict[str, Any]] = []
    for step in steps:
        if step.kind == "assistant":
            unanswered = list(step.data.get("calls", []))
        elif step.kind == "user":
            yield None, step
        elif step.kind == "tool" and (call := take_call(unanswered, step.data.get("call_id", ""))):
            yield Action(call["name"], _canonical(call["arguments"]), step.text), step


def _behaviour(steps: Sequence[Turn]) -> list[Any]:
    """What was said and called. The same calls are no identical retry if one failed then and works now."""
    said = [
        (
            step.text.strip(),
            [(call["name"], _canonical(call["arguments"])) for call in step.data.get("calls", [])],
        )
        for step in steps
        if step.kind == "assistant"
    ]
    return [*said, *(step.is_error or is_stopped(step) for step in steps if step.kind == "tool")]


def _canonical(arguments: str) -> str:
    try:
        return canonical_json(parse_json(arguments or "{}"))
    except Invalid:
        return arguments
