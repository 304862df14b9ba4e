"""Conditions in CEL, over a call or an answer and the conversation before it. No database here."""

from functools import cache, lru_cache
from typing import Any

from rules_app.checks.work import ToolUse, Work
from thrice.core.errors import Invalid

UNEVALUATED = "The condition could not be evaluated"
LONGEST = 4000


class Unevaluated(Exception):
    """Its text begins with `UNEVALUATED`, and says why."""

    def __init__(self, why: str) -> None:
        super().__init__(f"{UNEVALUATED}: {why}.")


def checked(text: Any) -> str:
    """The condition as it is stored. Raises `Invalid` with what is wrong with it."""
    if not isinstance(text, str) or not 0 < len(text.strip()) <= LONGEST:
        raise Invalid(f"Give a condition in CEL, of up to {LONGEST:,} characters.")
    _compiled(text.strip())
    return text.strip()


def problem(text: str, work: Work, call: ToolUse | None) -> str:
    if holds(text, work, call):
        return ""
    return f"{f'Its call of {call.name}' if call else 'Its answer'} does not meet the condition."


def holds(text: str, work: Work, call: ToolUse | None) -> bool:
    """Of the call that would come next in the work, or else of the work's answer. Raises `Unevaluated`."""
    earlier = [
        {"tool": each.name, "args": each.arguments, "result": each.returned, "failed": each.failed}
        for each in ((*work.history, *work.calls) if "calls" in text else ())
    ]
    now = call.at or work.now if call else work.now
    data = {
        "tool": call.name if call else "",
        "args": call.arguments if call else {},
        "calls": earlier,
        "user": work.user,
        "answer": work.answer,
        "tags": list(work.tags),
    }
    try:
        found = _compiled(text).eval(data=data | ({"now": now} if now else {})).value()
    except RuntimeError as error:
        raise Unevaluated(str(error)) from error
    if not isinstance(found, bool):
        raise Unevaluated(str(found))
    return found


@lru_cache(maxsize=1000)
def _compiled(text: str) -> Any:
    try:
        return _environment().compile(text)
    except RuntimeError as error:
        raise Invalid(f"This is not a valid condition: {error}") from error


@cache
def _environment() -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_optional, ext_strings

    types, texts = cel.Type, cel.Type.List(cel.Type.STRING)
    fields = types.Map(types.STRING, types.DYN)
    variables = {"tool": types.STRING, "args": fields, "calls": types.List(fields), "user": texts}
    variables |= {"answer": types.STRING, "tags": texts, "now": types.TIMESTAMP}
    return cel.NewEnv(variables=variables, extensions=[ext_strings.ExtStrings(), ext_optional.ExtOptional()])
