"""Where a good and a bad run of one task part.

Two runs never share their words, so it goes by their calls. They look things up in different orders and
come to no harm, so a difference in what they changed outranks an earlier one in what they read.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from runs_app.failures.expected_calls import Call
from thrice.core import json_tree
from thrice.core.diffs import Aligner
from thrice.core.text import fingerprint

_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_]+[.,;:!?]?(?!\S)")
_SENTENCE = 6


@dataclass(frozen=True)
class Row:
    """Calls that stand in each other's place. One side is None if it made no such call."""

    bad: Call | None
    good: Call | None
    same: bool = False


@dataclass(frozen=True)
class Parting:
    rows: list[Row]
    # The first difference that matters, or None if they made the same calls.
    at: Row | None
    # The last calls that they share before it.
    shared: Row | None
    # They changed different things, and did not merely look different things up.
    in_changes: bool = False

    @property
    def distance(self) -> int:
        return sum(not row.same for row in self.rows)


def part(bad: Sequence[Call], good: Sequence[Call]) -> Parting:
    rows = list(_rows(bad, good))
    changes = [[call for call in side if call.changes and not call.error_step] for side in (bad, good)]
    for (of_bad, of_good), key in ((changes, _gist), (changes, _exactly), ((bad, good), _gist)):
        only_bad, only_good = _unshared(of_bad, of_good, key), _unshared(of_good, of_bad, key)
        if only_bad or only_good:
            at = _first_difference(rows, only_bad, only_good)
            before = rows[: next(n for n, row in enumerate(rows) if _holds(row, [at.bad, at.good]))]
            shared = next((row for row in reversed(before) if row.same), None)
            return Parting(rows, at, shared, in_changes=of_bad is not bad)
    return Parting(rows, None, next((row for row in reversed(rows) if row.same), None))


def arguments_of(call: Call) -> Any:
    """As a tree shows them. Some tools take bare text."""
    written = call.written if isinstance(call.written, str) else json.dumps(call.written)
    return {"input": written} if (parsed := json_tree.parse(written)) is None else parsed


def _first_difference(rows: list[Row], only_bad: list[Call], only_good: list[Call]) -> Row:
    """With the other run's likest call of the same tool, wherever that stands."""
    odd = {id(call) for call in (*only_bad, *only_good)}
    row = next(row for row in rows if id(row.bad) in odd or id(row.good) in odd)
    bad, good = (call if id(call) in odd else None for call in (row.bad, row.good))
    if bad:
        return Row(bad, _likest(bad, only_good) or good)
    return Row(good and _likest(good, only_bad), good)


def _likest(call: Call, others: list[Call]) -> Call | None:
    mine = arguments_of(call)
    alike = (other for other in others if other.name == call.name)
    return min(
        alike, key=lambda other: len([*json_tree.differences(mine, arguments_of(other))]), default=None
    )


def _holds(row: Row, calls: list[Call | None]) -> bool:
    return any(call is row.bad or call is row.good for call in calls if call)


def _unshared(mine: Sequence[Call], theirs: Sequence[Call], key: Callable[[Call], str]) -> list[Call]:
    left, found = Counter(map(key, theirs)), []
    for call in mine:
        left[name := key(call)] -= 1
        if left[name] < 0:
            found.append(call)
    return found


def _rows(bad: Sequence[Call], good: Sequence[Call]) -> Iterator[Row]:
    """Lines up the same calls, and between those the calls of the same tool."""
    aligner = Aligner()

    def stretches(
        one: Sequence[Call], other: Sequence[Call], key: Callable[[Call], str]
    ) -> Iterator[tuple[bool, list[Call], list[Call]]]:
        ones, others = iter(one), iter(other)
        for same, old, new in aligner.align([*map(key, one)], [*map(key, other)]):
            yield same, [next(ones) for _ in old], [next(others) for _ in new]

    for same, of_bad, of_good in stretches(bad, good, _gist):
        if same:
            yield from (Row(*calls, same=True) for calls in zip(of_bad, of_good, strict=True))
        else:
            for _, ones, others in stretches(of_bad, of_good, lambda call: call.name):
                yield from (Row(*calls) for calls in zip_longest(ones, others))


def _exactly(call: Call) -> str:
    return fingerprint(call.name, bool(call.error_step), _plain(call.arguments or call.written, prose=True))


def _gist(call: Call) -> str:
    """Without its prose, such as a summary or a thought, which no two runs word alike."""
    return fingerprint(call.name, bool(call.error_step), _plain(call.arguments or call.written, prose=False))


def _plain(value: Any, *, prose: bool) -> Any:
    if isinstance(value, dict):
        return {name: _plain(item, prose=prose) for name, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, prose=prose) for item in value]
    if isinstance(value, str) and not prose:
        words = len(_PLAIN_WORD.findall(value[:2000]))
        return "…" if words >= max(_SENTENCE, 0.6 * len(value[:2000].split())) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value
