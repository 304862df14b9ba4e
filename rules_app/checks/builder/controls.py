"""The inputs that a row is drawn with. No database here."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from rules_app.checks import clauses
from rules_app.checks.builder.choices import Choices, link_of
from rules_app.checks.builder.picker import Picker, tried
from rules_app.checks.builder.rows import EARLIER, FIXED, SEQUENCES, Located, Row, Unfinished, located
from rules_app.checks.clauses import Field, Step, wording
from rules_app.checks.clauses.nodes import COMPARISONS, COUNTS, ISO_DATE
from thrice.core.errors import Invalid

# The heading of a group of options, a value and a label.
Option = tuple[str, str, str]
_CONVERSATION = {
    "after": "Only after a tool",
    "not_after": "Never after a tool",
    "agreed": "Only after the user said yes",
    "message": "The user’s last message",
    "messages": "The user’s messages",
    "tags": "The run’s tags",
}
_WHICH = {
    "latest": "the latest, and there must be one",
    "latest_if_any": "the latest, if there is one",
    "any": "at least one",
    "every": "every one, if there are any",
    "none": "none of them",
}
_MISSING = {"holds": "if it is missing, this holds", "fails": "if it is missing, this fails"}
_EXAMPLES = {"list": "one, another", "words": "one, another, a stem*", "count": "280", "duration": "24"}
_EXAMPLES["date"] = "2026-05-14 15:00"
_KEPT_UNSEEN = ("type", "was", "subject", "quantifier", "count", "unit", "which")


@dataclass
class Control:
    name: str
    label: str
    value: Any
    # With none, it is a text box.
    options: list[Option] | None = None
    suggestions: list[str] = field(default_factory=list)
    placeholder: str = ""
    # Words that stand before it.
    lead: str = ""

    @property
    def groups(self) -> list[tuple[str, list[Option]]]:
        return [(heading, list(run)) for heading, run in groupby(self.options or [], lambda each: each[0])]


@dataclass
class Drawn:
    row: Row
    place: int
    # The clause itself, and then the choices that are seldom changed.
    main: list[Control]
    further: list[Control]
    hidden: dict[str, str]
    problem: str
    # It reads the same earlier call as the row above.
    shares: bool
    # Whether it is true of the step beside the form, if that is known.
    holds: bool | None
    # The name of the control that takes the focus.
    focus: str


def groups(
    picker: Picker, holds: Callable[[str], bool | None], here: dict[Located, list[str]]
) -> list[tuple[int, str, list[Drawn]]]:
    """Each run of rows, with its group and what that needs. `here` has the values of the step beside it."""
    drawn, above = [], None
    for place, row in enumerate(picker.rows, 1):
        outcome, lookup = tried(row), (row.group, row.link, row.which)
        main, further = list(_main(row, picker.choices, here)), list(_further(row, picker.choices))
        shown = {control.name for control in (*main, *further)}
        hidden = {name: getattr(row, name) for name in _KEPT_UNSEEN if name not in shown}
        wrong = (
            outcome.message if isinstance(outcome, Invalid) and not isinstance(outcome, Unfinished) else ""
        )
        reads = row.tool and row.source not in SEQUENCES and row.which in ("any", "every")
        verdict = None if isinstance(outcome, Invalid) or picker.by_hand else holds(clauses.to_cel(outcome))
        focus = (
            ("source" if not row.comparison else "comparison" if row.value or not row.takes else "value")
            if row is picker.fresh
            else ""
        )
        drawn.append(
            Drawn(row, place, main, further, hidden, wrong, bool(reads and lookup == above), verdict, focus)
        )
        above = lookup if reads else None
    return [(at, picker.needs[at], list(run)) for at, run in groupby(drawn, lambda each: each.row.group)]


def _select(
    row: Row, name: str, label: str, options: Iterable[Option], unlisted: str = "", lead: str = ""
) -> Control:
    """The present value stays on offer, under the label `unlisted`, even if no recorded call shows it."""
    value, listed = getattr(row, name), list(options)
    if all(value != option[1] for option in listed):
        listed.insert(0, ("", value, unlisted or value if value else f"{label}…"))
    return Control(name, label, value, listed, lead=lead)


def _plain(labels: dict[str, str], heading: str = "") -> list[Option]:
    return [(heading, value, label) for value, label in labels.items()]


def _main(row: Row, choices: Choices, here: dict[Located, list[str]]) -> Iterator[Control]:
    yield _select(row, "source", "What to look at", _sources(choices), _source_label(row.source))
    if row.source in SEQUENCES:
        tools = {name: name for name in (*choices.related, *choices.shapes)}
        yield (
            _select(row, "subject", "Tool", _plain(tools))
            if tools
            else Control("subject", "Tool", row.subject)
        )
    elif row.source and row.source != "agreed":
        yield from _subject(row, choices)
        if subject := located(row.subject):
            labels = {name: _comparison_label(name, row) for name in choices.comparisons(row)}
            yield _select(
                row, "comparison", "Comparison", _plain(labels), _comparison_label(row.comparison, row)
            )
            yield from _operand(row, choices, here.get(subject, []))


def _sources(choices: Choices) -> list[Option]:
    own = ["args", *(["tool"] if choices.tools[1:] else [])] if choices.tools else ["answer"]
    related = [EARLIER + name for name in choices.related]
    rest = [EARLIER + name for name in choices.shapes if name not in choices.related]
    headed = {
        "": own,
        "An earlier call about the same thing": related,
        "The conversation": list(_CONVERSATION),
        "Another earlier call" if related else "An earlier call": rest,
    }
    return [
        (heading, source, _source_label(source)) for heading, listed in headed.items() for source in listed
    ]


def _source_label(source: str) -> str:
    own = {"args": "This call’s argument", "tool": "The tool’s name", "answer": "The answer"}
    return (own | _CONVERSATION).get(source) or f"Earlier {source.removeprefix(EARLIER)}"


def _subject(row: Row, choices: Choices) -> Iterator[Control]:
    subject, known = located(row.subject), choices.fields(row.source)
    if subject and Field(subject.path).lists:
        noun = "" if row.source in FIXED else " item of"
        labels = {"every": f"every{noun}", "some": f"some{noun}", "no": f"no{noun}"}
        yield _select(row, "quantifier", "How many items", _plain(labels | {name: name for name in COUNTS}))
        if row.quantifier in COUNTS:
            yield Control("count", "Number of items", row.count)
    if row.source in FIXED:
        return
    if known or (subject and not all(isinstance(step, str) for step in subject.path)):
        options = [(_heading(place), str(place), _field_label(place)) for place in known]
        yield _select(row, "subject", "Field", options, _field_label(subject) if subject else "")
    else:
        # Nothing is known of the tool, so the name is typed. One that reads back otherwise stays a choice.
        name = ".".join(map(str, subject.path[2 if subject.tool else 1 :])) if subject else ""
        typed = Row(source=row.source, subject=name)
        choices.settle(typed)
        if typed.subject == row.subject:
            yield Control("subject", "Field", name, placeholder="Its name")
        else:
            yield _select(row, "subject", "Field", [], _field_label(subject) if subject else "")


def _heading(place: Located) -> str:
    return "" if not place.tool else "Its result" if place.path[1] == "result" else "Its arguments"


def _field_label(place: Located) -> str:
    path = place.path[2 if place.tool else 1 :]
    return wording.dotted(path) if path else wording.named(place.path)


def _comparison_label(name: str, row: Row) -> str:
    if name not in COMPARISONS:
        return name
    comparison = COMPARISONS[name]
    says = (ISO_DATE.fullmatch(row.value) and comparison.of_date) or comparison.says
    return says.removesuffix(" {}").replace("{}", "…")


def _operand(row: Row, choices: Choices, here: list[str]) -> Iterator[Control]:
    if not row.takes:
        return
    other, shape = located(row.other), choices.shape(row)
    if (others := choices.others(row)) or other:
        typed = [] if row.takes == "field" else [("", "", "these" if row.takes == "list" else "the value")]
        options = [
            (f"Earlier {place.tool}" if place.tool else "This call", str(place), _other_label(place))
            for place in others
        ]
        yield _select(row, "other", "Compared with", typed + options, _other_label(other) if other else "")
    if other or row.takes == "field":
        return
    if row.type == "boolean":
        yield _select(row, "value", "Value", _plain({"true": "true", "false": "false"}))
        return
    seen = shape.items if shape.items and not shape.keyed else shape
    offered = [*(seen.starts if row.comparison.startswith("starts") else []), *here, *seen.common]
    suggestions = list(dict.fromkeys(offered)) if row.takes in ("value", "text", "list", "date") else []
    example = _EXAMPLES.get(row.takes, "")
    yield Control("value", "Value", row.value, suggestions=suggestions, placeholder=example)
    if row.takes == "duration":
        yield _select(row, "unit", "Unit", _plain({unit: f"{unit}s" for unit in reversed(wording.UNITS)}))


def _other_label(place: Located) -> str:
    owner = "this call’s" if not place.tool else "its" if place.path[1] == "result" else "its argument"
    whole = len(place.path) == 2 and place.tool
    return _field_label(place) if whole or place.path[-1] is Step.LAST else f"{owner} {_field_label(place)}"


def _further(row: Row, choices: Choices) -> Iterator[Control]:
    if row.source == "agreed":
        yield Control("value", "Words that say yes", row.value, lead="Words that say yes")
        yield Control("negations", "Not just after", row.negations, lead="Not just after")
        yield Control("reservations", "Not followed by", row.reservations, lead="Not followed by")
    if row.comparison == "among" and row.other:
        names = dict.fromkeys([*choices.keys(row), *row.keys])
        yield Control(
            "keys", "The same in", row.keys, _plain({name: name for name in names}), lead="The same in"
        )
    if row.tool:
        links = {
            link_of(row.tool, link): wording.link(link.where).strip("()") for link in choices.links(row.tool)
        }
        links[link_of(row.tool, None)] = "about anything"
        present = row.lookup.where if row.lookup else None
        unlisted = wording.link(present).strip("()") if present else "failed or not"
        lead = (
            ""
            if row.source in SEQUENCES
            else f"Of the calls of {row.tool}"
            if row.source == "args"
            else "Of its calls"
        )
        yield _select(row, "link", "Which earlier calls", _plain(links), unlisted, lead)
        if row.source not in SEQUENCES:
            yield _select(row, "which", "Which of them", _plain(_WHICH))
    compares = row.comparison in COMPARISONS and COMPARISONS[row.comparison].cel
    if compares and row.subject and (row.missing or choices.shape(row).optional):
        options = _MISSING | {"": "if it is missing, nothing can be said"}
        yield _select(row, "missing", "If it is missing", _plain(options))
