"""Puts a conversation into the shape that every server accepts, whoever wrote it.

How a turn is repaired depends only on earlier turns. So the start of a growing conversation stays the same,
and the provider's prompt cache keeps working.
"""

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from thrice.core.errors import Invalid
from thrice.core.text import parse_json
from thrice.llm import images
from thrice.llm.chat import Message, ToolCall

NO_RESULT = "No result was recorded for this call."
GO_ON = "Continue."
# Marks a raw turn that was written without the reasoning of the turns before it.
AFRESH = "afresh"
_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")


def system_parts(messages: Sequence[Message]) -> list[str]:
    return [message.text for message in messages if message.role == "system" and message.text.strip()]


def turns(messages: Sequence[Message], kind: str, source: str, *, tools_show: bool = True) -> list[Message]:
    """All but the system messages, with each call answered straight after its turn, under the same id.

    Only the turns that this very model wrote keep their raw form. An assistant's turn can hold no images, nor
    can a result unless `tools_show`, so theirs follow in a user's turn.
    """
    mended: list[Message] = []
    taken: set[str] = set()
    for turn, following in _exchanges(messages):
        results, others = _pair(turn.calls if turn else (), following)
        if turn:
            if not (turn.raw and turn.raw.get("kind") == kind and turn.raw.get("source", source) == source):
                turn = replace(turn, raw=None, calls=tuple(_portable(call, taken) for call in turn.calls))
            taken |= {call.id for call in turn.calls}
            mended.append(turn)
            mended += [replace(result, call_id=c.id) for c, result in zip(turn.calls, results, strict=True)]
            if moved := [
                *images.sent(turn),
                *(each for r in results if not tools_show for each in images.sent(r)),
            ]:
                said = f"For your reference, from above: {' '.join(each.label for each in moved)}"
                mended.append(Message("user", said, images=tuple(moved)))
        mended += others
    if not mended or (mended[-1].role == "assistant" and not mended[-1].raw):
        mended.append(Message("user", GO_ON))
    return mended


def without_stale_reasoning(messages: Sequence[Message], source: str) -> list[Message]:
    """Reasoning that was once left out stays out: later turns are bound to a conversation without it."""
    raws = [message.raw or {} for message in messages]
    start = max((at for at, raw in enumerate(raws) if raw.get(AFRESH) and raw["source"] == source), default=0)
    return [*(replace(message, raw=None) for message in messages[:start]), *messages[start:]]


def call_ids(messages: Sequence[Message]) -> set[str]:
    return {call.id for message in messages for call in message.calls}


def own_id(given: Any, taken: set[str]) -> str:
    """Takes the id of a call that has just arrived, or a new one if it is missing or in use."""
    chosen = given if isinstance(given, str) and given and given not in taken else f"call_{uuid.uuid4().hex}"
    taken.add(chosen)
    return chosen


def portable_name(tool: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", tool)[:64] or "unnamed"


def _exchanges(messages: Sequence[Message]) -> Iterator[tuple[Message | None, list[Message]]]:
    """Each assistant turn with what follows it, after whatever precedes the first."""
    turn: Message | None = None
    following: list[Message] = []
    for message in messages:
        if message.role == "assistant":
            yield turn, following
            turn, following = message, []
        elif message.role != "system":
            following.append(message)
    yield turn, following


def _pair(calls: Sequence[ToolCall], following: list[Message]) -> tuple[list[Message], list[Message]]:
    """A result for each call, by id and failing that in order, and what is left, as the user's words."""
    left = list(following)
    known = {call.id for call in calls} - {""}

    def take(call: ToolCall, *, by_id: bool) -> Message | None:
        for place, message in enumerate(left):
            fits = message.call_id == call.id if by_id else message.call_id not in known
            if message.role == "tool" and fits:
                return left.pop(place)
        return None

    named = [take(call, by_id=True) if call.id else None for call in calls]
    results = [
        result or take(call, by_id=False) or Message("tool", NO_RESULT, is_error=True)
        for call, result in zip(calls, named, strict=True)
    ]
    return results, [
        Message(
            "user", f"A tool returned: {each.text}" if each.role == "tool" else each.text, images=each.images
        )
        for each in left
    ]


def _portable(call: ToolCall, taken: set[str]) -> ToolCall:
    chosen, number = call.id, len(taken)
    while chosen in taken or not _PORTABLE_ID.fullmatch(chosen):
        number += 1
        chosen = f"call_{number}"
    taken.add(chosen)
    return ToolCall(
        chosen, portable_name(call.name), json.dumps(_as_object(call.arguments), ensure_ascii=False)
    )


def _as_object(arguments: str) -> dict[str, Any]:
    try:
        parsed = parse_json(arguments.strip() or "{}")
    except Invalid:
        parsed = None
    return parsed if isinstance(parsed, dict) else {"unreadable_arguments": arguments}
