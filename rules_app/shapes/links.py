"""Finds what ties a call to an earlier one: an argument that the earlier one was given or returned."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from rules_app.checks.clauses import Compare, Field, Pick, Step
from rules_app.checks.clauses.nodes import Path
from rules_app.shapes.inference import Shape
from thrice.core.redaction import MASK

_MOST_PER_TOOL = 4
_ID_NAME = re.compile(
    r"(?i:(?:^|_)(?:id|uuid|key|number|code|path|file|url|uri|email|slug|sku|ref|ts)$)|Id$|ID$"
)


class Call(NamedTuple):
    tool: str
    args: dict[str, Any]
    result: Any
    failed: bool


@dataclass(frozen=True)
class Link:
    # The earlier tool.
    tool: str
    argument: tuple[str, ...]
    # From "args" or "result" of the earlier call. One that ends at `VALUES` means a map's keys.
    source: Path
    # How many recorded calls it tied.
    calls: int = 0
    # The argument's values look like ids, whatever it is called.
    of_ids: bool = False

    @property
    def where(self) -> Compare:
        ours, theirs = Field(("args", *self.argument)), Field(("earlier", *self.source))
        if self.source[-1] in (Step.EACH, Step.VALUES):
            return Compare(Field(theirs.path[:-1]), "includes", ours)
        return Compare(theirs, "is", ours, "some" if theirs.lists else "every")

    @property
    def item(self) -> Path | None:
        """The path to the one item that the argument names, where the earlier call held many."""
        lists = Field(self.source).lists
        if not lists or self.source[-1] is Step.EACH:
            return None
        return (*self.source[: lists[0]], Pick(tuple(map(str, self.source[lists[0] + 1 :])), self.argument))

    def ties(self, arguments: dict[str, Any], earlier: Call) -> bool:
        """Whether a call with these arguments is about what the earlier call was about."""
        wanted, found = values_at(arguments, self.argument), earlier._asdict()
        if self.source[-1] is Step.VALUES:
            keyed = [each for each in values_at(found, self.source[:-1]) if isinstance(each, dict)]
            return any(key in wanted for each in keyed for key in each)
        return any(each in wanted for each in values_at(found, self.source))


@dataclass(frozen=True)
class ToolShape:
    name: str
    arguments: Shape
    # Of the calls that did not fail. It has no types if there were none.
    result: Shape
    links: list[Link]
    # How many calls this was read from.
    calls: int

    @property
    def parameters(self) -> dict[str, Any]:
        """A JSON Schema of its arguments."""
        return {"type": "object", "properties": {}} | self.arguments.schema()


def values_at(value: Any, path: Path) -> list[Any]:
    found = [value]
    for step in path:
        if step is Step.EACH:
            found = [item for each in found if isinstance(each, list) for item in each]
        else:
            found = [each[step] for each in found if isinstance(each, dict) and step in each]
    return found


def find(conversations: Sequence[Sequence[Call]], shapes: Mapping[str, Shape]) -> dict[str, list[Link]]:
    """By tool, its links, the likeliest first. `shapes` has each tool's `args` and `result` as fields."""
    tied: Counter[tuple[str, Link]] = Counter()
    fields = {tool: dict(shape.walk()) for tool, shape in shapes.items()}
    for calls in conversations:
        sources: dict[Any, set[tuple[str, Path]]] = defaultdict(set)
        for call in calls:
            found = list(_ids({"args": call.args, "result": call.result}, shapes[call.tool], ()))
            for path, value in found:
                if path[0] == "args" and not Field(path).lists:
                    argument = tuple(map(str, path[1:]))
                    of_ids = fields[call.tool][path].of_ids
                    tied.update(
                        (call.tool, Link(tool, argument, source, of_ids=of_ids))
                        for tool, source in sources[value]
                    )
            for path, value in () if call.failed else found:
                sources[value].add((call.tool, path))
    # An agent that never looks an order up has no call to show the link, so names count too.
    for tool, shape in shapes.items():
        for name in filter(_ID_NAME.search, shape.fields["args"].fields):
            for other in (other for other in shapes if name in shapes[other].fields["args"].fields):
                tied[
                    tool, Link(other, (name,), ("args", name), of_ids=fields[tool]["args", name].of_ids)
                ] += 0
    links: dict[str, list[Link]] = defaultdict(list)
    for (tool, link), count in sorted(tied.items(), key=lambda pair: _rank(pair[0][1], pair[1])):
        if sum(each.tool == link.tool for each in links[tool]) < _MOST_PER_TOOL:
            links[tool].append(replace(link, calls=count))
    return links


def names_a_record(link: Link) -> bool:
    """Two calls that share a city or a date need not be about the same thing."""
    return link.of_ids or bool(_ID_NAME.search(link.argument[-1]))


def _rank(link: Link, count: int) -> tuple[Any, ...]:
    return not names_a_record(link), bool(Field(link.source).lists), -count, link.source[0], str(link)


def _ids(value: Any, shape: Shape, path: Path) -> Iterator[tuple[Path, Any]]:
    """The values that could name something, down to the items of one list."""
    if isinstance(value, dict) and shape.keyed:
        yield from (((*path, Step.VALUES), key) for key in value if not Field(path).lists)
    elif isinstance(value, dict):
        for name in value.keys() & shape.fields.keys():
            yield from _ids(value[name], shape.fields[name], (*path, name))
    elif isinstance(value, list):
        for item in value[:200] if shape.items and not shape.keyed and not Field(path).lists else ():
            yield from _ids(item, shape.items or Shape(), (*path, Step.EACH))
    elif isinstance(value, str):
        if 0 < len(value) <= 300 and MASK not in value:
            yield path, value
    elif type(value) is int and (value > 999 or _ID_NAME.search(str(path[-1]))):
        yield path, value
