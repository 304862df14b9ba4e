"""Finds the spans in which different instrumentors tell of one call. No database here.

Two spans are twins if their sources differ, one lasts within the other, and they agree in what both say. A
retry or a repeat comes later, and calls that are made side by side share a source, so those still count.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from runs_app.ingest.otlp import dialogue
from runs_app.ingest.otlp.spans import MODEL, Span
from runs_app.runs.records import StepRecord

# A twin is looked for among this many of the calls that began last.
_LOOKED_AT = 64
# A callback may be told of a call's start or end late, by this share of the call or these nanoseconds.
_SLACK, _LEAST_SLACK = 0.1, 5_000_000
# Instrumentors cut long texts at different lengths, and hide some under these words.
_COMPARED = 200
_HIDDEN = ("__REDACTED__", "[REDACTED]", "<redacted>")


class _Account:
    """One span's account of a call."""

    def __init__(self, span: Span) -> None:
        self.span = span

    @cached_property
    def asked(self) -> list[str]:
        """What was sent, in parts that an instrumentor may leave out."""
        if self.span.kind != MODEL:
            return [_values(self.span.request)]
        latest = {step.kind: step for step in self.span.prompts}
        return [_said([latest[kind]] if kind in latest else []) for kind in ("system", "user")]

    @cached_property
    def answered(self) -> str:
        return _said(self.span.outputs) if self.span.kind == MODEL else _values(self.span.answer)


def find(spans: Sequence[Span]) -> list[list[Span]]:
    """Each call that has several spans. `spans` are of models and tools, in the order in which they began."""
    # Mostly one instrumentor saw each kind of call.
    ways = {(span.kind == MODEL or span.name, span.source) for span in spans}
    if len(ways) == len(dict(ways)):
        return []
    calls: dict[str, list[list[_Account]]] = defaultdict(list)
    for span in spans:
        account, earlier = _Account(span), calls["" if span.kind == MODEL else f"tool {span.name}"]
        fitting = [
            call
            for call in earlier[-_LOOKED_AT:]
            if call[0].span.end >= span.start and all(_are_twins(other, account) for other in call)
        ]
        if fitting:
            min(fitting, key=lambda call: _apart(call[0].span, span)).append(account)
        else:
            earlier.append([account])
    return [[each.span for each in call] for same in calls.values() for call in same if len(call) > 1]


def _apart(one: Span, other: Span) -> int:
    return abs(one.start - other.start) + abs(one.end - other.end)


def _are_twins(first: _Account, second: _Account) -> bool:
    one, other = first.span, second.span
    if one.source == other.source or (one.error is None) != (other.error is None):
        return False
    if one.call_id and other.call_id:
        return one.call_id == other.call_id
    shorter, longer = sorted((one.end - one.start, other.end - other.start))
    shared = min(one.end, other.end) - max(one.start, other.start)
    if shared <= 0 or not _fills(shared, shorter):
        return False
    # `gpt-4o` may also be `openai/gpt-4o` or `gpt-4o-2024-08-06`.
    models = sorted((span.model.lower().rpartition("/")[2] for span in (one, other)), key=len)
    if models[0] not in models[1]:
        return False
    said = zip([*first.asked, first.answered], [*second.asked, second.answered], strict=True)
    pairs = [sorted(pair, key=len) for pair in said if all(pair)]
    # Frameworks write a tool's result in too many ways, so it is compared only if its arguments cannot be.
    agreed = [_same(*pair) for pair in pairs] if one.kind == MODEL else [_wraps(*pair) for pair in pairs[:1]]
    # Some count cached input and some do not, so the input decides only where there are no words.
    counted = list(zip(one.tokens, other.tokens, strict=True))[bool(agreed) :]
    agreed += [mine == theirs for mine, theirs in counted if mine and theirs]
    return all(agreed) if agreed else _fills(shared, longer)


def _fills(shared: int, length: int) -> bool:
    return length - shared <= max(_SLACK * length, _LEAST_SLACK)


def _same(shorter: str, longer: str) -> bool:
    return shorter == longer or (len(shorter) > _COMPARED and longer.startswith(shorter[:-30]))


def _wraps(shorter: str, longer: str) -> bool:
    """A framework wraps a tool's arguments and result in objects of its own."""
    return _same(shorter, longer) or set(shorter.split("\n")) <= set(longer.split("\n"))


def _said(steps: list[StepRecord]) -> str:
    words = ["".join(step.text.split()) for step in steps if step.text not in _HIDDEN]
    made = (call for step in steps for call in step.data.get("calls", []))
    return "".join(words + [call["name"] + _values(call["arguments"]) for call in made])


def _values(value: Any, depth: int = 0) -> str:
    """The plain values in JSON, one to a line, whatever its spacing and the order of its keys."""
    value = dialogue.parsed(value) if depth < 10 else json.dumps(value)
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list):
        return "\n".join(filter(None, (_values(item, depth + 1) for item in value)))
    return "" if value is None or value in _HIDDEN else "".join(str(value).split())
