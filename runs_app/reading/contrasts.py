"""Two sets of arguments side by side, with what differs picked out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from runs_app.failures.expected_calls import Call, Pair
from runs_app.reading import texts
from runs_app.reading.parting import arguments_of
from runs_app.reading.texts import Text
from runs_app.runs.blocks import as_text
from thrice.core import json_tree

_OUTCOMES = {
    "wrong_arguments": "Wrong arguments",
    "missed": "Never made",
    "unexpected": "Unexpected",
    "matched": "As expected",
}


@dataclass(frozen=True)
class Expectation:
    pair: Pair
    expected: Text | None
    actual: Text | None

    @property
    def label(self) -> str:
        failed = self.pair.outcome == "missed" and self.pair.call
        return "Tried, and failed" if failed else _OUTCOMES[self.pair.outcome]


def expectations(pairs: Sequence[Pair]) -> list[Expectation]:
    """What went wrong comes first."""
    return [*map(expectation, sorted(pairs, key=lambda pair: pair.outcome == "matched"))]


def expectation(pair: Pair) -> Expectation:
    if pair.call is None or pair.expected is None:
        wanted = None if pair.expected is None else texts.tree(pair.expected)
        return Expectation(pair, wanted, texts.tree(pair.call.written) if pair.call else None)
    given = arguments_of(pair.call)
    expected = _in_order_of(pair.expected, given)
    listed = json_tree.parse(as_text(expected))
    picked = [
        path
        for path in json_tree.differences(listed, given)
        if path and (path[0] in pair.wrong or pair.outcome == "missed") and _is_listed(path, listed)
    ]
    return Expectation(pair, texts.tree(expected, picked), texts.tree(pair.call.written, picked))


def of_calls(one: Call | None, other: Call | None) -> list[Text | None]:
    picked = []
    if one and other and one.name == other.name:
        picked = list(json_tree.differences(arguments_of(one), arguments_of(other)))
    return [texts.tree(call.written, picked) if call else None for call in (one, other)]


def _is_listed(path: json_tree.Path, expected: Any) -> bool:
    """A key that nobody listed is no fault, but one item too many in a list is."""
    for key in path[:-1]:
        expected = expected[key]
    return isinstance(expected, list) or path[-1] in expected


def _in_order_of(value: Any, model: Any) -> Any:
    """With its keys in the other's order, so that the two can be read line by line."""
    if isinstance(value, dict) and isinstance(model, dict):
        return {key: _in_order_of(value[key], model.get(key)) for key in model | value if key in value}
    if isinstance(value, list) and isinstance(model, list):
        return [*map(_in_order_of, value, model), *value[len(model) :]]
    return value
