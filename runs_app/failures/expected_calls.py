"""Compares the calls that a task asked for with those that the agent made.

Order does not matter, a call that ended in an error changed nothing, and a look-up that nobody listed is no
fault. Only the arguments that were listed are compared.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from runs_app.runs.blocks import first
from runs_app.runs.messages import Turn, exchanges
from runs_app.sessions.turns import RunLike, Timed, history_length
from thrice.core import limits
from thrice.core.errors import Invalid, TooLarge
from thrice.core.text import parse_json

MOST_EXPECTED = 200
_FIELD = "expected_calls"
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_READS = re.compile(
    r"get|list|search|find|lookup|look|read|fetch|query|retrieve|view|show|describe|check|count|browse|inspect"
    r"|grep|glob|ls|calculate|calculator|calc|compute|estimate|preview|validate|think|is|has|can"
    # Spanish, Portuguese, French, Italian and German.
    r"|buscar|consultar|obtener|obter|listar|leer|calcular|(?:re)?chercher|consulter|obtenir|lister|lire"
    r"|cerca|ottieni|leggi|suchen?|abrufen|lesen"
)
_WRITES = re.compile(
    r"create|add|insert|update|edit|modify|change|set|write|save|delete|remove|clear|reset|cancel|send|post"
    r"|submit|run|execute|apply|mark"
)
# Chinese, Japanese and Korean names are not cut into words.
_NAMES_A_READ = re.compile(r"^(?:查询|查找|查看|获取|搜索|检索)|(?:查询|検索|取得|照会|조회|검색)$")
# As in get_or_create, find_and_replace and check_in.
_READS_AND_MORE = re.compile(r"^\w+ (?:and|or) |^check (?:in|out)\b")


class StepLike(Turn, Timed, Protocol):
    @property
    def position(self) -> int: ...


@dataclass(frozen=True)
class Call:
    """A call that the agent made."""

    name: str
    written: Any = field(repr=False)
    # The position of the step that makes it, and its place among that step's calls, from 0.
    step: int
    index: int
    changes: bool
    # The position of its result, if that is an error.
    error_step: int | None = None
    # It belongs to an earlier turn of the conversation, which is another run.
    earlier: bool = False

    @property
    def arguments(self) -> dict[str, Any]:
        return _as_arguments(self.written) or {}


@dataclass(frozen=True)
class Pair:
    """An expected call and what became of it, or a call that was not expected."""

    outcome: Literal["matched", "wrong_arguments", "missed", "unexpected"]
    name: str
    # The expected arguments, or None for an unexpected call.
    expected: dict[str, Any] | None
    # For a missed call, this is the agent's last try, if it made one that ended in an error.
    call: Call | None = None
    # The names of the arguments that differ.
    wrong: tuple[str, ...] = ()


def checked(given: Any) -> list[dict[str, Any]] | None:
    """Expected calls as they are stored. None means that nobody said, and [] that no call is expected."""
    if given is None:
        return None
    if not isinstance(given, list):
        raise Invalid("Give the expected calls as a list of objects with a name and arguments.", _FIELD)
    if len(given) > MOST_EXPECTED:
        raise TooLarge(f"A run may expect {MOST_EXPECTED} calls at most, not {len(given):,}.", _FIELD)
    calls = [_checked(call, number) for number, call in enumerate(given, 1)]
    limits.check(_FIELD, calls, limits.NOTE, what="The expected calls")
    return calls


def _checked(given: Any, number: int) -> dict[str, Any]:
    call = given.get("function", given) if isinstance(given, dict) else {"name": given}
    name = call.get("name") if isinstance(call, dict) else None
    if not (isinstance(name, str) and 0 < len(name.strip()) <= 200):
        raise Invalid(f"Expected call {number} needs a name of 1 to 200 characters.", _FIELD)
    if (arguments := _as_arguments(first(call, "arguments", "kwargs", "args", "input") or {})) is None:
        raise Invalid(f"The arguments of expected call {number} are not a JSON object.", _FIELD)
    return {"name": name.strip(), "arguments": arguments}


def _as_arguments(written: Any) -> dict[str, Any] | None:
    try:
        value = parse_json(written) if isinstance(written, str) else written
    except Invalid:
        return None
    return value if isinstance(value, dict) else None


def only_reads(tool: str) -> bool:
    """Goes by the first verb in a tool's name. A tool with no known verb is taken to change something."""
    name = tool.rpartition("__")[2]
    # A prefix, as in `post-office.get_parcel`, counts only if the rest has no verb.
    own = re.split(r"[./:]", name)[-1]
    words = [word.lower() for word in _WORD.findall(f"{own} {name}")]
    for at, word in enumerate(words):
        if _WRITES.fullmatch(word):
            return False
        if _READS.fullmatch(word):
            return not _READS_AND_MORE.match(" ".join(words[at:]))
    return bool(_NAMES_A_READ.search(own))


def calls_in(run: RunLike, steps: Sequence[StepLike]) -> list[Call]:
    """The calls in the steps of one of a run's attempts."""
    executed, since = run.source not in ("reported", "imported"), turn_start(run, steps)
    results = {id(call): result for call, result in exchanges(steps)}
    found = []
    for step in (step for step in steps if step.kind == "assistant"):
        for index, call in enumerate(step.data.get("calls", [])):
            result = results.get(id(call))
            # A report may leave results out, but the executor records one for every call that it takes up.
            if result is None and (executed or call.get("stopped")):
                continue
            notes = result.data if result else {}
            error_step = result.position if result and (result.is_error or notes.get("not_made")) else None
            # The executor gives a key to each call that changes something.
            changes = "key" in notes if executed else call.get("mutating", not only_reads(call["name"]))
            written, earlier = notes.get("sent", call["arguments"]), step.position < since
            found.append(Call(call["name"], written, step.position, index, changes, error_step, earlier))
    return found


def turn_start(run: RunLike, steps: Sequence[StepLike]) -> int:
    """The position of the task, if the steps before it repeat earlier runs or were given as history."""
    return steps[length].position if (length := history_length(run, steps)) else 0


def compare(expected: Sequence[dict[str, Any]], calls: Iterable[Call]) -> list[Pair]:
    """A pair for each expected call, in its order, and then one for each unexpected call."""
    by_name = defaultdict(list)
    for call in calls:
        by_name[call.name].append(call)
    pairs: dict[int, Pair] = {}
    for name in {call["name"] for call in expected}:
        wanted = {at: call["arguments"] for at, call in enumerate(expected) if call["name"] == name}
        pairs |= _paired(name, wanted, by_name[name])
    used = {id(pair.call) for pair in pairs.values()}
    others = [call for named in by_name.values() for call in named if id(call) not in used]
    unexpected = [call for call in others if call.changes and not call.error_step and not call.earlier]
    return [
        *(pairs[at] for at in sorted(pairs)),
        *(Pair("unexpected", call.name, None, call) for call in sorted(unexpected, key=_place)),
    ]


def _place(call: Call) -> tuple[int, int]:
    return call.step, call.index


def _paired(name: str, wanted: dict[int, dict[str, Any]], calls: list[Call]) -> dict[int, Pair]:
    """Pairs one tool's calls: as many as can be matched exactly, and then the closest first."""
    made = [call for call in calls if not call.error_step]
    given = [call.arguments for call in made]
    wrong = {at: [tuple(_differing(wanted[at], arguments)) for arguments in given] for at in wanted}
    taken: dict[int, int] = {}

    def match(at: int, seen: set[int]) -> bool:
        # A call that fits two expected ones is given up if the one that holds it can have another.
        for index in (index for index, names in enumerate(wrong[at]) if not names and index not in seen):
            seen.add(index)
            if index not in taken or match(taken[index], seen):
                taken[index] = at
                return True
        return False

    left = {at for at in wanted if not match(at, set())}
    near = [(len(wrong[at][index]), at, index) for at in left for index in range(len(made))]
    for _, at, index in sorted(near):
        if at in left and index not in taken and not made[index].earlier:
            left.remove(at)
            taken[index] = at
    tried = next((call for call in reversed(calls) if call.error_step and not call.earlier), None)
    pairs = {at: Pair("missed", name, wanted[at], tried) for at in left}
    for index, at in taken.items():
        names = wrong[at][index]
        pairs[at] = Pair("wrong_arguments" if names else "matched", name, wanted[at], made[index], names)
    return pairs


def _differing(expected: dict[str, Any], given: dict[str, Any]) -> Iterator[str]:
    return (name for name, value in expected.items() if not fits(value, given.get(name)))


def fits(expected: Any, given: Any) -> bool:
    if isinstance(expected, dict):
        return isinstance(given, dict) and all(fits(expected[name], given.get(name)) for name in expected)
    if (
        isinstance(expected, list)
        and isinstance(given, list)
        and all(isinstance(x, str) for x in expected + given)
    ):
        # Ids, tags or recipients mean the same in any order.
        return sorted(expected) == sorted(given)
    if isinstance(expected, list):
        return isinstance(given, list) and len(given) == len(expected) and all(map(fits, expected, given))
    # 250 equals 250.0, but true is not 1.
    return bool(expected == given) and isinstance(expected, bool) == isinstance(given, bool)
