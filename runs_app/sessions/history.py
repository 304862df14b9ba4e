"""Puts a session's turns in order, and tells a turn's own steps from the history that it repeats.

Applications resend the whole history with each turn, or a trimmed or summarised part of it, or none.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

# Texts are compared by this many characters from their start.
COMPARED = 300


class Link(NamedTuple):
    """What ties a turn to the one before it."""

    run: int
    answer: str
    # The last answer in the history that it was given. Empty if it had none, or its own time places it.
    follows: str


class Message(NamedTuple):
    position: int
    kind: str
    # The start of its text, or all of it for a system message.
    text: str

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.text.strip()


class History(NamedTuple):
    # The position of the first step that is the turn's own.
    start: int
    # How many steps before that one are not system messages.
    repeated: int = 0
    # The steps before it that no earlier turn had, such as a changed prompt or a summary.
    changed: tuple[Message, ...] = ()


def in_order(turns: Sequence[Link]) -> list[int]:
    """The runs in the order given, except that a turn comes after the one whose answer it quotes."""
    answers = {turn.answer for turn in turns}
    placed: list[Link] = []
    given: set[str] = set()
    early: dict[str, list[Link]] = defaultdict(list)
    for turn in turns:
        quotes_another = turn.follows in answers and turn.follows not in ("", turn.answer)
        if quotes_another and turn.follows not in given:
            early[turn.follows].append(turn)
            continue
        ready = [turn]
        while ready:
            placed.append(each := ready.pop(0))
            given.add(each.answer)
            ready += early.pop(each.answer, [])
    order = [turn.run for turn in placed]
    # Turns that quote each other cannot be put right.
    return list(dict.fromkeys([*order, *(turn.run for turn in turns)]))


def history_in(steps: Sequence[Message], first: int, seen: Collection[tuple[str, str]]) -> History:
    """`steps` may lack the middle of a long history, which begins at position `first`.

    The last request and all that follows it is always the turn's own, since people do repeat themselves.
    """
    request = max((at for at, step in enumerate(steps) if step.kind == "user"), default=0)
    before = steps[:request]
    # A user's "yes" or a tool's "ok" may come twice, so only an answer shows how far the history goes.
    answered = [
        at for at, step in enumerate(before) if step.kind == "assistant" and step.text and step.key in seen
    ]
    end = answered[-1] + 1 if answered else 0
    # A result whose call is history is history too, as is a request that went unanswered.
    while end < request and (steps[end].kind in ("system", "tool") or steps[end].key in seen):
        end += 1
    if not end:
        return History(first)
    prompts = sum(step.kind == "system" for step in steps[:end])
    changed = (step for step in steps[:end] if step.kind != "tool" and step.text and step.key not in seen)
    return History(steps[end].position, steps[end].position - first - prompts, tuple(changed))
