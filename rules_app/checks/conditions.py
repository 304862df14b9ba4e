"""Conditions in CEL, over a call or an answer and the conversation before it. No database here."""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from rules_app.checks.cel.meter import Meter, weight
from rules_app.checks.cel.shapes import WHOLE, Shape, pruned
from rules_app.checks.work import ToolUse, Work
from thrice.core.errors import Invalid
from thrice.core.redaction import mask_secrets
from thrice.core.text import shorten, storable

if TYPE_CHECKING:
    from rules_app.checks.cel.programs import Program

UNEVALUATED = "The condition could not be evaluated"
LONGEST = 4000
_LONGEST_FACT = 200
# For one condition over all the calls of one run.
_SECONDS_A_RUN = 20


class Unevaluated(Exception):
    """Its text begins with `UNEVALUATED`, and says why."""

    def __init__(self, why: str) -> None:
        super().__init__(f"{UNEVALUATED}: {why}.")


def checked(given: Any) -> str:
    """The condition as it is stored. Raises `Invalid` with what is wrong with it."""
    if not isinstance(given, str) or not 0 < len(given.strip()) <= LONGEST:
        raise Invalid(f"Give a condition in CEL, of up to {LONGEST:,} characters.")
    text, account = storable(given.strip()), Meter()
    with suppress(Unevaluated):
        _holds(text, Work("", now=datetime(2026, 1, 1, tzinfo=UTC)), None, account)
    if account.overrun:
        raise Invalid(f"This condition is too costly: even with nothing to look at, {account.overrun}.")
    return text


def holds(text: str, work: Work, call: ToolUse | None) -> bool:
    """Of the call that would come next in the work, or else of the work's answer. Raises `Unevaluated`."""
    return _holds(text, work, call, Meter())


def problem(text: str, work: Work, call: ToolUse | None) -> str:
    """What is wrong, with the values that decided it, or "". Raises `Unevaluated`."""
    if _holds(text, work, call, account := Meter()):
        return ""
    subject = f"Its call of {call.name}" if call else "Its answer"
    return " ".join([f"{subject} does not meet the condition.", *_facts(_program(text), work, call, account)])


def arguments_of(text: str) -> list[str]:
    """The names of the call's arguments that it reads."""
    return list(_shapes(text).get("args", Shape()).fields)


def variables_of(texts: Iterable[str]) -> set[str]:
    return {name for text in texts for name in _shapes(text)}


def reads_results(text: str) -> bool:
    calls = _shapes(text).get("calls")
    each = calls and (calls if calls.whole else calls.elements)
    return bool(each and (each.whole or each.elements or each.fields.keys() & {"result", "text"}))


def _shapes(text: str) -> dict[str, Shape]:
    """A stored condition that would now be refused reads nothing, and says why when it is evaluated."""
    try:
        return _program(text).shapes
    except Invalid:
        return {}


def _program(text: str) -> "Program":
    # The library takes 20 MB of memory, which a workspace with no condition is spared.
    from rules_app.checks.cel.programs import compiled

    return compiled(text)


def _holds(text: str, work: Work, call: ToolUse | None, account: Meter) -> bool:
    if work.spent.get(text, 0) > _SECONDS_A_RUN:
        raise Unevaluated(f"it has taken {_SECONDS_A_RUN} seconds on the run's other calls")
    program, began = _program(text), time.thread_time()
    found = program.run(_variables(program, work, call, account), account)
    work.spent[text] = work.spent.get(text, 0) + time.thread_time() - began
    if isinstance(found, bool):
        return found
    if call is None and found.startswith("args has no"):
        found += ", since an answer has no arguments. Name the tools that the check is about"
    raise Unevaluated(mask_secrets(found))


def _variables(program: "Program", work: Work, call: ToolUse | None, account: Meter) -> dict[str, Any]:
    """With only what the condition reads, which is charged to its account."""
    given = {
        "tool": call.name if call else "",
        "args": call.arguments if call else {},
        "user": work.user if "user" in program.shapes else [],
        "answer": work.answer,
        "tags": work.tags,
    }
    data = {name: pruned(given[name], shape) for name, shape in program.shapes.items() if name in given}
    account.spent += weight(data)
    if calls := program.shapes.get("calls"):
        shape = WHOLE if calls.whole else calls.each()
        seen = [
            each.seen_as.get(shape) or each.seen_as.setdefault(shape, _seen(each, shape))
            for each in _wanted(program, work, call)
        ]
        data["calls"] = [value for value, _ in seen]
        account.spent += sum(cost for _, cost in seen)
    if now := (call and call.at) or work.now:
        data["now"] = now.astimezone(UTC)
    return data


def _wanted(program: "Program", work: Work, call: ToolUse | None) -> list[ToolUse]:
    earlier, own = [*work.history, *work.calls], call.arguments if call else {}
    if (picks := program.picks) is None:
        return earlier
    return [each for each in earlier if any(pick.may_want(each.name, each.arguments, own) for pick in picks)]


def _seen(call: ToolUse, shape: Shape) -> tuple[Any, int]:
    """An earlier call as the condition reads it, and its weight. A result is parsed only if it is read."""
    fields = {"tool": call.name, "args": call.arguments, "failed": call.failed or not call.made}
    if shape.whole or shape.elements or "result" in shape.fields:
        fields["result"] = call.returned
    value = pruned(fields | {"text": call.result or ""}, shape)
    return value, weight(value)


def _facts(program: "Program", work: Work, call: ToolUse | None, account: Meter) -> Iterator[str]:
    """None is quoted from a session's stored turns, which whoever is told may have no right to read."""
    if call and "args" in program.shapes and (read := pruned(call.arguments, program.shapes["args"])):
        yield f"It gave {_quoted(read)}."
    picks, wanted, kept = program.picks or [], _wanted(program, work, call), account.kept or {}
    if kept.get("result") and all(each.step is None or each.step > 0 for each in wanted):
        yield f"Earlier, {kept['tool']} returned {_quoted(kept['result'])}."
    if picks and all(pick.tools for pick in picks) and all(each.failed or not each.made for each in wanted):
        tools = " or ".join(sorted({tool for pick in picks for tool in pick.tools}))
        alike = " and ".join(sorted({name for pick in picks for name, _ in pick.same}))
        yield f"No earlier call of {tools}{alike and f' with that {alike}'} succeeded."
    said = [each.text for each in work.said if each.role == "user" and each.step > 0]
    if "user" in program.shapes and said:
        yield f"The user last said {_quoted(said[-1])}."


def _quoted(value: Any) -> str:
    # Masked before it is cut, since half of a secret is not recognised.
    return shorten(json.dumps(mask_secrets(value), ensure_ascii=False, sort_keys=True), _LONGEST_FACT)
