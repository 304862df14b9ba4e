"""The runs of one row, each with the step in question and a line on what went wrong there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Q

from rules_app.causes.selectors import Cause
from rules_app.causes.wording import MISSES, bearing_on
from rules_app.checks import breaches
from rules_app.models import CheckResult, Evidence
from runs_app.failures.expected_calls import Call, compare, fits
from runs_app.models import Run, Sign, Step
from runs_app.runs.blocks import as_text
from runs_app.runs.selectors import standing_prompt_of
from thrice.core.fields import Head
from thrice.core.text import shorten

_READ = (
    *("agent", "source", "status", "task_key", "session", "user"),
    *("created_at", "reviewed_at", "expected_calls"),
)


@dataclass(frozen=True)
class Sighting:
    # With `task_head`, and no long field but its expected calls.
    run: Run
    step: int | None = None
    said: str = ""


def of(cause: Cause | None, signs: Sequence[Sign]) -> list[Sighting]:
    """With no cause, these are failures that nothing explains, and each gets its own reason."""
    found = Run.objects.only(*_READ).annotate(task_head=Head("task", 300), output_head=Head("output", 300))
    runs = found.in_bulk([sign.run_id for sign in signs])
    signs = [sign for sign in signs if sign.run_id in runs]
    if cause is None:
        return [Sighting(runs[sign.run_id], None, runs[sign.run_id].output_head) for sign in signs]
    steps = {sign.run_id: sign.step for sign in signs}
    if cause.kind == Sign.Kind.RULE:
        broken = CheckResult.objects.filter(run__in=runs, rule=int(cause.subject))
        results = breaches.with_places(broken.select_related("version"))
        steps |= {result.run_id: result.step for result in results}
        said = {result.run_id: result.message for result in results}
    elif cause.kind == Sign.Kind.PATTERN:
        pieces = Evidence.objects.filter(run__in=runs, pattern=int(cause.subject), opposes=False)
        said = {piece.run_id: piece.quote for piece in pieces.only("run", "kind", "text", "lesson")}
    else:
        places = Q(*(Q(run=sign.run_id, position=sign.step) for sign in signs), _connector=Q.OR)
        at = Step.objects.filter(places).only("run", "data").annotate(head=Head("text", 300)) if signs else []
        shown = {step.run_id: step for step in at}
        said = {each.run_id: _line(each, runs[each.run_id], shown.get(each.run_id)) for each in signs}
    return [Sighting(runs[sign.run_id], steps[sign.run_id], said.get(sign.run_id, "")) for sign in signs]


def instructions(cause: Cause, run: Run) -> list[str]:
    """The lines of the agent's standing instructions that bear most on a tool, as this run had them."""
    if cause.tool is None:
        return []
    own = run.steps.filter(kind=Step.Kind.SYSTEM, name="prompt").values_list("text", flat=True)[:1]
    lines = standing_prompt_of(run) or [line for prompt in own for line in prompt.splitlines()]
    return bearing_on(lines, cause.tool, cause.arguments)


def _line(sign: Sign, run: Run, step: Any) -> str:
    if step is None:
        return ""
    if sign.kind == Sign.Kind.TOOL_ERROR:
        return str(step.head)
    if sign.kind == Sign.Kind.MISSING_CALL:
        words = step.head.replace("**", "")
        return MISSES[sign.detail].capitalize() + (f". It said: {words}" if words else "")
    made = [each for each in step.data.get("calls", []) if each["name"] == sign.subject]
    calls = [Call(sign.subject, each["arguments"], 0, 0, changes=True) for each in made]
    if sign.kind == Sign.Kind.WRONG_ARGUMENTS:
        return next(_differences(sign, run.expected_calls or [], calls), "")
    return "; ".join(f"{name}: {_brief(value)}" for call in calls for name, value in call.arguments.items())


def _differences(sign: Sign, expected: list[dict[str, Any]], calls: list[Call]) -> Iterator[str]:
    for pair in (compare([wanted], [call])[0] for wanted in expected for call in calls):
        if pair.call and pair.expected and "\n".join(pair.wrong) == sign.detail:
            places = (
                _parting(name, pair.expected[name], pair.call.arguments.get(name)) for name in pair.wrong
            )
            yield "; ".join(
                f"{at}: {_brief(given)} instead of {_brief(wanted)}" for at, wanted, given in places
            )


def _parting(path: str, expected: Any, given: Any) -> tuple[str, Any, Any]:
    """The first place inside two values at which they differ, with what each has there."""
    inner: list[tuple[str, Any, Any]] = []
    if isinstance(expected, dict) and isinstance(given, dict):
        inner = [(f"{path}.{name}", value, given.get(name)) for name, value in expected.items()]
    elif isinstance(expected, list) and isinstance(given, list):
        if len(expected) != len(given):
            return f"number of {path}", len(expected), len(given)
        inner = [(f"{path}[{at}]", *pair) for at, pair in enumerate(zip(expected, given, strict=True))]
    return next((_parting(*each) for each in inner if not fits(*each[1:])), (path, expected, given))


def _brief(value: Any) -> str:
    return "nothing" if value is None else shorten(as_text(value), 60)
