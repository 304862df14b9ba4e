"""Works out the shape of values: their types and fields, and the few values that some keep to."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from rules_app.checks.clauses.nodes import Path, Step
from thrice.core.redaction import MASK

_DEEPEST = 6
_MOST_FIELDS = 60
_MOST_ITEMS = 20
_MOST_COMMON = 12
_TYPES = {dict: "object", list: "array", bool: "boolean", int: "integer", float: "number", type(None): "null"}
_ID = re.compile(r"\d{3}|^\d+$|[@/]|^[0-9a-f-]{16,}$")
PREFIXED = re.compile(r"([A-Za-z][A-Za-z_-]+?)[_-]?\d{3,}")
_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:[-+:.\dZ]+)?$|[A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} \d{4} \d\d:")
_EPOCH = re.compile(r"1\d{9}(?:\d{3}|\.\d+)?")
_TIME_NAME = re.compile(r"(?i:time|date|created|updated|expir|(?:^|_)(?:at|ts|utc)$)|At$")
# A value, and the task that it was seen in.
Seen = tuple[Any, str]


@dataclass
class Shape:
    # As JSON Schema names them, the commonest first.
    types: list[str] = field(default_factory=list)
    # Some objects lack this field.
    optional: bool = False
    fields: "dict[str, Shape]" = field(default_factory=dict)
    # Of a list's items, or of the values of an object that is keyed by ids.
    items: "Shape | None" = None
    # The values that it keeps to, or else how its ids begin. Each was seen in several tasks.
    common: list[Any] = field(default_factory=list)
    starts: list[str] = field(default_factory=list)
    is_time: bool = False
    # Its values look like ids, addresses or paths.
    of_ids: bool = False
    # It is a text that holds a number, as prices often are.
    numeric: bool = False

    @property
    def type(self) -> str:
        return next((name for name in self.types if name != "null"), "null")

    @property
    def keyed(self) -> bool:
        return self.type == "object" and self.items is not None

    def walk(self, path: Path = ()) -> "Iterator[tuple[Path, Shape]]":
        yield path, self
        for name, shape in self.fields.items():
            yield from shape.walk((*path, name))
        if self.items:
            yield from self.items.walk((*path, Step.VALUES if self.keyed else Step.EACH))

    def schema(self) -> dict[str, Any]:
        """As JSON Schema. It holds no values, so it shows one task nothing of another."""
        written: dict[str, Any] = {"type": self.type} if self.type != "null" else {}
        if self.type == "array":
            return written | {"items": self.items.schema() if self.items else {}}
        if self.items:
            return written | {"additionalProperties": self.items.schema()}
        if self.type == "object":
            written["properties"] = {name: shape.schema() for name, shape in self.fields.items()}
            written["required"] = [name for name, shape in self.fields.items() if not shape.optional]
        return written


def infer(seen: Sequence[Seen], name: str = "", depth: int = 0) -> Shape:
    types = Counter(_TYPES.get(type(value), "string") for value, _ in seen)
    if types["number"]:
        types["number"] += types.pop("integer", 0)
    shape = Shape([each for each, _ in types.most_common()])
    objects = [(value, task) for value, task in seen if isinstance(value, dict)]
    if shape.type not in ("object", "array"):
        _describe(shape, name, [pair for pair in seen if isinstance(pair[0], str | int | float)])
    elif depth == _DEEPEST:
        pass
    elif shape.type == "array":
        lists = ((value, task) for value, task in seen if isinstance(value, list))
        items = [(item, task) for value, task in lists for item in value[:_MOST_ITEMS]]
        shape.items = infer(items, name, depth + 1) if items else None
    elif _keyed_by_ids([value for value, _ in objects]):
        items = [(item, task) for value, task in objects for item in list(value.values())[:_MOST_ITEMS]]
        shape.items = infer(items, name, depth + 1)
    else:
        columns = defaultdict(list)
        for value, task in objects:
            for key, item in value.items():
                columns[key].append((item, task))
        for key in [key for key in columns if MASK not in key][:_MOST_FIELDS]:
            shape.fields[key] = infer(columns[key], key, depth + 1)
            shape.fields[key].optional = len(columns[key]) < len(objects)
    return shape


def _keyed_by_ids(objects: list[dict[str, Any]]) -> bool:
    """Its keys look like ids, or there are many that seldom recur and all hold the same type."""
    keys = Counter(key for each in objects for key in each)
    types = {type(value) for each in objects for value in each.values()}
    scattered = len(keys) > _MOST_COMMON and keys.total() < len(keys) * len(objects) / 4 and len(types) == 1
    return scattered or sum(bool(_ID.search(key)) for key in keys) > len(keys) * 0.8


def _describe(shape: Shape, name: str, seen: list[Seen]) -> None:
    times = [_is_time(name, value) for value, _ in seen if value != ""]
    shape.is_time = sum(times) > len(times) / 2
    if shape.type == "string" and not shape.is_time:
        texts = [(value, task) for value, task in seen if isinstance(value, str)]
        shape.numeric = all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value) for value, _ in texts)
        ids = sum(bool(_ID.search(value) and not re.search(r"\s|^\d+\.\d\d?$", value)) for value, _ in texts)
        shape.of_ids = ids > len(texts) * 0.8
        prefixed = [(found[1], task) for value, task in texts if (found := PREFIXED.fullmatch(value))]
        if len(prefixed) > len(texts) * 0.8:
            shape.starts = _recurring(prefixed)
        else:
            shape.common = _recurring(texts)


def _recurring(seen: list[Seen]) -> list[str]:
    tasks = Counter(value for value, _ in set(seen))
    if len(tasks) > _MOST_COMMON or tasks.total() < 2 * len(tasks):
        return []
    return sorted(
        value for value, count in tasks.items() if count > 1 and 0 < len(value) <= 40 and MASK not in value
    )


def _is_time(name: str, value: Any) -> bool:
    """A count of seconds or milliseconds since 1970 is told from an id only by its name."""
    return bool(_TIME.match(str(value)) or (_EPOCH.fullmatch(str(value)) and _TIME_NAME.search(name)))


def declared(schema: Any, seen: Shape | None = None, depth: int = 0) -> Shape:
    """The shape that a tool's JSON Schema gives, with what its calls have shown besides."""
    shape = seen or Shape()
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return shape
    for each in _listed(schema.get("anyOf")):
        declared(each, shape, depth + 1)
    named = [each for each in _listed(schema.get("type")) if isinstance(each, str)]
    shape.types = list(dict.fromkeys([*shape.types, *named]))
    if choices := [
        each for each in _listed(schema.get("enum")) if isinstance(each, str) and MASK not in each
    ]:
        shape.common = choices[: _MOST_COMMON * 4]
    shape.is_time |= schema.get("format") in ("date", "date-time")
    if "items" in schema:
        shape.items = declared(schema["items"], shape.items, depth + 1)
    if isinstance(properties := schema.get("properties"), dict):
        for name, part in list(properties.items())[:_MOST_FIELDS]:
            shape.fields[name] = declared(part, shape.fields.get(name), depth + 1)
            shape.fields[name].optional |= name not in _listed(schema.get("required"))
    return shape


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
