"""Reads CEL back into clauses. A form is matched whole or not at all, so that a sentence is never wrong."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache
from typing import Any

from rules_app.checks.clauses import words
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
    joined,
)
from rules_app.checks.clauses.syntax import Node, Unread, parse

# The path that each node stands for.
Scope = dict[Node, Path]
_TOP: Scope = {("name", name): (name,) for name in ("args", "answer", "user", "tags", "tool")}
_NEEDS = {"&&": "all", "||": "any"}
_COUNTED = {operator: quantifier for quantifier, operator in COUNTS.items()}
_FORMS = {name: parse(comparison.cel) for name, comparison in COMPARISONS.items() if comparison.cel}
_LAST_MESSAGE, _ANY_MESSAGE = parse("user[size(user) - 1]"), parse("size(user) > 0")
_SECONDS = {"h": 3600, "m": 60, "s": 1}


@lru_cache(maxsize=512)
def from_cel(source: str) -> Clause | None:
    try:
        return _clause(parse(source), _TOP)
    except (Unread, RecursionError):
        return None


def _clause(node: Node, scope: Scope) -> Clause:
    with suppress(Unread):
        return _agreed(node)
    with suppress(Unread):
        return _compare(node, scope, scope)
    if scope is _TOP:
        with suppress(Unread):
            return _earlier(node)
    if node[0] in _NEEDS:
        return Group(_NEEDS[node[0]], tuple(_clause(part, scope) for part in node[1:]))
    if node[0] == "!":
        return Not(_clause(node[1], scope))
    raise Unread


def _agreed(node: Node) -> Agreed:
    def expression(test: Node) -> str:
        match test:
            case ("method", "matches", holder, ("value", str(written))) if holder == _LAST_MESSAGE:
                return written
        raise Unread

    match node:
        case ("&&", guard, wanted, *rest) if guard == _ANY_MESSAGE and all(each[0] == "!" for each in rest):
            if agreed := words.agreed_in(expression(wanted), [expression(each[1]) for each in rest]):
                return agreed
    raise Unread


def _earlier(node: Node) -> Earlier:
    match node:
        case ("!", inner) if (found := _earlier(inner)).which == "any":
            return replace(found, which="none")
        case ("method", "exists", ("name", "calls"), call, fits):
            return _calls(("method", "filter", ("name", "calls"), call, fits))
        case (">", ("call", "size", calls), ("value", 0)) | (">=", ("call", "size", calls), ("value", 1)):
            return _calls(calls)
        case ("==", ("call", "size", calls), ("value", 0)):
            return replace(_calls(calls), which="none")
        case ("method", "all", ("list", calls), name, ("&&" | "||" as operator, guard, body)):
            needed = operator == "&&"
            if guard == (">" if needed else "==", ("call", "size", name), ("value", 0)):
                clause = _clause(body, _TOP | {_last(name): ("earlier",)})
                return replace(_calls(calls), clause=clause, which="latest" if needed else "latest_if_any")
        case ("method", "all" | "exists" as macro, calls, call, body):
            found = replace(_calls(calls), which="every" if macro == "all" else "any")
            return replace(found, clause=_clause(body, _TOP | {call: ("earlier",)}))
    raise Unread


def _calls(node: Node) -> Earlier:
    match node:
        case ("method", "filter", ("name", "calls"), call, fits):
            tests = list(fits[1:]) if fits[0] == "&&" else [fits]
            succeeded = ("!", (".", call, "failed"))
            for test in tests:
                match test:
                    case ("==", (".", holder, "tool"), ("value", str(tool))) if holder == call:
                        scope = _TOP | {call: ("earlier",)}
                        rest = [_clause(each, scope) for each in tests if each not in (test, succeeded)]
                        where = joined("all", rest) if rest else None
                        return Earlier(tool, where, failed_too=succeeded not in tests)
    raise Unread


def _compare(node: Node, left: Scope, right: Scope) -> Compare:
    """Within a macro over a list, the field must be of its item and the value must not."""
    match node:
        case ("method", "all" | "exists" as macro, items, item, body):
            with suppress(Unread):
                return _of_items(items, item, body, "every" if macro == "all" else "some", left, right)
            if macro == "exists":
                return _among(items, item, body, left, right)
        case ("!", ("method", "exists", items, item, body)):
            return replace(_of_items(items, item, body, "some", left, right), quantifier="no")
        case (sign, ("call", "size", ("method", "filter", items, item, body)), ("value", int(count))):
            if sign in _COUNTED:
                found = _of_items(items, item, body, "some", left, right)
                return replace(found, quantifier=_COUNTED[sign], count=count)
        case ("&&" | "||" as operator, guard, body):
            (field, given), found = _presence(guard, left), _test(body, left, right)
            if field == found.field and given == (operator == "&&") and COMPARISONS[found.comparison].cel:
                return replace(found, if_missing=not given)
        case _:
            return _test(node, left, right)
    raise Unread


def _of_items(items: Node, item: Node, body: Node, quantifier: str, left: Scope, right: Scope) -> Compare:
    path = _items(items, left)
    found = _compare(body, {item: path}, right)
    if len(found.field.lists) > len(Field(path).lists) and found.quantifier != quantifier:
        raise Unread
    return replace(found, quantifier=quantifier)


def _among(items: Node, other: Node, body: Node, left: Scope, right: Scope) -> Compare:
    keys, holders = [], set()
    for test in body[1:] if body[0] == "&&" else [body]:
        match test:
            case ("==", (".", one, key), (".", two, same)) if key == same and other in (one, two):
                keys.append(key)
                holders.add(two if one == other else one)
            case _:
                raise Unread
    if len(holders) > 1:
        raise Unread
    path = _items(items, right)
    listed = Field(path[:-1] if path[-1] is Step.EACH else path)
    return Compare(_field(holders.pop(), left), "among", listed, keys=tuple(keys))


def _presence(node: Node, scope: Scope) -> tuple[Field, bool]:
    match node:
        case ("!", inner):
            field, given = _presence(inner, scope)
            return field, not given
        case ("call", "has", (".", holder, key)):
            return _field((".", holder, key), scope), True
        case ("in", ("value", str(key)), holder) if _path(holder, scope)[-1] == "args":
            return _field((".", holder, key), scope), True
    raise Unread


def _test(node: Node, left: Scope, right: Scope) -> Compare:
    with suppress(Unread):
        field, given = _presence(node, left)
        return Compare(field, "given" if given else "missing")
    for name, form in _FORMS.items():
        with suppress(Unread):
            gaps = _filled(form, node)
            value = _value(gaps["B"], COMPARISONS[name].takes, right) if "B" in gaps else None
            return Compare(_field(gaps["A"], left), name, value)
    negated = node[0] == "!"
    return Compare(_field(node[1] if negated else node, left), "is", not negated)


def _filled(form: Any, node: Any) -> dict[str, Node]:
    """What stands in a form's gaps."""
    if form in (("name", "A"), ("name", "B")):
        return {form[1]: node}
    if isinstance(form, tuple) and isinstance(node, tuple) and len(form) == len(node):
        return {gap: found for pair in zip(form, node, strict=True) for gap, found in _filled(*pair).items()}
    if form != node:
        raise Unread
    return {}


def _value(node: Node, takes: str, scope: Scope) -> Any:
    match takes, node:
        case "words", ("value", str(written)) if listed := words.words_in(written):
            return listed
        case "duration", ("value", str(written)) if found := re.fullmatch(r"([0-9]{1,9})([hms])", written):
            return timedelta(seconds=int(found[1]) * _SECONDS[found[2]])
        case ("value", ("value", value)) | ("text", ("value", str(value))) | ("count", ("value", int(value))):
            return value
        case "date", ("value", str(written)) if ISO_DATE.fullmatch(written):
            return written
        case "list", ("list", *items) if items and all(item[0] == "value" for item in items):
            return tuple(item[1] for item in items)
        case "list", ("method", "map", items, item, body):
            with suppress(Unread):
                return Field(_items(node, scope))
            return _field(body, {item: _items(items, scope)})
        case "value" | "list" | "text" | "count" | "date" | "field", _:
            return _field(node, scope)
    raise Unread


def _last(holder: Node) -> Node:
    return ("[]", holder, ("-", ("call", "size", holder), ("value", 1)))


def _items(node: Node, scope: Scope) -> Path:
    match node:
        case ("method", "map", holder, key, body) if body == ("[]", holder, key):
            return (*_field(holder, scope).path, Step.VALUES)
    return (*_field(node, scope).path, Step.EACH)


def _field(node: Node, scope: Scope) -> Field:
    path = _path(node, scope)
    if path[0] == "earlier" and path[1:2] not in (("args",), ("result",)):
        raise Unread
    return Field(path)


def _path(node: Node, scope: Scope) -> Path:
    match node:
        case _ if node in scope:
            return scope[node]
        case (".", holder, key):
            return (*_path(holder, scope), key)
        case ("[]", holder, _) if node == _last(holder):
            return (*_path(holder, scope), Step.LAST)
        case ("[]", ("method", "filter", holder, item, ("==", key, wanted)), ("value", 0)):
            return (*_path(holder, scope), Pick(_keys(key, item), _keys(wanted, ("name", "args"))))
        case ("[]", holder, wanted):
            return (*_path(holder, scope), Pick((), _keys(wanted, ("name", "args"))))
    raise Unread


def _keys(node: Node, root: Node) -> tuple[str, ...]:
    if node[0] != ".":
        raise Unread
    return (node[2],) if node[1] == root else (*_keys(node[1], root), node[2])
