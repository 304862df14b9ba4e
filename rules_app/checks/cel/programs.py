"""Compiles an expression once, and runs it."""

import re
import threading
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_optional, ext_strings
from google.protobuf.message import DecodeError

from rules_app.checks.cel import meter, reads, syntax
from rules_app.checks.cel.meter import Meter
from rules_app.checks.cel.rewriting import Rewriter
from rules_app.checks.cel.shapes import Pick, Shape
from thrice.core import regexes
from thrice.core.errors import Invalid

_T = cel.Type
_FIELDS, _TEXTS = _T.Map(_T.STRING, _T.DYN), _T.List(_T.STRING)
_VARIABLES = {
    **{"tool": _T.STRING, "args": _FIELDS, "calls": _T.List(_FIELDS), "user": _TEXTS},
    **{"answer": _T.STRING, "tags": _TEXTS, "now": _T.TIMESTAMP},
}
_CALL_FIELDS = ("tool", "args", "result", "failed", "text")
# Each can double the size of a type, and the type checker has no limit: 18 of them took it 2 GB.
_MOST_MAPS = 6
_TOO_DEEP = "This condition is nested too deeply. Split it into several rules."
_COMPLAINT = re.compile(r"<input>:(-?\d+):(-?\d+): (.*)")
_NO_OVERLOAD = re.compile(r"found no matching overload for '(.+?)' applied to '(.*)'")
_MIXED_NUMBERS = re.compile(r"'_[-+*/<>=!]+_' applied to '\((?:int|double), (?:int|double)\)'")
# The library's errors at run time, which may quote a value, and what is said in their place.
_REASONS = {
    "Iteration budget exceeded": "its loops took more than 10,000 turns in all",
    '"now"': "the record does not say when this step was taken",
    "Key not found": "a key that it looks up is missing",
    "ndex": "it looks past the end of a list or text",
    "by zero": "it divides by zero",
    "overflow": "a number or time in it grew too large",
    "<iter_range>": "it loops over something that is not a list",
    "conver": "a value could not be converted to the type that it asks for",
}
# The library makes its parts on first use, and is not safe from other threads while it does.
_compiling = threading.Lock()


@dataclass(frozen=True)
class Program:
    # By variable, what it reads.
    shapes: dict[str, Shape]
    # The earlier calls that matter to it, or None for all.
    picks: list[Pick] | None
    expression: cel.Expression

    def run(self, data: dict[str, Any], account: Meter) -> bool | str:
        """True, false, or why it is neither, in plain words that quote no value."""
        found = account.pays(0) and _evaluated(self.expression, data, account)
        return account.overrun or found


@lru_cache(maxsize=2000)
def compiled(text: str) -> Program:
    """Raises `Invalid` with what is wrong."""
    with _compiling:
        try:
            tree = _checked_tree(text)
            expression = _environment().deserialize(
                syntax.serialized(_eager(Rewriter(_tree).rewritten(tree)))
            )
        except (DecodeError, RuntimeError, RecursionError) as error:
            raise Invalid(_TOO_DEEP) from error
        shapes = reads.shapes(tree, list(_VARIABLES))
        _check_constants(tree)
        each_call = shapes["calls"].elements if "calls" in shapes else None
        if unknown := [name for name in (each_call.fields if each_call else ()) if name not in _CALL_FIELDS]:
            raise Invalid(f"An earlier call has no {unknown[0]}. It has {', '.join(_CALL_FIELDS)}.")
        _evaluated(expression, {}, Meter())
    return Program(shapes, reads.picks(tree), expression)


def _eager(tree: syntax.Expr) -> syntax.Expr:
    """Makes each `cel.bind` an ordinary loop. The library's own can take what an earlier loop left."""
    for each in syntax.walk(tree):
        if each.loop.item == "#unused":
            each.loop.item = "#none"
    return tree


def _evaluated(expression: cel.Expression, data: dict[str, Any], account: Meter) -> bool | str:
    token = meter.current.set(account)
    try:
        result = expression.eval(data=data)
        if result.type() == _T.BOOL:
            return bool(result.value())
        if result.type() != _T.ERROR:
            return "it gave something other than true or false"
        error = str(result.value())
    except RuntimeError as raised:
        error = str(raised)
    finally:
        meter.current.reset(token)
    if (plain := error.partition(": ")[2]).startswith(meter.PLAIN):
        return plain.removeprefix(meter.PLAIN)
    known = (reason for sign, reason in _REASONS.items() if sign in error)
    return next(known, "a value is not of the type that it needs")


def _checked_tree(text: str) -> syntax.Expr:
    tree, gives = None, _T.DYN
    try:
        tree = _tree(text)
        if sum(syntax.kind(each) == "map" for each in syntax.walk(tree)) > _MOST_MAPS:
            raise Invalid(f"A condition may write out {_MOST_MAPS} maps at most.")
        gives = _environment().compile(text).return_type()
    except RuntimeError as error:
        if not (complaints := _COMPLAINT.findall(str(error))):
            raise
        for line, column, complaint in complaints:
            # The checker keeps whole numbers and decimals apart, which JSON does not.
            if not _MIXED_NUMBERS.search(complaint):
                place = f"line {line}, character {column}" if "\n" in text else f"character {column}"
                raise Invalid(f"The condition has a mistake at {place}: {_in_words(complaint)}.") from error
    if gives not in (_T.BOOL, _T.DYN):
        raise Invalid("A condition must be true or false, as args.amount <= 100 is.")
    return tree


def _in_words(complaint: str) -> str:
    if found := re.match(r"undeclared reference to '(.+?)'", complaint):
        return f"{found[1]} is no function or variable. The variables are {', '.join(_VARIABLES)}"
    if found := _NO_OVERLOAD.match(complaint):
        return f"{found[1].strip('_@')} cannot be used with {found[2]}"
    if "<EOF>' expecting" in complaint:
        return "it ends too soon"
    return complaint.removeprefix("Syntax error: ").partition(" expecting {")[0].replace("<EOF>", "the end")


def _check_constants(tree: syntax.Expr) -> None:
    """A mistake in one of these would otherwise show only when a call is checked."""
    for each in syntax.walk(tree):
        if each.call.args and (last := each.call.args[-1]).const.HasField("text"):
            if each.call.function == "matches":
                regexes.compiled(last.const.text)
            elif each.call.function == "duration":
                duration = _environment().deserialize(syntax.serialized(each)).eval()
                if duration.type() == _T.ERROR:
                    raise Invalid('Write a duration in hours, minutes or seconds, as "48h" or "1h30m".')


def _tree(text: str) -> syntax.Expr:
    return syntax.tree(_environment().compile(text, disable_check=True).serialize())


@cache
def _environment() -> cel.Env:
    functions: list[tuple[Any, cel.Type, list[cel.Type]]] = [
        (meter.spend, _T.BOOL, [_T.INT]),
        (meter.admit, _T.MAP, [_T.STRING, _T.STRING, _T.LIST]),
        (meter.matches, _T.BOOL, [_T.STRING, _T.STRING]),
        (meter.lacks, _T.BOOL, [_T.STRING, _T.STRING, _T.LIST]),
        (meter.masked, _T.BOOL, [_T.STRING, _T.STRING]),
    ]
    return cel.NewEnv(
        variables=_VARIABLES,
        extensions=[ext_bindings.ExtBindings(), ext_optional.ExtOptional(), ext_strings.ExtStrings()],
        functions=[
            cel.FunctionDecl(f"_{each.__name__}", [cel.Overload(each.__name__, gives, takes, impl=each)])
            for each, gives, takes in functions
        ],
    )
