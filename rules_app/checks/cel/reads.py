"""Works out from an expression's tree what it reads of its variables."""

from collections.abc import Mapping

from rules_app.checks.cel import syntax
from rules_app.checks.cel.shapes import Pick, Shape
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


def picks(expr: Expr) -> list[Pick] | None:
    """How each use of `calls` narrows them, or None if one of them may need any call."""
    nodes = list(syntax.walk(expr))
    bound = {name for each in nodes for name in (each.loop.item, each.loop.total)}
    found = [_pick(each) for each in nodes if each.loop.range.ident.name == "calls"]
    uses = sum(each.ident.name == "calls" for each in nodes)
    narrow = len(found) == uses and all(pick.tools or pick.same for pick in found)
    return found if narrow and bound.isdisjoint({"calls", "args"}) else None


def _pick(expr: Expr) -> Pick:
    """From `c.tool == "a" && c.args.id == args.id && …`, in a loop that passes over what fails its test."""
    step, item = expr.loop.step.call, expr.loop.item
    tests = {"_?_:_": step.args[:1], "_||_": step.args[1:]}.get(step.function, [])
    tools, same = frozenset[str](), []
    while tests:
        test = tests.pop().call
        if test.function == "_&&_":
            tests += test.args
        elif test.function in ("_==_", "@in") and _fields(test.args[0]) == [item, "tool"]:
            names = test.args[1:] if test.function == "_==_" else test.args[1].list.elements
            if all(name.const.HasField("text") for name in names):
                tools = frozenset(name.const.text for name in names)
        elif test.function == "_==_":
            match sorted(map(_fields, test.args), key=len):
                case [["args", own], [name, "args", earlier]] if name == item:
                    same.append((earlier, own))
    return Pick(tools, same)


def _fields(expr: Expr) -> list[str]:
    selected = None if expr.select.test_only else syntax.field_of(expr)
    return [*_fields(selected[0]), selected[1]] if selected else [expr.ident.name]
