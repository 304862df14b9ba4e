"""The functions that a rewritten expression calls: they count its work, and say plainly what went wrong."""

import re
import time
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

from django.utils import timezone

from runs_app.runs.messages import as_time
from thrice.core import regexes
from thrice.core.errors import Invalid

# Roughly in bytes: a character counts 1, and a value 100 besides.
BUDGET = 64_000_000
# Of the processor's time, so that a busy machine gives the same verdict.
SECONDS = 1
# Begins the errors that are in plain words already.
PLAIN = "plainly: "
# What `admit` is asked for an element that `filter` or `map` keeps.
KEEP = "keep"
_ORDERING = {"_<_", "_<=_", "_>_", "_>=_"}
_ARITHMETIC = {"_+_", "_-_", "_*_", "_/_", "_%_"}
NUMERIC = _ORDERING | _ARITHMETIC | {"_==_", "_!=_"}
_SEARCHES = {"contains", "indexOf", "lastIndexOf", "split", "replace"}
TEXTUAL = _SEARCHES | {"startsWith", "endsWith", "matches", "lowerAscii", "upperAscii", "trim"}
TEXTUAL |= {"substring", "charAt"}
_NUMBER = re.compile(r"\s*[-+]?\d{1,18}(\.\d{1,30})?\s*", re.ASCII)
_KINDS: dict[type, str] = {int: "a number", float: "a number", str: "text", bool: "true or false"}
_KINDS |= {type(None): "null", list: "a list", dict: "an object", datetime: "a time", timedelta: "a duration"}


@dataclass
class Meter:
    """One evaluation's account."""

    spent: int = 0
    # Set by the first payment.
    deadline: float = 0
    # Why it was stopped. CEL lets `||` and `exists` pass over an error, so this is looked at afterwards.
    overrun: str = ""
    # The last earlier call that a filter kept, with only the fields that are read.
    kept: dict[str, Any] | None = None

    def pays(self, cost: int) -> bool:
        self.spent, self.deadline = self.spent + cost, self.deadline or time.thread_time() + SECONDS
        if self.spent > BUDGET:
            self.overrun = f"it would go through more than {BUDGET // 10**6} MB of values"
        elif time.thread_time() > self.deadline:
            self.overrun = f"it took more than {SECONDS} second"
        return not self.overrun


current: ContextVar[Meter] = ContextVar("meter")


def weight(value: Any) -> int:
    if isinstance(value, str | bytearray):
        return 100 + len(value)
    if isinstance(value, dict):
        return 100 + sum(map(weight, value)) + sum(map(weight, value.values()))
    return 100 + sum(map(weight, value)) if isinstance(value, list) else 100


def spend(size: int) -> bool:
    """For one turn of a loop whose body has that size."""
    return current.get().pays(4 * size)


def admit(name: str, paths: str, operands: list[Any]) -> dict[int, Any]:
    """Pays for a function's work. By position, the operands that it is to get in another form."""
    meter, first = current.get(), operands[0]
    if not meter.pays(weight(operands) + _product(name, operands)):
        raise _plain(meter.overrun)
    if name == KEEP and isinstance(first, dict) and "tool" in first:
        meter.kept = first
    if name in TEXTUAL and not all(isinstance(each, str) for each in operands[: 1 + (name == "matches")]):
        raise _plain(f"{name}() needs text, and {_described(paths, operands, 0 + isinstance(first, str))}")
    if name in NUMERIC:
        return _aligned(name, paths, operands)
    if (name == "timestamp" or name.startswith("get")) and not isinstance(first, datetime | timedelta):
        if moment := _as_time(first):
            return {0: moment}
        if not isinstance(first, int):
            raise _plain(f"{_described(paths, operands, 0)} that cannot be read as a time")
    return {0: number} if name in ("int", "double") and (number := _as_number(first)) is not None else {}


def _product(name: str, operands: list[Any]) -> int:
    """The cost of a function that can do or build much more than it is given."""
    first, second, *rest = [*operands, None]
    if not (isinstance(first, str | list) and isinstance(second, str)):
        return 0
    if name == "join":
        return len(first) * len(second)
    if name not in _SEARCHES:
        return 0
    pieces = first.count(second) + 1 if name in ("split", "replace") else 0
    return len(first) * len(second) // 100 + pieces * weight(rest[0])


def _aligned(name: str, paths: str, operands: list[Any]) -> dict[int, Any]:
    """JSON has one kind of number and no times, and tools send both as text."""
    kinds = {_KINDS.get(type(each)) for each in operands}
    equates = name not in _ORDERING | _ARITHMETIC
    numbers = [_as_number(each) for each in operands]
    if None not in numbers and not (kinds == {"text"} and (equates or name == "_+_")):
        if name in _ARITHMETIC and float in map(type, numbers):
            whole = name == "_%_" and all(each == each // 1 and abs(each) < 2**53 for each in numbers)
            return dict(enumerate(map(int if whole else float, numbers)))
        return dict(enumerate(numbers)) if "text" in kinds else {}
    if kinds <= {"a time", "a duration"} or (len(kinds) == 1 and None not in operands):
        return {}
    other = isinstance(operands[0], datetime | timedelta)
    is_dated = "a time" in kinds or ("a duration" in kinds and name in _ARITHMETIC)
    if is_dated and (moment := _as_time(operands[other])):
        return {int(other): moment}
    if equates:
        return {}
    both = " and ".join(_described(paths, operands, at) for at in (0, 1))
    raise _plain(f"{name.strip('_')} cannot be used where {both}")


def _as_number(value: Any) -> Any:
    if isinstance(value, str):
        found = _NUMBER.fullmatch(value)
        return found and (float(value) if found[1] else int(value))
    return value if type(value) in (int, float) else None


def _as_time(value: Any) -> str:
    """In the one form that CEL reads, from ISO 8601, seconds or milliseconds since 1970, or a mail's date."""
    zone, moment = timezone.get_default_timezone(), None
    with suppress(ValueError, OverflowError):
        if type(value) in (str, int, float) and len(str(value)) < 100:
            moment = as_time(value, zone) or parsedate_to_datetime(str(value))
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat()
    return ""


def _described(paths: str, operands: list[Any], at: int) -> str:
    """Its kind and never its value, which could be a secret."""
    path = paths.split("\n")[at] or ("the other side" if at else "a value")
    if operands[at] is None and path.endswith(".result"):
        return f"{path} is empty or was not known yet"
    return f"{path} is {_KINDS.get(type(operands[at]), 'of another type')}"


def matches(text: str, pattern: str) -> bool:
    """As every other check's regular expressions are run. The library's have no limit on their time."""
    try:
        return regexes.find(pattern, text) is not None
    except regexes.TooSlow:
        current.get().overrun = f"its regular expression took more than {regexes.SECONDS:g} seconds"
        raise _plain(current.get().overrun) from None
    except Invalid:
        raise _plain("what it was given to match is not a valid regular expression") from None


def lacks(path: str, name: str, of: list[Any]) -> bool:
    current.get().pays(weight(of))
    if isinstance(of[0], dict):
        raise _plain(f"{path or 'a value'} has no field {name}")
    raise _plain(f"{_described(path, of, 0)}, so it has no field {name}")


def masked(path: str, name: str) -> bool:
    raise _plain(f"{path or 'a value'}.{name} was a secret, and was not stored")


def _plain(why: str) -> ValueError:
    """The library makes it a value of CEL's, which carries the text."""
    return ValueError(PLAIN + why)
