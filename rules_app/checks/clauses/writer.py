"""Clauses as CEL. Names and values are people's text, so each is quoted."""

import re
from datetime import timedelta
from typing import Any

from rules_app.checks.clauses import words
from rules_app.checks.clauses.nodes import (
    COMPARISONS,
    COUNTS,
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

_NAME = re.compile(r"(?!(?:in|true|false|null)\Z)[A-Za-z_]\w*", re.ASCII)
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_LAST_MESSAGE = "user[size(user) - 1]"


def to_cel(clause: Clause) -> str:
    return _written(clause, "c")[0]


def literal(value: Any) -> str:
    if isinstance(value, str):
        letters = (
            _ESCAPES.get(each) or (each if each.isprintable() else f"\\U{ord(each):08x}") for each in value
        )
        return f'"{"".join(letters)}"'
    if isinstance(value, tuple):
        return f"[{', '.join(map(literal, value))}]"
    return "null" if value is None else repr(value).lower()


def _written(clause: Clause, earlier: str) -> tuple[str, bool]:
    """Its CEL, and whether that needs brackets beside another. `earlier` is the CEL for an earlier call."""
    match clause:
        case Group(needs, clauses):
            return (" && " if needs == "all" else " || ").join(_part(each, earlier) for each in clauses), True
        case Not(inner):
            return f"!({_written(inner, earlier)[0]})", False
        case Agreed():
            tests = [f"{_LAST_MESSAGE}.matches({literal(words.pattern(clause.words))})"]
            tests += [f"!{_LAST_MESSAGE}.matches({literal(each)})" for each in words.objections(clause)]
            return " && ".join(["size(user) > 0", *tests]), True
        case Earlier():
            return _earlier(clause), False
    return _compare(clause, earlier), clause.if_missing is not None and not clause.field.lists


def _part(clause: Clause, earlier: str) -> str:
    written, loose = _written(clause, earlier)
    return f"({written})" if loose else written


def _earlier(clause: Earlier) -> str:
    tests = [f"c.tool == {literal(clause.tool)}", *([] if clause.failed_too else ["!c.failed"])]
    if where := clause.where:
        parts = where.clauses if isinstance(where, Group) and where.needs == "all" else [where]
        tests += [_part(each, "c") for each in parts]
    fits, negation = " && ".join(tests), "!" if clause.which == "none" else ""
    if clause.clause is None:
        return f"{negation}calls.exists(c, {fits})"
    found = f"calls.filter(c, {fits})"
    if clause.which.startswith("latest"):
        # CEL has no variables, so a list of one gives the calls a name.
        guard = "size(found) > 0 &&" if clause.which == "latest" else "size(found) == 0 ||"
        return f"[{found}].all(found, {guard} {_part(clause.clause, 'found[size(found) - 1]')})"
    macro = "all" if clause.which == "every" else "exists"
    return f"{negation}{found}.{macro}(c, {_written(clause.clause, 'c')[0]})"


def _compare(clause: Compare, earlier: str) -> str:
    path, lists, start = clause.field.path, [], 1
    holder = earlier if clause.field.earlier else str(path[0])
    for depth, at in enumerate(clause.field.lists, 1):
        item = f"item{depth}" if depth > 1 else "item"
        lists.append((_followed(holder, path[start : at + 1]), item))
        holder, start = item, at + 1
    test = _test(clause, holder, path[start:], earlier)
    for depth, (items, item) in reversed([*enumerate(lists)]):
        if clause.quantifier in COUNTS and not depth:
            return f"size({items}.filter({item}, {test})) {COUNTS[clause.quantifier]} {clause.count}"
        test = f"{items}.{'all' if clause.quantifier == 'every' else 'exists'}({item}, {test})"
    return f"!{test}" if lists and clause.quantifier == "no" else test


def _test(clause: Compare, holder: str, path: Path, earlier: str) -> str:
    if clause.comparison in ("given", "missing"):
        return _presence(holder, path, given=clause.comparison == "given")
    field, value = _followed(holder, path), _value(clause, earlier)
    if clause.comparison == "among":
        same = (f"{_followed('other', (key,))} == {_followed(field, (key,))}" for key in clause.keys)
        test = f"{value}.exists(other, {' && '.join(same)})"
    else:
        gaps = {"A": field, "B": value}
        test = re.sub(r"\b[AB]\b", lambda gap: gaps[gap[0]], COMPARISONS[clause.comparison].cel)
    if clause.if_missing is None:
        return test
    return (
        f"{_presence(holder, path, given=not clause.if_missing)} {'||' if clause.if_missing else '&&'} {test}"
    )


def _presence(holder: str, path: Path, *, given: bool) -> str:
    if _NAME.fullmatch(key := str(path[-1])):
        return f"{'' if given else '!'}has({_followed(holder, path)})"
    test = f"{literal(key)} in {_followed(holder, path[:-1])}"
    return test if given else f"!({test})"


def _value(clause: Compare, earlier: str) -> str:
    value = clause.value
    if isinstance(value, Field):
        holder, end = earlier if value.earlier else str(value.path[0]), [*value.lists, len(value.path)][0] + 1
        found, rest = _followed(holder, value.path[1:end]), value.path[end:]
        return f"{found}.map(each, {_followed('each', rest)})" if rest else found
    if isinstance(value, timedelta):
        seconds = int(value.total_seconds())
        unit, size = next(pair for pair in (("h", 3600), ("m", 60), ("s", 1)) if seconds % pair[1] == 0)
        return literal(f"{seconds // size}{unit}")
    return literal(words.pattern(value) if COMPARISONS[clause.comparison].takes == "words" else value)


def _followed(holder: str, path: Path) -> str:
    """A path that ends in all the items of something gives them as a list."""
    for step in path:
        if isinstance(step, str):
            holder += f".{step}" if _NAME.fullmatch(step) else f"[{literal(step)}]"
        elif isinstance(step, Pick):
            wanted = _followed("args", step.argument)
            holder += (
                f".filter(one, {_followed('one', step.key)} == {wanted})[0]" if step.key else f"[{wanted}]"
            )
        elif step is Step.VALUES:
            holder = f"{holder}.map(key, {holder}[key])"
        elif step is Step.LAST:
            holder = f"{holder}[size({holder}) - 1]"
    return holder
