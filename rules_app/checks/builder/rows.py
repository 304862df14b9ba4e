"""A clause as the texts of one row of the form, and back. No database here."""

import json
import math
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import groupby
from typing import Any, NamedTuple

from rules_app.checks import clauses, values
from rules_app.checks.clauses import Agreed, Clause, Compare, Earlier, Field, Group, Pick, Step
from rules_app.checks.clauses.nodes import (
    COMPARISONS,
    COUNTS,
    ISO_DATE,
    QUANTIFIERS,
    Path,
    joined,
)
from rules_app.checks.clauses.wording import UNITS, WHICH, in_units
from rules_app.checks.clauses.writer import literal
from runs_app.runs.messages import as_time
from thrice.core.errors import Invalid
from thrice.core.text import parse_json

# The sources that are one field, so that there is no other to choose.
FIXED: dict[str, Path] = {
    "message": ("user", Step.LAST),
    "messages": ("user", Step.EACH),
    "tags": ("tags",),
    "answer": ("answer",),
    "tool": ("tool",),
}
EARLIER = "earlier:"
SEQUENCES = {"after": "any", "not_after": "none"}
IF_MISSING = {"holds": True, "fails": False, "": None}
_TYPES = {str: "string", bool: "boolean", int: "number", float: "number"}


class Unfinished(Invalid):
    """Something is yet to be chosen or typed, which is no mistake until the form is saved."""


class Located(NamedTuple):
    """A field, with the tool of the earlier call that it is in."""

    path: Path
    tool: str = ""

    def __str__(self) -> str:
        return json.dumps([self.tool, *self.path], ensure_ascii=False, separators=(",", ":"))


def located(written: str) -> Located | None:
    """The reverse of `str`. Anything else is None."""
    try:
        tool, *steps = parse_json(written)
        path = tuple(map(_step, steps))
    except (Invalid, TypeError, ValueError):
        return None
    earlier = path[:2] in (("earlier", "args"), ("earlier", "result"))
    known = earlier if tool else path[:1] in [("args",), *(each[:1] for each in FIXED.values())]
    return Located(path, tool) if known and isinstance(tool, str) and len(path) < 20 else None


def _step(written: Any) -> str | Step | Pick:
    if isinstance(written, list):
        key, argument = (tuple(map(str, part)) for part in written)
        return Pick(key, argument)
    return written if isinstance(written, str) else Step(written)


@dataclass
class Row:
    number: int = 0
    # The number of the group that it is in, or 0.
    group: int = 0
    # "args", `EARLIER` and a tool, "agreed", or a name in `FIXED` or `SEQUENCES`.
    source: str = ""
    # A `Located`, or for a sequence the earlier tool.
    subject: str = ""
    quantifier: str = "every"
    count: str = "1"
    comparison: str = ""
    # A `Located` to compare with, in place of `value`.
    other: str = ""
    value: str = ""
    unit: str = "hour"
    keys: list[str] = field(default_factory=list)
    missing: str = ""
    # Which earlier calls it reads, as the CEL that asks whether there are any.
    link: str = ""
    which: str = "latest"
    negations: str = ""
    reservations: str = ""
    # How `value` is read: "string", "number", "boolean", or "" for whichever it looks like.
    type: str = ""
    # The source, subject and comparison that the other inputs were drawn for.
    was: str = ""

    @property
    def takes(self) -> str:
        return COMPARISONS[self.comparison].takes if self.comparison in COMPARISONS else ""

    @property
    def tool(self) -> str:
        """The tool whose earlier calls it reads."""
        if self.source in SEQUENCES:
            return self.subject
        return next(
            (each.tool for each in map(located, (self.subject, self.other)) if each and each.tool), ""
        )

    @property
    def lookup(self) -> Earlier | None:
        found = clauses.from_cel(self.link)
        return found if isinstance(found, Earlier) and found.tool == self.tool else None

    def clause(self) -> Clause:
        """Raises `Invalid` with what is wrong in it."""
        if self.source == "agreed":
            optional = (_words(each) if each.strip() else () for each in (self.negations, self.reservations))
            return Agreed(_words(self.value), *optional)
        lookup = self.lookup or Earlier(self.tool)
        if self.source in SEQUENCES:
            if not self.tool:
                raise Unfinished("Choose a tool.")
            return replace(lookup, clause=None, which=SEQUENCES[self.source])
        compare = self._compare()
        return replace(lookup, clause=compare, which=_among(self.which, WHICH)) if self.tool else compare

    def _compare(self) -> Compare:
        subject, other = located(self.subject), located(self.other)
        if not subject or self.comparison not in COMPARISONS:
            raise Unfinished("Choose a field.")
        if (self.takes == "field" and not other) or (self.comparison == "among" and not self.keys):
            raise Unfinished("Choose what to compare it with.")
        left = Field(subject.path)
        quantifier = _among(self.quantifier, QUANTIFIERS) if left.lists else "every"
        named = isinstance(left.path[-1], str) and left.path[1:]
        if self.comparison in ("given", "missing") and not named:
            raise Invalid("Only a field with a name can be missing.")
        guarded = named and COMPARISONS[self.comparison].cel
        return Compare(
            left,
            self.comparison,
            None if not self.takes else Field(other.path) if other else self._value(),
            quantifier,
            _whole(self.count) if quantifier in COUNTS else 0,
            IF_MISSING.get(self.missing) if guarded else None,
            tuple(self.keys) if self.comparison == "among" else (),
        )

    def _value(self) -> Any:
        # The space in "rm " or " -f" is meant.
        typed = self.value if self.takes == "text" else self.value.strip()
        if not typed:
            raise Unfinished("Give a value.")
        match self.takes:
            case "text":
                return typed
            case "words":
                return _words(typed)
            case "list":
                return tuple(map(self._scalar, _words(typed)))
            case "count":
                return _whole(typed)
            case "duration":
                seconds = _number(typed) * UNITS[_among(self.unit, UNITS)]
                if not 1 <= seconds < 10**9:
                    raise Invalid("Give a length of time from a second to 30 years.")
                return timedelta(seconds=round(seconds))
        return _date(typed) if self.takes == "date" else self._scalar(typed)

    def _scalar(self, typed: str) -> Any:
        if self.type == "number" or (not self.type and typed.lstrip("-").replace(".", "", 1).isdecimal()):
            return _number(typed)
        return {"true": True, "false": False}.get(typed, typed) if self.type in ("boolean", "") else typed


def _among(chosen: str, known: Any) -> str:
    return chosen if chosen in known else next(iter(known))


def _words(typed: str) -> tuple[str, ...]:
    if not typed.strip():
        raise Unfinished("Give the words.")
    return tuple(values.WORDS.parse(typed))


def _date(typed: str) -> str:
    if not (ISO_DATE.fullmatch(typed) and as_time(typed)):
        raise Invalid("Give a date such as 2026-05-14, or a time such as 2026-05-14 15:00.")
    return typed


def _whole(typed: str) -> int:
    return int(values.NUMBER.parse(typed))


def _number(typed: str) -> int | float:
    try:
        number = int(typed) if typed.lstrip("-").isdecimal() else float(typed)
    except ValueError:
        number = math.nan
    if not abs(number) < 2**63:
        raise Invalid("Give a number, such as 100 or 2.5.")
    return number


def combined(needs: str, parts: list[Clause]) -> Clause:
    """Neighbours that read the same earlier calls are about the same one of them."""
    merged: list[Clause] = []
    for lookup, run in groupby(parts, _shared_lookup):
        alike = list(run)
        inner = [part.clause for part in alike if isinstance(part, Earlier) and part.clause]
        merged += [replace(lookup, clause=joined(needs, inner))] if lookup else alike
    return joined(needs, merged)


def _shared_lookup(part: Clause) -> Earlier | None:
    shares = isinstance(part, Earlier) and part.clause and part.which != "none"
    return replace(part, clause=None) if shares and isinstance(part, Earlier) else None


def laid_out(clause: Clause) -> tuple[list[Row], dict[int, str]]:
    """Its rows, and by group whether all or any are needed. The caller checks that they say the same."""
    top = _spread(clause)
    rows: list[Row] = []
    needs = {0: top.needs if isinstance(top, Group) else "all"}
    for part in top.clauses if isinstance(top, Group) else [top]:
        group = len(needs) if isinstance(part, Group) else 0
        if isinstance(part, Group):
            needs[group] = part.needs
        for each in part.clauses if isinstance(part, Group) else [part]:
            rows.append(replace(row_of(each), number=len(rows) + 1, group=group))
    return rows, needs


def _spread(clause: Clause) -> Clause:
    """The reverse of `combined`."""
    if isinstance(clause, Earlier) and isinstance(inner := clause.clause, Group):
        return _spread(Group(inner.needs, tuple(replace(clause, clause=each) for each in inner.clauses)))
    if not isinstance(clause, Group):
        return clause
    parts: list[Clause] = []
    for part in clause.clauses:
        spread = _spread(part)
        same = isinstance(part, Earlier) and isinstance(spread, Group) and spread.needs == clause.needs
        parts += spread.clauses if same and isinstance(spread, Group) else [spread]
    return Group(clause.needs, tuple(parts))


def row_of(clause: Clause, tool: str = "") -> Row:
    """A clause that no row can hold gets an empty one."""
    match clause:
        case Agreed(words, negations, reservations):
            said, before, after = map(values.WORDS.typed, (words, negations, reservations))
            return Row(source="agreed", value=said, negations=before, reservations=after)
        case Earlier():
            link = clauses.to_cel(replace(clause, clause=None, which="any"))
            if clause.clause is None:
                return Row(
                    source="after" if clause.which == "any" else "not_after", subject=clause.tool, link=link
                )
            return replace(row_of(clause.clause, clause.tool), link=link, which=clause.which)
        case Compare():
            return _compared(clause, tool)
    return Row()


def _compared(clause: Compare, tool: str) -> Row:
    def place(of: Field) -> str:
        return str(Located(of.path, tool if of.earlier else ""))

    path, value = clause.field.path, clause.value
    fixed = next((name for name, each in FIXED.items() if each == path), "args")
    row = Row(source=EARLIER + tool if clause.field.earlier else fixed, subject=place(clause.field))
    row.comparison, row.keys = clause.comparison, list(clause.keys)
    row.quantifier, row.count = clause.quantifier, str(clause.count if clause.quantifier in COUNTS else 1)
    row.missing = next(name for name, outcome in IF_MISSING.items() if outcome is clause.if_missing)
    if isinstance(value, Field):
        row.other = place(value)
    elif isinstance(value, timedelta):
        count, row.unit = in_units(value)
        row.value = str(count)
    elif row.takes:
        listed = value if isinstance(value, tuple) else (value,)
        # A text box drops line ends.
        texts = [" ".join(each.splitlines()) if isinstance(each, str) else literal(each) for each in listed]
        row.value = values.WORDS.typed(texts) if isinstance(value, tuple) else texts[0]
        row.type = _TYPES.get(type(listed[0]), "") if row.takes in ("value", "list") else ""
    return row
