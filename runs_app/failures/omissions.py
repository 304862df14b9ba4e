"""Finds the step at which to read about a call that was never made. No database here."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from runs_app.failures.expected_calls import Pair, StepLike, turn_start
from runs_app.sessions.turns import RunLike
from thrice.core.derived.words import stem

# So much of each of the agent's messages is read.
_READ = 2000
_SHORTEST_VALUE = 4


def untried(pairs: Sequence[Pair]) -> dict[str, list[Pair]]:
    """By tool, the missed calls that have no step of their own."""
    found: dict[str, list[Pair]] = {}
    for pair in pairs:
        if pair.call is None:
            found.setdefault(pair.name, []).append(pair)
    return found


def places(run: RunLike, steps: Sequence[StepLike], pairs: Sequence[Pair]) -> dict[str, int | None]:
    """By tool, where the agent last spoke of a call's business: it declined, put it off or called it done.

    A last step is often a mere farewell, and is taken only if no other speaks of the call.
    """
    if not (missed := untried(pairs)):
        return {}
    since = turn_start(run, steps)
    own = (step for step in steps if step.kind == "assistant" and step.position >= since)
    said = {step.position: step.text[:_READ] for step in own}
    words = {at: stems(text) for at, text in said.items()}
    return {tool: _place(some[0], said, words) for tool, some in missed.items()}


def _place(pair: Pair, said: Mapping[int, str], words: Mapping[int, set[str]]) -> int | None:
    named = stems(pair.name.rpartition("__")[2])
    values = {value for value in _texts(pair.expected) if len(value) >= _SHORTEST_VALUE}
    found = {at: named & words[at] | {value for value in values if value in said[at]} for at in said}
    spread = Counter(word for some in found.values() for word in some)
    scores = {at: math.fsum(math.log(1 + len(said) / spread[word]) for word in found[at]) for at in said}
    best = max(scores.values(), default=0)
    return max((at for at, score in scores.items() if score >= best / 2), default=None)


def stems(text: str) -> set[str]:
    """Names are cut into words too, so that `cancelOrder` finds "cancelled" and "cancellation"."""
    return {stem(word.lower()) for word in set(re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]+", text))}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
