"""Changes an expression's tree so that it asks the meter before whatever can be costly or go wrong.

Each change is a template in CEL, whose capitals stand for parts of the tree and whose functions are in
`meter`. Every list, map and text that an expression builds is paid for first, so none can outgrow the budget.
"""

from collections.abc import Callable
from typing import Any

from rules_app.checks.cel import syntax
from rules_app.checks.cel.meter import KEEP, NUMERIC, TEXTUAL
from rules_app.checks.cel.syntax import Expr
from thrice.core.errors import Invalid
from thrice.core.redaction import MASK

# `_admit` gives back the operands that are to be read otherwise: a number, or a time as text.
_ADMITTED = "cel.bind(_given, OPERANDS, cel.bind(_read, _admit(NAME, PATHS, _given), CALL))"
_OPERAND = "!(AT in _read) ? _given[AT] : type(_read[AT]) == string ? timestamp(_read[AT]) : _read[AT]"
_FIELD = (
    "cel.bind(_of, OF, type(_of) != map || !(NAME in _of) ? _lacks(PATH, NAME, [_of]) "
    ": _of[NAME] == MASK ? _masked(PATH, NAME) : _of[NAME])"
)
_HAS = "cel.bind(_of, OF, type(_of) == map && NAME in _of)"
# The library copies a list to add to it, which for 9,000 elements takes 1.3 GB. So they are added in batches.
_APPEND = (
    "cel.bind(_new, [NEW], size(TOTAL[1]) < 64 ? [TOTAL[0], TOTAL[1] + _new] : [TOTAL[0] + TOTAL[1], _new])"
)

_OPTIONAL = {"_?._", "_[?_]", "or", "of", "ofNonZeroValue", "none", "optional.of", "optional.none"}
# These take a constant time, and build nothing.
_FREE = {"_&&_", "_||_", "!_", "-_", "_?_:_", "_[_]", "@not_strictly_false", "dyn", "type"}
_FREE |= _OPTIONAL | {"orValue", "value", "hasValue"}
_CLOCK = "FullYear Month Date DayOfMonth DayOfWeek DayOfYear Hours Minutes Seconds Milliseconds"
_PAID = (
    NUMERIC | TEXTUAL | {"join", "bool", "bytes", "double", "duration", "int", "string", "timestamp", "uint"}
)
_PAID |= {f"get{part}" for part in _CLOCK.split()}


class Rewriter:
    def __init__(self, parse: Callable[[str], Expr]) -> None:
        """`parse` gives the tree of a template."""
        self._parse = parse

    def rewritten(self, expr: Expr) -> Expr:
        """A copy. Raises `Invalid` for what a condition may not use."""
        kind, copy = syntax.kind(expr), syntax.node()
        copy.CopyFrom(expr)
        if expr.map.message_name or expr.list.optional_indices or any(e.optional for e in expr.map.entries):
            raise Invalid("A condition cannot build messages, or lists and maps with optional parts.")
        if kind == "loop":
            return self._loop(copy)
        if (selected := syntax.field_of(expr)) and not _is_optional(expr) and not _is_type_name(expr):
            of, name = selected
            template = _HAS if expr.select.test_only else _FIELD
            return self._filled(template, OF=self.rewritten(of), NAME=name, PATH=syntax.path(of), MASK=MASK)
        for part in syntax.children(copy):
            builds = kind in ("list", "map") and syntax.kind(part) != "const"
            part.CopyFrom(self._admitted("", [part]) if builds else self.rewritten(part))
        return self._call(expr, copy) if kind == "call" else copy

    def _call(self, written: Expr, call: Expr) -> Expr:
        """`call` has its operands rewritten already."""
        name, given = written.call.function, syntax.operands(written)
        equates = name in ("_==_", "_!=_")
        if name in _FREE or (equates and any(map(_is_plain, given))):
            return call
        if name == "@in" and any(map(_is_number, first := given[1].list.elements[:1])):
            call.call.args[0].CopyFrom(
                self._admitted("_==_", [given[0], *first], [call.call.args[0], *first])
            )
        if name in ("size", "@in") or (equates and any(map(_is_optional, given))):
            return self._filled("_spend(0) ? CALL : false", CALL=call)
        if name not in _PAID:
            raise Invalid(f"A condition cannot use {name}().")
        if name == "matches":
            call = syntax.node(call={"function": "_matches", "args": syntax.operands(call)})
        return self._admitted(name, given, syntax.operands(call), call)

    def _admitted(self, name: str, written: list[Expr], operands: Any = None, call: Expr = None) -> Expr:
        """The call once the meter has admitted its operands, or with no call the first of them."""
        listed = syntax.node(list={"elements": operands or [self.rewritten(each) for each in written]})
        for at, operand in enumerate(syntax.operands(call) if call else ()):
            operand.CopyFrom(self._filled(_OPERAND, AT=at))
        paths = "\n".join(syntax.path(each).replace("\n", " ") for each in written)
        body = call or self._filled(_OPERAND, AT=0)
        return self._filled(_ADMITTED, OPERANDS=listed, NAME=name, PATHS=paths, CALL=body)

    def _loop(self, expr: Expr) -> Expr:
        loop, adding, cost = expr.loop, syntax.appending(expr), expr.loop.step.ByteSize()
        total = syntax.node(ident={"name": loop.total})
        if adding:
            # Of the rest of the step, only a filter's test was written by a person.
            own = loop.step.call.args[:1] if loop.step.call.function == "_?_:_" else []
            new = self._admitted(KEEP, list(adding.call.args[1].list.elements))
            adding.CopyFrom(self._filled(_APPEND, TOTAL=total, NEW=new))
            loop.start.CopyFrom(self._parse("[[], []]"))
            loop.result.CopyFrom(self._filled("TOTAL[0] + TOTAL[1]", TOTAL=total))
        else:
            own = [loop.start, loop.step, loop.result]
        for part in [loop.range, *own]:
            part.CopyFrom(self.rewritten(part))
        # `cel.bind` is a loop over nothing, which the library knows by its form.
        if loop.item != "#unused":
            loop.condition.CopyFrom(
                self._filled("_spend(COST) && GOES_ON", COST=cost, GOES_ON=loop.condition)
            )
        return expr

    def _filled(self, template: str, **parts: Any) -> Expr:
        expr = self._parse(template)
        for gap in [each for each in syntax.walk(expr) if each.ident.name in parts]:
            part = parts[gap.ident.name]
            if isinstance(part, str | int):
                part = syntax.node(const={"text" if isinstance(part, str) else "whole": part})
            gap.CopyFrom(part)
        return expr


def _is_number(expr: Expr) -> bool:
    return bool(expr.const.HasField("whole") or expr.const.HasField("decimal"))


def _is_plain(expr: Expr) -> bool:
    """Being equal to it is cheap to tell, and needs no number or time to be read from a text."""
    return expr.call.function == "type" or (syntax.kind(expr) == "const" and not _is_number(expr))


def _is_type_name(expr: Expr) -> bool:
    return syntax.path(expr).startswith("google.protobuf")


def _is_optional(expr: Expr) -> bool:
    """In `a.?b.c` the whole chain is optional."""
    selected = syntax.field_of(expr)
    return _is_optional(selected[0]) if selected else expr.call.function in _OPTIONAL
