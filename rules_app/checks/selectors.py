"""The work in stored runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.db.models import Case, F, Q, QuerySet, When

from rules_app import signals
from rules_app.checks import conditions, conversations
from rules_app.checks.kinds import Check
from rules_app.checks.work import Work, read_attempt
from rules_app.delivery.selection import RuleSnapshot
from runs_app.models import OUTSIDE, OWN_WORK, REVIEWABLE, UNFINISHED, Run, Step
from runs_app.runs import selectors as run_selectors
from runs_app.runs.records import StepRecord
from runs_app.sessions import selectors as session_selectors
from runs_app.sessions.turns import history_length
from thrice.core.redaction import original

_TURNS_BACK = 200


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

    Given `checks`, it leaves out the texts that none of them reads, which can be very long, and adds the
    session's earlier turns if one reads those. Without, it has all of the run's own texts and no other.
    """
    checks = None if checks is None else list(checks)
    works = _own_work(runs, checks, attempt)
    return with_sessions([(run, works[run.pk]) for run in runs], checks or [])


def with_sessions(works: Sequence[tuple[Run, Work]], checks: Sequence[Check] | None) -> dict[int, Work]:
    """By run id, each work with what it lacks of its session's earlier turns, unless no check reads those."""
    found = {run.pk: work for run, work in works}
    # A trial's runs are no part of the conversation that their task came from.
    later = [run for run, _ in works if run.session and not run.in_trial]
    if not later or not (checks is None or any(check.reads_earlier_turns for check in checks)):
        return found
    sessions = defaultdict(list)
    turns = session_selectors.all_turns().filter(session__in={run.session for run in later})
    fields = "agent", "session", "pk", "intent", "status", "tool_calls"
    for turn in turns.order_by("created_at", "pk").values_list(*fields, named=True):
        sessions[turn.agent, turn.session].append(turn)
    lacking = {}
    for run in later:
        earlier = list(_turns_before(run, sessions[run.agent, run.session]))[-_TURNS_BACK:]
        if not conversations.holds_all(found[run.pk], len(earlier), sum(turn.tool_calls for turn in earlier)):
            lacking[run.pk] = [turn.pk for turn in earlier]
    needed = {pk for earlier in lacking.values() for pk in earlier}
    read = _own_work(list(Run.objects.filter(pk__in=needed).defer("messages")), checks) if needed else {}
    for pk, earlier in lacking.items():
        found[pk] = conversations.after_turns(found[pk], [read[each] for each in earlier if each in read])
    return found


def _turns_before(run: Run, turns: Iterable[Any]) -> Iterator[Any]:
    """A rerun has the place of the turn that it tries again."""
    for turn in turns:
        if turn.intent == run.intent or turn.pk == run.rerun_of_id:
            return
        # A draft's own turn may be arriving as a trace.
        if run.pk or turn.status not in UNFINISHED:
            yield turn


def in_session(run: Run, work: Work, rules: Iterable[RuleSnapshot]) -> Work:
    """For work that was read without these rules. A run that is not stored comes after all of its session."""
    return with_sessions([(run, work)], [rule.check for rule in rules if rule.check])[run.pk]


def _own_work(
    runs: Sequence[Run], checks: Sequence[Check] | None, attempt: int | None = None
) -> dict[int, Work]:
    its = Q(attempt=attempt) if attempt else Q(attempt=F("run__attempt_count"))
    rows = Step.objects.filter(its, run__in=[run.pk for run in runs])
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
            ended=run.finished_at,
        )
        for run in runs
    }


def _kinds_read(checks: Sequence[Check] | None) -> list[str]:
    """The kinds of step whose texts are needed. The user's always are, to find where the task was put."""
    if checks is None or any(check.judged for check in checks):
        return [Step.Kind.USER, Step.Kind.TOOL, Step.Kind.ASSISTANT, Step.Kind.SYSTEM]
    results = any(conditions.reads_results(text) for check in checks for text in check.conditions)
    return [Step.Kind.USER, Step.Kind.TOOL] if results else [Step.Kind.USER]


def mutating_tools() -> dict[str, bool]:
    """For each tool that is set up here, by name, whether it changes anything."""
    return dict(signals.mutating_tools_needed.ask(Check))
