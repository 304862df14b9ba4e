"""The work in stored runs, and what a check would have made of them."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Case, F, Q, QuerySet, When

from rules_app import signals
from rules_app.checks import evaluation
from rules_app.checks.kinds import Check
from rules_app.checks.work import Work, read_attempt
from rules_app.delivery.selection import RuleSnapshot
from runs_app.models import OUTSIDE, OWN_WORK, REVIEWABLE, Run, Step
from runs_app.runs import selectors as run_selectors
from runs_app.runs.records import StepRecord
from runs_app.sessions.turns import history_length
from thrice.core.redaction import mask_secrets, original, remembering

BACK_TESTED = 200
_BACK_TEST_SECONDS = 3


class Repaired(NamedTuple):
    before: str
    after: str


@dataclass(frozen=True)
class BackTest:
    runs: int
    flagged: list[tuple[Run, str]]
    not_applicable: int
    # By the id of a flagged run, the texts that a repair would change.
    repairs: dict[int, list[Repaired]]


@remembering()
def back_test(check: Check, agent: str, tags: Sequence[str], text: str = "") -> BackTest:
    """Flags the latest runs in the scope that did not obey it unaided, for as long as a few seconds allow."""
    runs = list(past_runs(agent, tags).defer("messages", "extra")[:BACK_TESTED])
    work, rule = work_of(runs, [check]), RuleSnapshot(0, 0, text, check=check)
    deadline = time.monotonic() + _BACK_TEST_SECONDS
    problems, repairs = [], {}
    for run in runs:
        if time.monotonic() < deadline:
            [result] = evaluation.evaluate([rule], work[run.pk])
            problems.append((run, problem := result.unaided or result.problem))
            if problem and (repaired := list(_repaired(rule, work[run.pk].as_asked))):
                repairs[run.pk] = repaired
    flagged = [(run, mask_secrets(problem)) for run, problem in problems if problem]
    return BackTest(len(problems), flagged, sum(problem is None for _, problem in problems), repairs)


def _repaired(rule: RuleSnapshot, work: Work) -> Iterator[Repaired]:
    texts = [(work.answer, evaluation.repair_answer([rule], work.answer)[0])]
    for call in work.calls:
        arguments, _ = evaluation.repair_arguments([rule], call.name, call.arguments)
        texts += zip(call.arguments.values(), arguments.values(), strict=True)
    return (Repaired(mask_secrets(old), mask_secrets(new)) for old, new in texts if old != new)


def past_runs(agent: str, tags: Sequence[str]) -> QuerySet[Run]:
    """The runs with a result that a rule of this scope applies to, newest first."""
    tagged = Q()
    for tag in tags:
        tagged |= Q(tags__has=tag)
    found = run_selectors.runs(agent).filter(tagged, OWN_WORK, status__in=REVIEWABLE, erased_at=None)
    # Some logs hold only a task's name and its score.
    return found.exclude(source=Run.Source.IMPORTED, output="", tool_calls=0).order_by("-pk")


def work_of(runs: Sequence[Run], checks: Iterable[Check] | None = None) -> dict[int, Work]:
    """By run id, the work of its last attempt with its secrets, as the executor checked it.

    Given `checks`, it leaves out the texts that none of them reads, which can be very long.
    """
    rows = Step.objects.filter(run__in=[run.pk for run in runs], attempt=F("run__attempt_count"))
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
    results = any("calls" in condition for check in listed for condition in check.conditions)
    return [Step.Kind.USER, Step.Kind.TOOL] if results else [Step.Kind.USER]


def mutating_tools() -> dict[str, bool]:
    """For each tool that is set up here, by name, whether it changes anything."""
    return dict(signals.mutating_tools_needed.ask(Check))
