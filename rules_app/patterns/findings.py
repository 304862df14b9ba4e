"""Evidence from runs that came with no reflection: their tool errors and what the heuristics find."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from django.db.models import QuerySet

from rules_app.models import Evidence, Examination
from rules_app.patterns import backlogs
from runs_app import heuristics, tool_errors
from runs_app.models import Run, Status, Step
from thrice.core.statements import Prepared
from thrice.core.text import fingerprint, shorten

_MOST_A_RUN = 10


def unexamined() -> QuerySet[Run]:
    outside = Run.objects.exclude(source=Run.Source.EXECUTED)
    return outside.filter(
        status__in=[Status.FAILED, Status.UNSCORED], tool_calls__gt=0, examination=None, reflections=None
    )


def examine_again(runs: Collection[int]) -> None:
    done = Examination.objects.filter(run__in=runs)
    backlogs.RUNS.entries.bulk_create(backlogs.UnexaminedRun(item=each.pk) for each in done)
    done.delete()


def findings_in(run: Run) -> list[Evidence]:
    return findings_in_all([run])


def findings_in_all(runs: list[Run]) -> list[Evidence]:
    """Unsaved evidence, one piece for each kind of mistake in each run."""
    steps: dict[int, list[Step]] = defaultdict(list)
    for step in Step.objects.filter(run__in=runs):
        steps[step.run_id].append(step)
    return [finding for run in runs for finding in _findings(run, list(_mistakes(steps[run.pk])))]


def _findings(run: Run, mistakes: list[tuple[Step, str, str]]) -> list[Evidence]:
    if not mistakes:
        return []
    found: dict[str, Evidence] = {}
    # A run that has grown is examined again.
    known = set(
        run.evidence.filter(agent=run.agent).exclude(signature="").values_list("signature", flat=True)
    )
    for step, lesson, quote in mistakes:
        signature = fingerprint(lesson.casefold())
        if signature not in {*found, *known} and len(found) + len(known) < _MOST_A_RUN:
            found[signature] = Evidence(
                kind=Evidence.Kind.FINDING,
                run=run,
                agent=run.agent,
                task_key=run.task_key,
                attempt=step.attempt,
                step=step.position,
                text=quote,
                lesson=lesson,
                signature=signature,
            )
    return list(found.values())


def ended_on_outside_fault(run: Run, attempt: int) -> bool:
    return any(
        last.is_error and tool_errors.is_outside_fault(last.text)
        for last in _last_result.all(run.pk, attempt)
    )


@Prepared
def _last_result(run: int, attempt: int) -> QuerySet[Step]:
    return Step.objects.filter(run=run, attempt=attempt, kind=Step.Kind.TOOL).order_by("-position")[:1]


def _mistakes(steps: list[Step]) -> Iterator[tuple[Step, str, str]]:
    for step in steps:
        if (
            step.kind == Step.Kind.TOOL
            and step.is_error
            and not tool_errors.is_outside_fault(step.text)
            and (gist := tool_errors.gist(step.text))
        ):
            tool = step.name or "a tool"
            yield (
                step,
                f"Before calling {tool}, rule out the error “{gist}”.",
                f"{tool}: {shorten(step.text, 500)}",
            )
    for action, result, times in heuristics.repetitions(steps):
        assert isinstance(result, Step)
        if not (result.is_error and tool_errors.is_outside_fault(result.text)):
            lesson = f"Never call {action.tool} twice running with the same arguments."
            yield result, lesson, f"{action.tool} was called {times} times running with the same arguments."
