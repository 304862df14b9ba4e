"""Completes the conversation before a draft, and before a later turn of a session. No database here."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import count
from typing import TypeVar

from rules_app.checks.work import Said, ToolUse, Work
from runs_app.images import markers
from thrice.core.redaction import MASK, mask_secrets
from thrice.core.text import canonical_json

Part = TypeVar("Part", Said, ToolUse)


def before_call(work: Work, call: ToolUse) -> tuple[Work, ToolUse]:
    """All that was known when a draft's call was asked for, and the call in its place.

    The work's last step may have asked for it already, with other arguments if it has been repaired since.
    """
    last = max((each.step for each in work.said), default=0)
    waiting = [
        at
        for at, each in enumerate(work.calls)
        if each.step == work.step and (each.step or 0) >= last and each.result is None and each.made
        if each.name == call.name and each.step is not None
    ]
    same = [at for at in waiting if work.calls[at].arguments == call.arguments]
    if not (same or len(waiting) == 1):
        return replace(work, step=None), call
    listed = work.calls[at := (same or waiting)[0]]
    placed = replace(call, step=listed.step, index=listed.index, mutating=call.mutating and listed.mutating)
    return replace(work.before(at), now=work.now), placed


def with_calls(work: Work, calls: Sequence[ToolUse]) -> Work:
    """With those of the calls that it does not hold already."""
    held = [*work.history, *work.calls]
    return replace(work, calls=[*work.calls, *(_lacking(calls, held, _of_call) if held else calls)])


def holds_all(work: Work, turns: int, calls: int) -> bool:
    """Whether it repeats as many requests and calls as its session's earlier turns had."""
    said, called = _repeated(work)
    return sum(each.role == "user" for each in said) >= turns and len(called) >= calls


def after_turns(work: Work, turns: Sequence[Work]) -> Work:
    """With what it lacks of its session's earlier turns, which are given oldest first.

    Applications resend all of the history with each turn, or its words without the calls, or a part, or none.
    """
    earlier = [
        each
        for at, turn in enumerate(turns)
        for each in turn.conversation
        if (at == 0 or (each.step or 0) >= turn.start)
        and not (isinstance(each, Said) and each.role == "system")
    ]
    said, called = _repeated(work)
    lacking = {
        *map(id, _lacking([each for each in earlier if isinstance(each, Said)], said, _of_message)),
        *map(id, _lacking([each for each in earlier if isinstance(each, ToolUse)], called, _of_call)),
    }
    restored = list(zip(count(1 - len(lacking)), (each for each in earlier if id(each) in lacking)))
    return replace(
        work,
        said=[*(each._replace(step=at) for at, each in restored if isinstance(each, Said)), *work.said],
        history=[
            *(replace(each, step=at) for at, each in restored if isinstance(each, ToolUse)),
            *work.history,
        ],
        after_outside_turns=work.executed and not all(turn.executed for turn in turns),
    )


def _repeated(work: Work) -> tuple[list[Said], list[ToolUse]]:
    """What may be from earlier turns: all before the user's last message, and calls with no known step."""
    request = max((each.step for each in work.said if each.role == "user"), default=0)
    return (
        [each for each in work.said if each.step < request],
        [each for each in (*work.history, *work.calls) if each.step is None or each.step < request],
    )


def _lacking(
    wanted: Sequence[Part], held: Iterable[Part], key: Callable[[Part, bool], Hashable]
) -> list[Part]:
    """Of several that are alike it takes the latest to be held, since a history is cut at its start."""
    keys = [key(each, False) for each in wanted]
    # A stored turn has lost its secrets, and a draft has not.
    masked = any(MASK in str(each) for each in keys)
    left = Counter(key(each, masked) for each in held)
    lacking = []
    for each, its_key in zip(reversed(wanted), reversed(keys), strict=True):
        left[its_key] -= 1
        if left[its_key] < 0:
            lacking.append(each)
    return lacking[::-1]


def _of_call(call: ToolUse, masked: bool) -> Hashable:
    asked = call.arguments if call.original is None else call.original
    return call.name, canonical_json(mask_secrets(asked) if masked else asked)


def _of_message(said: Said, masked: bool) -> Hashable:
    return said.role, markers.words(mask_secrets(said.text) if masked else said.text).strip()
