"""Works out from an expression's tree what it reads of its variables."""

from collections.abc import Mapping

from rules_app.checks.cel import syntax
from rules_app.checks.cel.shapes import Shape
from rules_app.checks.cel.syntax import Expr


def shapes(expr: Expr, variables: list[str]) -> dict[str, Shape]:
    """For the variables that it names."""
    found = {name: Shape() for name in variables}
    _read_whole(expr, {name: [shape] for name, shape in found.items()})
    return {name: shape for name, shape in found.items() if shape.whole or shape.fields or shape.elements}


def _read_whole(expr: Expr, scope: Mapping[str, list[Shape]]) -> None:
    for shape in _stands_for(expr, scope):
        shape.whole = True


def _stands_for(expr: Expr, scope: Mapping[str, list[Shape]]) -> list[Shape]:
    """The parts of the variables that its value can be. Whatever else it uses is marked as read."""
    function, parts = expr.call.function, syntax.children(expr)
    if syntax.kind(expr) == "ident":
        return scope.get(expr.ident.name, [])
    if selected := syntax.field_of(expr):
        found = [shape.part(selected[1]) for shape in _stands_for(selected[0], scope)]
        return [] if expr.select.test_only else found
    if function == "_?._":
        return [shape.part(parts[1].const.text) for shape in _stands_for(parts[0], scope)]
    if function in ("_[_]", "size"):
        found = [shape.each() for shape in _stands_for(parts[0], scope)]
        for index in parts[1:]:
            _read_whole(index, scope)
        return found if parts[1:] else []
    if syntax.kind(expr) == "loop":
        return _of_loop(expr, scope)
    for part in parts:
        _read_whole(part, scope)
    return []


def _of_loop(expr: Expr, scope: Mapping[str, list[Shape]]) -> list[Shape]:
    loop = expr.loop
    over = _stands_for(loop.range, scope)
    inner = {**scope, loop.total: _stands_for(loop.start, scope)}
    body = inner | {loop.item: [shape.each() for shape in over]}
    if _filters(expr):
        _read_whole(loop.step.call.args[0], body)
        return over
    _read_whole(loop.step, body)
    return _stands_for(loop.result, inner)


def _filters(expr: Expr) -> bool:
    adding = syntax.appending(expr)
    keeps_item = adding and adding.call.args[1].list.elements[0].ident.name == expr.loop.item
    return bool(keeps_item) and expr.loop.step.call.function == "_?_:_"


def tools_of(expr: Expr) -> frozenset[str] | None:
    """The only tools whose earlier calls matter to it, if every use of `calls` picks tools by name."""
    nodes = list(syntax.walk(expr))
    picked = [_picked(each) for each in nodes if each.loop.range.ident.name == "calls"]
    uses = sum("calls" in (each.ident.name, each.loop.item, each.loop.total) for each in nodes)
    return frozenset().union(*picked) if len(picked) == uses and all(picked) else None


def _picked(expr: Expr) -> set[str]:
    """The names in `c.tool == "a" && …`, for the loops that pass over whatever fails their test."""
    step = expr.loop.step.call
    tests = {"_?_:_": step.args[:1], "_||_": step.args[1:]}.get(step.function, [])
    while tests:
        test = tests.pop().call
        if test.function == "_&&_":
            tests += test.args
        elif test.function in ("_==_", "@in") and syntax.path(test.args[0]) == f"{expr.loop.item}.tool":
            names = test.args[1:] if test.function == "_==_" else test.args[1].list.elements
            if all(name.const.HasField("text") for name in names):
                return {name.const.text for name in names}
    return set()
