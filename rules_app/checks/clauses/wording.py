"""Clauses as sentences."""

import re
from datetime import timedelta
from typing import Any

from rules_app.checks.clauses.nodes import (
    COMPARISONS,
    COUNTS,
    ISO_DATE,
    Agreed,
    Clause,
    Compare,
    Earlier,
    Field,
    Group,
    Not,
    Path,
    Pick,
    Step,
)
from rules_app.checks.clauses.reader import from_cel
from rules_app.checks.clauses.writer import literal

_WHOLE: dict[Path, str] = {
    ("args",): "the call",
    ("answer",): "the answer",
    ("tags",): "the list of tags",
    ("tool",): "the tool",
    ("user",): "the list of the user’s messages",
    ("user", Step.LAST): "the user’s last message",
    ("earlier", "args"): "its call",
    ("earlier", "result"): "its result",
}
_ITEMS: dict[Path, str] = {("tags",): "tag", ("user",): "message from the user"}
WHICH = {
    "latest": "the latest {}",
    "latest_if_any": "the latest {}, if there is one,",
    "any": "some earlier {}",
    "every": "every earlier {}, if there is any,",
    "none": "no earlier {}",
}
UNITS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}


def described(source: str) -> str:
    """The sentence for some CEL, or the CEL itself if it has none."""
    clause = from_cel(source)
    return sentence(clause) if clause else source


def sentence(clause: Clause) -> str:
    """With no capital and no full stop, since it may begin with a field's name or stand in another."""
    return _said(clause, within=False)


def in_units(length: timedelta) -> tuple[int, str]:
    seconds = int(length.total_seconds())
    # People say 24 hours and 48 hours, but 30 days.
    fitting = (unit for unit, size in UNITS.items() if seconds % size == 0)
    unit = next(unit for unit in fitting if unit != "day" or seconds > 3 * 86400)
    return seconds // UNITS[unit], unit


def _said(clause: Clause, *, within: bool) -> str:
    """`within` an earlier call, the fields of the two calls have to be told apart."""
    match clause:
        case Group(needs, clauses):
            return (" and " if needs == "all" else " or ").join(_part(each, within) for each in clauses)
        case Not(inner):
            return f"it is not so that ({_said(inner, within=within)})"
        case Agreed():
            return _agreed(clause)
        case Earlier():
            return _earlier(clause)
    return _compare(clause, within)


def _part(clause: Clause, within: bool) -> str:
    said = _said(clause, within=within)
    runs_on = isinstance(clause, Group) or (isinstance(clause, Earlier) and clause.clause)
    guarded = isinstance(clause, Compare) and clause.if_missing is not None
    return f"({said})" if runs_on or guarded else said


def _agreed(clause: Agreed) -> str:
    if clause == Agreed():
        return "the user’s last message says yes"
    undone = (("just after", clause.negations), ("followed by", clause.reservations))
    parts = [_shown(clause.words), *(f"never {place} {_shown(words)}" for place, words in undone if words)]
    return f"the user’s last message says yes ({'; '.join(parts)})"


def _earlier(clause: Earlier) -> str:
    tool, where = name(clause.tool), f" {link(clause.where)}" if clause.where else ""
    if clause.clause is None:
        done = "been tried" if clause.failed_too else "succeeded"
        has = f"has {'not yet' if clause.which == 'none' else 'already'} {done}"
        if where.startswith(" whose"):
            return f"{'no' if clause.which == 'none' else 'some'} {tool}{where} has already {done}"
        return f"{tool} {has}{where}"
    call = WHICH[clause.which].format(f"{tool}{' (failed or not)' if clause.failed_too else ''}{where}")
    return f"{call} shows that {_said(clause.clause, within=True)}"


def link(where: Clause) -> str:
    """What ties an earlier call to this one."""
    match where:
        case Compare(Field(one), "is", Field(other), if_missing=None):
            ours, theirs = sorted((one, other), key=lambda path: path[0] == "earlier")
            plain = all(isinstance(step, str) for step in (*ours, *theirs))
            if plain and ours[0] == "args" and ours[1:] and theirs[0] == "earlier" and theirs[2:]:
                if theirs[1:] == ours:
                    return f"with the same {dotted(ours[1:])}"
                whose = "whose" if theirs[1] == "args" else "whose result’s"
                return f"{whose} {dotted(theirs[2:])} is this call’s {dotted(ours[1:])}"
    return f"(where {_said(where, within=True)})"


def _compare(clause: Compare, within: bool) -> str:
    comparison, value = COMPARISONS[clause.comparison], clause.value
    dated = isinstance(value, str) and comparison.of_date and ISO_DATE.fullmatch(value)
    if isinstance(value, Field):
        shown = named(value.path, within=within)
    else:
        shown = value if dated or comparison.takes == "date" else _shown(value)
    says = (comparison.of_date if dated else comparison.says).format(shown)
    if clause.keys:
        says += f" (by {' and '.join(map(name, clause.keys))})"
    if clause.if_missing is not None:
        says = f"{'is missing or' if clause.if_missing else 'is given and'} {says}"
    path, lists = clause.field.path, clause.field.lists
    if not lists or clause.quantifier not in COUNTS:
        return f"{named(path, clause.quantifier, within=within)} {says}"
    items = f"{clause.quantifier} {clause.count:,} item{'' if clause.count == 1 else 's'}"
    rest = path[lists[0] + 1 :]
    whose = (
        f"in which {_walk('the item', rest, 'some')}" if lists[1:] else f"whose {_walk('', rest) or 'value'}"
    )
    return f"{named(path[: lists[0]], within=within)} has {items} {whose} {says}"


def named(path: Path, quantifier: str = "", *, within: bool = False) -> str:
    """Without a quantifier, a path through a list names all that is found there."""
    if quantifier and path[:1] in _ITEMS and path[1:] == (Step.EACH,):
        return f"{quantifier} {_ITEMS[path[:1]]}"
    root = path[:2] if path[:2] in _WHOLE else path[:1]
    rest, keys = path[len(root) :], _leading(path[len(root) :])
    owners: dict[Path, str] = {
        ("args",): "this call’s " if within else "",
        ("earlier", "args"): "its argument ",
        ("earlier", "result"): "its ",
    }
    if keys and root in owners:
        return _walk(owners[root] + dotted(keys), rest[len(keys) :], quantifier)
    return _walk(_WHOLE[root], rest, quantifier)


def _walk(holder: str, path: Path, quantifier: str = "") -> str:
    while path:
        keys, step = _leading(path), path[0]
        if keys:
            holder = f"the {dotted(keys)} of {holder}" if holder else dotted(keys)
        elif isinstance(step, Pick):
            key = dotted(step.key) if step.key else "key"
            holder = f"the item of {holder or 'value'} whose {key} is this call’s {dotted(step.argument)}"
        elif step is Step.LAST:
            holder = f"the last item of {holder or 'value'}"
        else:
            noun = "item" if step is Step.EACH else "value"
            holder = f"{quantifier} {noun} of {holder}" if quantifier else f"the {noun}s of {holder}"
            quantifier = "any" if quantifier == "no" else quantifier
        path = path[len(keys) or 1 :]
    return holder


def _leading(path: Path) -> Path:
    return path[: next((at for at, step in enumerate(path) if not isinstance(step, str)), len(path))]


def dotted(path: Path) -> str:
    """A path in short, as in flights[].date."""
    marks = {Step.EACH: "[]", Step.VALUES: "{}", Step.LAST: "[last]"}
    parts = (
        f".{name(step)}"
        if isinstance(step, str)
        else f"[{dotted(step.argument)}]"
        if isinstance(step, Pick)
        else marks[step]
        for step in path
    )
    return "".join(parts).removeprefix(".")


def name(key: str) -> str:
    """A name that could pass for part of the sentence is quoted."""
    return key if re.fullmatch(r"[\w$@:-]+", key) else _shown(key)


def _shown(value: Any) -> str:
    if isinstance(value, str):
        visible = (each if each.isprintable() else repr(each)[1:-1] for each in value)
        return "“{}”".format("".join(visible).replace("”", "\\”"))
    if isinstance(value, timedelta):
        count, unit = in_units(value)
        return f"{count:,} {unit}{'' if count == 1 else 's'}"
    return ", ".join(map(_shown, value)) if isinstance(value, tuple) else literal(value)
