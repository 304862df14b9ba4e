"""An expression's tree. The library hands it out only as a message of CEL's syntax.proto."""

from collections.abc import Iterator
from typing import Any

from google.protobuf import any_pb2, descriptor_pb2, descriptor_pool, message_factory

# A message of the type Expr, whose class is made below.
Expr = Any
# The fields that are read here, as "number name type". A star marks a list. Other fields are kept unread.
_MESSAGES = {
    "ParsedExpr": "2 expr Expr",
    "Expr": "3 const Const, 4 ident Ident, 5 select Select, 6 call Call, 7 list List, 8 map Map, 9 loop Loop",
    "Const": "3 whole int64, 5 decimal double, 6 text string",
    "Ident": "1 name string",
    "Select": "1 operand Expr, 2 field string, 3 test_only bool",
    "Call": "1 target Expr, 2 function string, 3 args *Expr",
    "List": "1 elements *Expr, 2 optional_indices *int32",
    "Map": "1 message_name string, 2 entries *Entry",
    "Entry": "3 key Expr, 4 value Expr, 5 optional bool",
    "Loop": "1 item string, 2 range Expr, 3 total string, 4 start Expr, 5 condition Expr, 6 step Expr, "
    "7 result Expr",
}


def _parsed_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="syntax.proto", package="cel.expr")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, field, kind in map(str.split, fields.split(", ")):
            label, kind = "LABEL_REPEATED" if "*" in kind else "LABEL_OPTIONAL", kind.lstrip("*")
            of: Any = {"type_name": kind} if kind in _MESSAGES else {"type": f"TYPE_{kind.upper()}"}
            message.field.add(name=field, number=int(number), label=label, **of)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("cel.expr.ParsedExpr"))


_Parsed = _parsed_class()


def tree(serialized: bytes) -> Expr:
    return _Parsed.FromString(any_pb2.Any.FromString(serialized).value).expr


def serialized(expr: Expr) -> bytes:
    packed = any_pb2.Any()
    packed.Pack(_Parsed(expr=expr))
    return packed.SerializeToString()


def node(**fields: Any) -> Expr:
    return _Parsed(expr=fields).expr


def kind(expr: Expr) -> str:
    return str(expr.ListFields()[0][0].name)


def operands(call: Expr) -> list[Expr]:
    return [*([call.call.target] if call.call.HasField("target") else []), *call.call.args]


def children(expr: Expr) -> list[Expr]:
    match kind(expr):
        case "select":
            return [expr.select.operand]
        case "call":
            return operands(expr)
        case "list":
            return list(expr.list.elements)
        case "map":
            return [part for entry in expr.map.entries for part in (entry.key, entry.value)]
        case "loop":
            return [expr.loop.range, expr.loop.start, expr.loop.condition, expr.loop.step, expr.loop.result]
    return []


def walk(expr: Expr) -> Iterator[Expr]:
    yield expr
    for child in children(expr):
        yield from walk(child)


def field_of(expr: Expr) -> tuple[Expr, str] | None:
    """For `a.b`, `has(a.b)` and `a["b"]`: a and "b"."""
    if kind(expr) == "select":
        return expr.select.operand, expr.select.field
    if expr.call.function == "_[_]" and expr.call.args[1].const.HasField("text"):
        return expr.call.args[0], expr.call.args[1].const.text
    return None


def path(expr: Expr) -> str:
    """As `args.amount` is written, or "" for what is no variable or field of one."""
    if found := field_of(expr):
        return (start := path(found[0])) and f"{start}.{found[1]}"
    if expr.call.function == "_[_]":
        return (start := path(expr.call.args[0])) and f"{start}[…]"
    return str(expr.ident.name)


def appending(loop: Expr) -> Expr | None:
    """In the loop that `map` or `filter` stands for, the part that is `total + [element]`."""
    step = loop.loop.step
    adding = step.call.args[1] if step.call.function == "_?_:_" else step
    return adding if adding.call.function == "_+_" and kind(adding.call.args[1]) == "list" else None
