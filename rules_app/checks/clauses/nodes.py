"""The parts of a condition, and the comparisons that they can make."""

import re
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?", re.ASCII)


class Step(IntEnum):
    # Each item of a list, each value of a map that is keyed by ids, and a list's last item.
    EACH = 0
    VALUES = 1
    LAST = 2


class Pick(NamedTuple):
    """The list's item whose `key` equals an argument. With no key, the map's value under that argument."""

    key: tuple[str, ...]
    argument: tuple[str, ...]


Path = tuple[str | Step | Pick, ...]


@dataclass(frozen=True)
class Field:
    """Its path starts at `args`, `answer`, `user`, `tags` or `tool`, or within `Earlier` at `earlier`.

    For example ("args", "flights", Step.EACH, "date") or ("earlier", "result", "cabin").
    """

    path: Path

    @property
    def lists(self) -> list[int]:
        """Where its path goes through all the items of something."""
        return [at for at, step in enumerate(self.path) if step in (Step.EACH, Step.VALUES)]

    @property
    def earlier(self) -> bool:
        return self.path[0] == "earlier"


@dataclass(frozen=True)
class Compare:
    field: Field
    # A name in `COMPARISONS`.
    comparison: str
    # What its comparison takes, or another `Field`. One through a list stands for all that is found there.
    value: Any = None
    # How many items must pass, if the field is in a list: a name in `QUANTIFIERS`. Some take `count`.
    quantifier: str = "every"
    count: int = 0
    # The outcome where the field is absent. With None, the condition cannot be evaluated there.
    if_missing: bool | None = None
    # For `among`: the fields in which two items must agree.
    keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class Earlier:
    """The earlier calls of a tool that fit `where`. With no `clause`, it asks only whether there are any."""

    tool: str
    where: "Clause | None" = None
    clause: "Clause | None" = None
    # "any" or "none", and with a clause also "every", "latest" or "latest_if_any".
    which: str = "any"
    failed_too: bool = False


@dataclass(frozen=True)
class Agreed:
    """The user's last message says yes. A `*` at the end of a word lets it go on."""

    words: tuple[str, ...] = (
        *("yes", "yeah", "yep", "ok", "okay", "confirm", "confirmed", "proceed", "go ahead", "go with"),
        *("please do", "do it", "sounds good", "agree"),
    )
    # Just before one of the words, these undo it: "don't proceed", "can you confirm".
    negations: tuple[str, ...] = ("not", "don't", "can't", "won't", "never", "before", "can you", "could you")
    # Later in its sentence, or opening the next, these undo it: "yes, but".
    reservations: tuple[str, ...] = ("but", "however", "wait", "hold on")


@dataclass(frozen=True)
class Group:
    # "all" or "any".
    needs: str
    clauses: "tuple[Clause, ...]"


@dataclass(frozen=True)
class Not:
    clause: "Clause"


Clause = Compare | Earlier | Agreed | Group | Not


def joined(needs: str, clauses: list[Clause]) -> Clause:
    return clauses[0] if len(clauses) == 1 else Group(needs, tuple(clauses))


class Comparison(NamedTuple):
    # With a gap for the value.
    says: str
    # A stands for the field and B for the value. The few without are written and read by hand.
    cel: str
    # "value", "text", "date", "count", "list" and "words" (tuples), "duration" (a timedelta), "field" or "".
    takes: str
    # What it says of a text that is a date. Those sort as the dates do.
    of_date: str = ""


COMPARISONS = {
    "null": Comparison("is null", "A == null", ""),
    "not_null": Comparison("is not null", "A != null", ""),
    "is": Comparison("is {}", "A == B", "value"),
    "is_not": Comparison("is not {}", "A != B", "value"),
    "one_of": Comparison("is one of {}", "A in B", "list"),
    "none_of": Comparison("is none of {}", "!(A in B)", "list"),
    "at_most": Comparison("is at most {}", "A <= B", "value"),
    "at_least": Comparison("is at least {}", "A >= B", "value", "is on or after {}"),
    "less": Comparison("is less than {}", "A < B", "value", "is before {}"),
    "more": Comparison("is more than {}", "A > B", "value"),
    "contains": Comparison("contains {}", "A.contains(B)", "text"),
    "lacks": Comparison("does not contain {}", "!A.contains(B)", "text"),
    "starts": Comparison("starts with {}", "A.startsWith(B)", "text"),
    "starts_not": Comparison("does not start with {}", "!A.startsWith(B)", "text"),
    "ends": Comparison("ends with {}", "A.endsWith(B)", "text"),
    "ends_not": Comparison("does not end with {}", "!A.endsWith(B)", "text"),
    "has_words": Comparison("has any of the words {}", "A.matches(B)", "words"),
    "lacks_words": Comparison("has none of the words {}", "!A.matches(B)", "words"),
    "matches": Comparison("matches the expression {}", "A.matches(B)", "text"),
    "matches_not": Comparison("does not match the expression {}", "!A.matches(B)", "text"),
    "includes": Comparison("includes {}", "B in A", "value"),
    "excludes": Comparison("does not include {}", "!(B in A)", "value"),
    "length_at_most": Comparison("has a length of at most {}", "size(A) <= B", "count"),
    "length_at_least": Comparison("has a length of at least {}", "size(A) >= B", "count"),
    "length": Comparison("has a length of exactly {}", "size(A) == B", "count"),
    "same_length": Comparison("is as long as {}", "size(A) == size(B)", "field"),
    "shorter": Comparison("has a length under {}", "size(A) < B", "count"),
    "longer": Comparison("has a length over {}", "size(A) > B", "count"),
    "before": Comparison("is before {}", "timestamp(A) < timestamp(B)", "date"),
    "since": Comparison("is on or after {}", "timestamp(A) >= timestamp(B)", "date"),
    "newer": Comparison("is less than {} old", "now - timestamp(A) < duration(B)", "duration"),
    "no_older": Comparison("is at most {} old", "now - timestamp(A) <= duration(B)", "duration"),
    "older": Comparison("is at least {} old", "now - timestamp(A) >= duration(B)", "duration"),
    "sooner": Comparison("is less than {} ahead", "timestamp(A) - now < duration(B)", "duration"),
    "later": Comparison("is at least {} ahead", "timestamp(A) - now >= duration(B)", "duration"),
    "past": Comparison("is in the past", "timestamp(A) < now", ""),
    "future": Comparison("is in the future", "timestamp(A) > now", ""),
    "among": Comparison("is among {}", "", "field"),
    "given": Comparison("is given", "", ""),
    "missing": Comparison("is missing", "", ""),
}
ORDERED = ("at_most", "at_least", "less", "more")
COUNTS = {"at most": "<=", "at least": ">=", "exactly": "=="}
QUANTIFIERS = ("every", "some", "no", *COUNTS)
