"""What a row can offer, given the shapes of the agent's tools. No database here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from rules_app.checks import clauses
from rules_app.checks.builder.rows import EARLIER, FIXED, SEQUENCES, Located, Row, located, row_of
from rules_app.checks.clauses import Agreed, Earlier, Field, Pick, Step
from rules_app.checks.clauses.nodes import ORDERED, Path
from rules_app.shapes.inference import Shape
from rules_app.shapes.links import Link, ToolShape, names_a_record
from thrice.core.text import fingerprint

_TEXT = Shape(["string"])
_EQUAL = ("is", "is_not", "one_of", "none_of")
_OF_TEXT = (
    *("contains", "lacks", "starts", "starts_not", "ends", "ends_not", "has_words", "lacks_words"),
    *("length_at_most", "length_at_least", "matches", "matches_not"),
)
_OF_LIST = ("length_at_most", "length_at_least", "length", "same_length")
# What is absent keeps to these, and fails the others.
_BANS = {"is_not", "none_of", "lacks", "starts_not", "ends_not", "lacks_words", "matches_not", "excludes"}
_BANS |= {"at_most", "less", "length_at_most", "null"}


def family(shape: Shape) -> str:
    if shape.type == "array" or shape.keyed:
        return "list"
    if shape.is_time:
        return "time"
    return {"integer": "number", "null": ""}.get(shape.type, shape.type)


class Choices:
    """For a check of these tools, or of the answer if there are none."""

    def __init__(self, shapes: Mapping[str, ToolShape], tools: Sequence[str]) -> None:
        self.shapes, self.tools = shapes, tools
        self._checked = [shapes[name] for name in tools if name in shapes]
        self._of_tool: dict[str, dict[Located, Shape]] = {}

    @cached_property
    def arguments(self) -> dict[Located, Shape]:
        """One that some of the tools lack is optional."""
        each = [dict(tool.arguments.walk(("args",))) for tool in self._checked]
        return {
            Located(path): replace(shape, optional=any(path not in one or one[path].optional for one in each))
            for paths in each
            for path, shape in paths.items()
            if path[1:]
        }

    def links(self, tool: str) -> list[Link]:
        """Those whose argument all the checked tools take."""
        found = {
            replace(link, calls=0): link
            for checked in self._checked
            for link in checked.links
            if link.tool == tool and all(link.argument[0] in each.arguments.fields for each in self._checked)
        }
        return list(found.values())

    @cached_property
    def related(self) -> list[str]:
        """The tools that have been seen to be about the same record, the likeliest first."""
        seen = (link for tool in self._checked for link in tool.links if link.calls and names_a_record(link))
        return list(dict.fromkeys(link.tool for link in seen))

    def of_tool(self, tool: str) -> dict[Located, Shape]:
        """An earlier call's fields. Those of the one item that this call names come first."""
        if tool not in self._of_tool and (shape := self.shapes.get(tool)):
            whole = dict(shape.result.walk(("result",))) | dict(shape.arguments.walk(("args",)))
            named: dict[Path, Shape] = {}
            for link in self.links(tool):
                if link.item and (item := whole.get(link.source[: len(link.item)])):
                    named |= dict(item.walk(link.item))
            self._of_tool[tool] = {
                Located(("earlier", *path), tool): each
                for path, each in (named | whole).items()
                if each.types and not (each.fields and (len(path) == 1 or isinstance(path[-1], Pick)))
            }
        return self._of_tool.get(tool, {})

    def fields(self, source: str) -> dict[Located, Shape]:
        if source in FIXED:
            return {Located(FIXED[source]): Shape(["array"], items=_TEXT) if source == "tags" else _TEXT}
        return self.arguments if source == "args" else self.of_tool(source.removeprefix(EARLIER))

    def shape(self, row: Row) -> Shape:
        subject = located(row.subject)
        return (subject and self.fields(row.source).get(subject)) or Shape()

    def comparisons(self, row: Row) -> list[str]:
        """Those that suit its field, the likeliest first."""
        shape, subject = self.shape(row), located(row.subject)
        if subject is None:
            return []
        holds_values = shape.keyed or not shape.items or family(shape.items) not in ("object", "list")
        suited = {
            "string": (*_EQUAL, *_OF_TEXT, *(ORDERED if shape.numeric else ())),
            "time": (
                "since",
                "before",
                "newer",
                "older",
                "sooner",
                "later",
                "past",
                "future",
                "is",
                "is_not",
            ),
            "number": (*ORDERED, *_EQUAL),
            "boolean": ("is", "is_not"),
            "list": (*(("includes", "excludes") if holds_values else ()), *_OF_LIST),
            "object": ("among",) if subject.path[-1] is Step.EACH else (),
        }.get(family(shape), (*_EQUAL, *ORDERED, *_OF_TEXT, "newer", "older"))
        if row.source in ("message", "messages", "answer"):
            suited = _OF_TEXT
        named = isinstance(subject.path[-1], str) and len(subject.path) > (2 if subject.tool else 1)
        return [
            *suited,
            *(("not_null", "null") if "null" in shape.types or not suited else ()),
            *(("given", "missing") if named else ()),
        ]

    def others(self, row: Row) -> dict[Located, Shape]:
        """The fields that its own can be compared with."""
        subject, shape = located(row.subject), self.shape(row)
        if subject is None or row.takes in ("", "words", "duration") or row.comparison.startswith("matches"):
            return {}
        tools = [subject.tool] if subject.tool else self.related
        fields = self.arguments | {
            place: each for tool in tools for place, each in self.of_tool(tool).items()
        }
        apart = (place for place in fields if place.path != subject.path[: len(place.path)])
        return {place: fields[place] for place in apart if _fits(row, shape, place, fields[place])}

    def keys(self, row: Row) -> dict[str, bool]:
        """The fields that the items of two lists share, and whether both always have them."""
        other = located(row.other)
        listed = self.others(row).get(other) if other and row.comparison == "among" else None
        ours, theirs = self.shape(row).fields, listed.items.fields if listed and listed.items else {}
        return {name: not (ours[name].optional or theirs[name].optional) for name in ours if name in theirs}

    def settle(self, row: Row) -> None:
        """After a choice, gives those that depend on it their likeliest values."""
        source, subject, comparison, other = (*row.was.split(" "), "", "", "")[:4]
        if source != _mark(row.source):
            self._follow_source(row)
        if row.source in ("", "agreed"):
            row.subject = row.other = ""
        elif row.source not in SEQUENCES:
            self._name_subject(row)
            if moved := subject != _mark(row.subject):
                suited = self.comparisons(row)
                row.comparison = row.comparison if row.comparison in suited else next(iter(suited), "")
            if moved or comparison != _mark(_test(row)):
                self._follow_comparison(row)
            if moved or other != _mark(row.other) or not row.keys:
                row.keys = [name for name, always in self.keys(row).items() if always]
        if row.tool and (not row.lookup or (subject != _mark(row.subject) and _picks(row))):
            row.link = self._likeliest_link(row)
        accept(row)

    def _follow_source(self, row: Row) -> None:
        if row.source == "agreed":
            usual = row_of(Agreed())
            row.value, row.negations, row.reservations = usual.value, usual.negations, usual.reservations
        elif row.source in FIXED:
            row.subject, row.quantifier = str(Located(FIXED[row.source])), "some"
        elif row.source in SEQUENCES:
            row.subject, row.other = row.subject if row.subject in self.shapes else "", ""
        elif row.was:
            row.subject = row.value = ""

    def _name_subject(self, row: Row) -> None:
        """Where no field is known, its name is typed."""
        if row.subject.strip() and not located(row.subject):
            tool = row.source.removeprefix(EARLIER) if row.source.startswith(EARLIER) else ""
            root = ("earlier", "result") if tool else ("args",)
            row.subject = str(Located((*root, *row.subject.strip().split(".")), tool))

    def _follow_comparison(self, row: Row) -> None:
        shape, others = self.shape(row), [str(each) for each in self.others(row)]
        compared = shape.items or Shape() if row.comparison in ("includes", "excludes") else shape
        as_number = compared.type in ("integer", "number") or (compared.numeric and row.comparison in ORDERED)
        row.type = "string" if shape.keyed else "number" if as_number else compared.type.removeprefix("null")
        if row.other not in others:
            row.other = next(iter(others), "") if row.takes == "field" else ""
        if row.type == "boolean" and row.value not in ("true", "false"):
            row.value = "true"
        if row.takes == "duration" and not row.value.replace(".", "", 1).isdecimal():
            row.value = ""
        # A switch that is left out is off.
        holds = (row.comparison in _BANS) != (row.type == "boolean" and row.value == "false")
        row.missing = "" if not shape.optional else "holds" if holds else "fails"

    def _likeliest_link(self, row: Row) -> str:
        links, picks = self.links(row.tool), _picks(row)
        fitting = [link for link in links if link.item and link.item[-1] in picks]
        link = next(iter(fitting or filter(names_a_record, links)), None)
        return link_of(row.tool, link)


def link_of(tool: str, link: Link | None) -> str:
    return clauses.to_cel(Earlier(tool, link.where if link else None))


def accept(row: Row) -> None:
    """Notes that its inputs suit its choices, so that `settle` leaves them alone."""
    row.was = " ".join(map(_mark, (row.source, row.subject, _test(row), row.other)))


def _test(row: Row) -> str:
    return row.comparison + (row.value if row.type == "boolean" else "")


def _mark(choice: str) -> str:
    return fingerprint(choice)[:8]


def _picks(row: Row) -> list[Pick]:
    places = filter(None, map(located, (row.subject, row.other)))
    return [step for place in places for step in place.path if isinstance(step, Pick)]


def _fits(row: Row, ours: Shape, place: Located, theirs: Shape) -> bool:
    lists = Field(place.path).lists
    if row.takes == "list":
        # A field within a list stands for all its values there.
        if lists:
            return len(lists) == 1 and isinstance(place.path[-1], str) and family(theirs) == family(ours)
        return theirs.keyed or bool(theirs.items and family(theirs.items) == family(ours))
    if lists:
        return False
    if row.comparison == "among":
        return bool(
            theirs.type == "array" and theirs.items and theirs.items.fields.keys() & ours.fields.keys()
        )
    if row.comparison in ("includes", "excludes"):
        return family(theirs) == ("string" if ours.keyed or not ours.items else family(ours.items))
    numbers = row.takes == "count" or (ours.numeric and row.comparison in ORDERED)
    return family(theirs) == ("number" if numbers else family(ours))
