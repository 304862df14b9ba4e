"""Evidence from runs that came with no reflection: their tool errors and what the heuristics find."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from django.db.models import Exists, OuterRef, Q, QuerySet

from rules_app.models import Evidence
from runs_app.failures import heuristics, mistakes, tool_errors
from runs_app.failures.mistakes import Mistake
from runs_app.models import Run, Status, Step
from runs_app.runs.messages import exchanges
from runs_app.sessions.turns import history_length
from thrice.core.text import shorten

_MOST_A_RUN = 10
_STEPS_BACK = 200
_REPEATED = re.compile(r"(?P<tool>[^:]*) was called (?P<times>\d+) times running with the same arguments\.")


def about(run: Run, kind: str, text: str, lesson: str, **fields: object) -> Evidence:
    """An unsaved piece of evidence from this run."""
    return Evidence(
        kind=kind, run=run, agent=run.agent, task_key=run.task_key, text=text, lesson=lesson, **fields
    )


def unexamined() -> QuerySet[Run]:
    """A run that has a reflection needs no examining, since that says what went wrong."""
    return Run.objects.filter(examination=None, reflections=None)


def suspect() -> Q:
    """Only a run that failed or met an error can hold a mistake, so the others need not be read."""
    return Q(status=Status.FAILED) | Q(Exists(Step.objects.filter(run=OuterRef("pk"), is_error=True)))


def findings_in(runs: list[Run]) -> list[Evidence]:
    """Unsaved evidence, one piece for each kind of mistake in each run."""
    steps: dict[int, list[Step]] = defaultdict(list)
    for step in Step.objects.filter(run__in=runs):
        steps[step.run_id].append(step)
    return [finding for run in runs for finding in _findings(run, list(_mistakes(run, steps[run.pk])))]


def _findings(run: Run, made: list[tuple[Step, Mistake, str]]) -> list[Evidence]:
    if not made:
        return []
    found: dict[str, Evidence] = {}
    # A run that has grown is examined again.
    known = set(
        run.evidence.filter(agent=run.agent).exclude(signature="").values_list("signature", flat=True)
    )
    for step, mistake, quote in made:
        signature = mistake.signature
        if signature not in {*found, *known} and len(found) + len(known) < _MOST_A_RUN:
            place = {"attempt": step.attempt, "step": step.position, "signature": signature}
            found[signature] = about(run, Evidence.Kind.FINDING, quote, mistake.lesson, **place)
    return list(found.values())


def ended_on_outside_fault(run: Run, attempt: int) -> bool:
    return (run.pk, attempt) in outside_faults([run.pk])


def outside_faults(runs: Collection[int]) -> set[tuple[int, int]]:
    """The run and the number of each attempt whose last tool result was an outside fault."""
    results = Step.objects.filter(kind=Step.Kind.TOOL).order_by()
    later = results.filter(
        run=OuterRef("run"), attempt=OuterRef("attempt"), position__gt=OuterRef("position")
    )
    last = results.filter(~Exists(later), run__in=runs, is_error=True).values_list("run", "attempt", "text")
    return {(run, attempt) for run, attempt, text in last if tool_errors.is_outside_fault(text)}


def mistake_in(finding: Evidence) -> Mistake | None:
    """What a stored finding is taken for by the current method, if anything.

    It reads the step. If retention has removed that, the finding's own quote stands in for it.
    """
    run = finding.run
    # The turn that made the call is among the steps before its result.
    steps = list(run.steps.filter(position__lte=finding.step or 0).order_by("-position")[:_STEPS_BACK])[::-1]
    result = steps[-1] if steps and steps[-1].kind == Step.Kind.TOOL else None
    if repeated := _REPEATED.fullmatch(finding.text):
        tool, times, failed = repeated["tool"], int(repeated["times"]), run.status == Status.FAILED
        return mistakes.of_repetition(tool, result, times, run_failed=failed) if result else None
    if result and _quote(result) == finding.text:
        return next((mistake for step, mistake in _errors(steps) if step is result), None)
    tool, _, error = finding.text.partition(": ")
    return mistakes.of_error(tool, error)


def _mistakes(run: Run, steps: list[Step]) -> Iterator[tuple[Step, Mistake, str]]:
    steps = steps[history_length(run, [step for step in steps if step.attempt == 1]) :]
    for step, mistake in _errors(steps):
        yield step, mistake, _quote(step)
    for action, result, times in heuristics.repetitions(steps):
        assert isinstance(result, Step)
        failed = run.status == Status.FAILED
        if repeat := mistakes.of_repetition(action.tool, result, times, run_failed=failed):
            yield result, repeat, f"{action.tool} was called {times} times running with the same arguments."


def _errors(steps: list[Step]) -> Iterator[tuple[Step, Mistake]]:
    arguments = {result.position: call["arguments"] for call, result in exchanges(steps)}
    for step in steps:
        if (
            step.kind == Step.Kind.TOOL
            and step.is_error
            and (mistake := mistakes.of_error(step.name, step.text, arguments.get(step.position, "")))
        ):
            yield step, mistake


def _quote(result: Step) -> str:
    return f"{result.name or 'a tool'}: {shorten(result.text, 500)}"
