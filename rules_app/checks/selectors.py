"""The work in stored runs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db.models import Case, F, Q, QuerySet, When

from rules_app import signals
from rules_app.checks import conditions
from rules_app.checks.kinds import Check
from rules_app.checks.work import Work, read_attempt
from runs_app.models import OUTSIDE, OWN_WORK, REVIEWABLE, Run, Step
from runs_app.runs import selectors as run_selectors
from runs_app.runs.records import StepRecord
from runs_app.sessions.turns import history_length
from thrice.core.redaction import original


def past_runs(agent: str, tags: Sequence[str]) -> QuerySet[Run]:
    """The runs with a result that a rule of this scope applies to, newest first."""
    tagged = Q()
    for tag in tags:
        tagged |= Q(tags__has=tag)
    found = run_selectors.runs(agent).filter(tagged, OWN_WORK, status__in=REVIEWABLE, erased_at=None)
    # Some logs hold only a task's name and its score.
    return found.exclude(source=Run.Source.IMPORTED, output="", tool_calls=0).order_by("-pk")


def work_of(
    runs: Sequence[Run], checks: Iterable[Check] | None = None, attempt: int | None = None
) -> dict[int, Work]:
    """By run id, the work of its last or the given attempt with its secrets, as the executor checked it.

    Given `checks`, it leaves out the texts that none of them reads, which can be very long.
    """
    rows = Step.objects.filter(run__in=[run.pk for run in runs], attempt=attempt or F("run__attempt_count"))
    wanted = Case(When(kind__in=_kinds_read(checks), then="text"))
    steps, first = defaultdict(list), dict[int, int]()
    for pk, position, kind, text, data, failed, seconds in rows.values_list(
        "run", "position", "kind", wanted, "data", "is_error", "seconds"
    ):
        first.setdefault(pk, position)
        steps[pk].append(StepRecord(kind, original(text or ""), "", original(data), failed, seconds=seconds))
    mutating = mutating_tools() if any(run.tool_calls for run in runs) else {}
    return {
        run.pk: read_attempt(
            steps[run.pk],
            original(run.task),
            original(run.output),
            mutating,
            executed=run.source not in OUTSIDE,
            history=history_length(run, steps[run.pk]) if run.source in OUTSIDE else 0,
            tags=run.tags,
            first=first.get(run.pk, 1),
            began=None if run.undated else run.created_at,
        )
        for run in runs
    }


def _kinds_read(checks: Iterable[Check] | None) -> list[str]:
    """The kinds of step whose texts are needed. The user's always are, to find where the task was put."""
    listed = list(checks or ())
    if checks is None or any(check.judged for check in listed):
        return [Step.Kind.USER, Step.Kind.TOOL, Step.Kind.ASSISTANT, Step.Kind.SYSTEM]
    results = any(conditions.reads_results(text) for check in listed for text in check.conditions)
    return [Step.Kind.USER, Step.Kind.TOOL] if results else [Step.Kind.USER]


def mutating_tools() -> dict[str, bool]:
    """For each tool that is set up here, by name, whether it changes anything."""
    return dict(signals.mutating_tools_needed.ask(Check))
