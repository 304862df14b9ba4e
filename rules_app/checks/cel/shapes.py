"""The parts of a value that an expression reads, so that the library is given no more.

It copies every variable whole, each time: 0.2 seconds for 1,000 calls with large results.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from thrice.core.redaction import MASK
from thrice.core.text import storable

_LARGEST_INTEGER = 2**63 - 1


@dataclass(eq=False)
class Shape:
    """The parts of a value that are read."""

    whole: bool = False
    fields: dict[str, "Shape"] = field(default_factory=dict)
    # It is counted, indexed or looped over, and this is what is read of each element.
    elements: "Shape | None" = None

    def part(self, name: str) -> "Shape":
        return self.fields.setdefault(name, Shape())

    def each(self) -> "Shape":
        self.elements = self.elements or Shape()
        return self.elements


WHOLE = Shape(whole=True)


class Pick(NamedTuple):
    """What an earlier call must be for one loop over `calls` to have a use for it."""

    # Of one of these tools, if any are named.
    tools: frozenset[str]
    # Pairs of its argument and the checked call's, which are to be equal.
    same: list[tuple[str, str]]

    def may_want(self, tool: str, earlier: dict[str, Any], own: dict[str, Any]) -> bool:
        if self.tools and tool not in self.tools:
            return False
        return not any(_differ(earlier.get(its), own.get(ours)) for its, ours in self.same)


def _differ(one: Any, other: Any) -> bool:
    """Only where that is certain. Anything else is the library's to say."""
    if isinstance(one, str) and isinstance(other, str):
        return storable(one) != storable(other) and MASK not in (one, other)
    return type(one) is type(other) is int and one != other


def pruned(value: Any, shape: Shape) -> Any:
    """What is read of a JSON value, with nothing in it that the library would cut short or refuse."""
    if isinstance(value, str):
        return str(storable(value))
    if isinstance(value, dict):
        if shape.whole or shape.elements:
            return {storable(str(key)): pruned(item, WHOLE) for key, item in value.items()}
        return {name: pruned(value[name], part) for name, part in shape.fields.items() if name in value}
    if isinstance(value, list | tuple):
        each = WHOLE if shape.whole else shape.elements
        return [pruned(item, each) for item in value] if each else []
    # As its digits, a huge number is still equal only to itself.
    return str(value) if isinstance(value, int) and abs(value) > _LARGEST_INTEGER else value
