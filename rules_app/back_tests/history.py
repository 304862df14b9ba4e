"""Runs a check over stored runs. Nothing is written."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from rules_app.back_tests.tally import first_problem
from rules_app.checks import evaluation, matching, selectors
from rules_app.checks.kinds import Check
from rules_app.checks.matching import Judge, Place
from rules_app.checks.phrases import reading_once
from rules_app.checks.work import ToolUse, Work
from rules_app.delivery.selection import RuleSnapshot
from runs_app.failures import selectors as failures
from runs_app.failures.models import EVER
from runs_app.models import OWN_WORK, REVIEWABLE, Run, Sign, SignCount, Status
from runs_app.sessions.repeats import SENT_BEFORE
from thrice.core.redaction import mask_secrets, original

# They have no answer, but the calls that they made are as real as any.
_CUT_SHORT = (Status.ERRORED, Status.CANCELLED)
_REMOVED = Place(None, None, "Its steps have been removed.", undecided=True)
_READ_TOGETHER = 25


class Scope(NamedTuple):
    # Empty for all agents, and for all tags.
    agent: str = ""
    tags: Sequence[str] = ()


class Repaired(NamedTuple):
    before: str
    after: str


class Reading(NamedTuple):
    run: Run
    # With its secrets, as are the places' calls and problems.
    work: Work
    places: list[Place]

    @property
    def flagged(self) -> Place | None:
        place = first_problem(self.places)
        return None if place is None or place.undecided else place

    @property
    def undecided(self) -> Place | None:
        """A place that could not be evaluated, if no other was flagged."""
        return None if self.flagged else first_problem(self.places)


def as_tested(check: Check) -> dict[str, Any]:
    """The check with its secrets, and without what becomes of a flagged call, which changes no figure."""
    return original(replace(check, review=False).stored())


def runs_in(scope: Scope) -> QuerySet[Run]:
    """The finished runs that a rule of this scope applies to, newest first."""
    tagged = Q()
    for tag in scope.tags:
        tagged |= Q(tags__has=tag)
    ended = Q(status__in=REVIEWABLE) | Q(status__in=_CUT_SHORT, tool_calls__gt=0)
    found = Run.objects.filter(tagged, ended, OWN_WORK, erased_at=None)
    if scope.agent:
        found = found.filter(agent=scope.agent)
    # Some logs hold only a task's name and its score.
    found = found.exclude(source=Run.Source.IMPORTED, output="", tool_calls=0)
    # A report that was sent again has the same steps as the first.
    found = found.exclude(source=Run.Source.REPORTED, tool_calls__gt=0, extra__has_key=SENT_BEFORE)
    return found.defer("messages", "extra", "expected", "expected_calls", "metadata").order_by("-pk")


def concerned(check: Check, runs: QuerySet[Run]) -> QuerySet[Run]:
    """Without the runs that are known not to have called a tool that the check is about."""
    if check.on_answer or check.trajectory:
        return runs
    signs = failures.signs().filter(run=OuterRef("pk"))
    called = Exists(signs.filter(kind=Sign.Kind.CALLED, subject__in=_tools_of(check)))
    # A run has no signs if its steps were removed, or if reading it failed.
    return runs.filter(called | ~Exists(signs.filter(kind=Sign.Kind.RUN)), tool_calls__gt=0)


def _tools_of(check: Check) -> list[str]:
    """Spelt as the signs have them. A kind that looks at the calls themselves has its tools in its value."""
    names = [mask_secrets(tool)[:200] for tool in check.tools]
    if check.definition.before_call:
        seen = SignCount.objects.filter(kind=Sign.Kind.CALLED, day=EVER).values_list("subject", flat=True)
        always = replace(check, when="")
        for name in seen.distinct():
            # Any tool may turn out to run commands.
            if matching.of_call(always, Work(""), ToolUse(name, {"command": ""})) is not None:
                names.append(name)
    return names


def read(check: Check, runs: Sequence[Run] | QuerySet[Run], judge: Judge | None = None) -> list[Reading]:
    """What the check makes of each run's last attempt, as the agent meant it: unstopped and unrepaired."""
    return list(readings(check, list(runs), judge))


def readings(check: Check, runs: Sequence[Run], judge: Judge | None = None) -> Iterator[Reading]:
    """`read`, for a caller that may stop early."""
    for start in range(0, len(runs), _READ_TOGETHER):
        some = runs[start : start + _READ_TOGETHER]
        works = selectors.work_of(some, [check])
        for run in some:
            yield Reading(run, works[run.pk], _places(check, run, works[run.pk], judge))


@reading_once()
def _places(check: Check, run: Run, work: Work, judge: Judge | None) -> list[Place]:
    if run.steps_removed_at and (check.reads_conversation or not check.on_answer):
        return [_REMOVED] if run.tool_calls or check.on_answer or check.trajectory else []
    found = matching.places(check, work.as_asked, judge)
    changed = work.original or any(call.original is not None for call in work.calls)
    if changed and not check.judged and not first_problem(found):
        # Another rule's repair, or a reviewer's edit, may be what broke it.
        found = matching.places(check, work)
    if run.steps_removed_at and run.tool_calls and check.guards_calls:
        found.append(_REMOVED)
    return [place for place in found if place.call or run.status not in _CUT_SHORT]


def repairs(check: Check, text: str, work: Work) -> list[Repaired]:
    """The texts that a repair would change, given the rule's words."""
    if not check.repairable:
        return []
    rules, work = [RuleSnapshot(0, 0, text, check=check)], work.as_asked
    texts = [(work.answer, evaluation.repair_answer(evaluation.applying(rules, work), work.answer)[0])]
    for at, call in enumerate(work.calls):
        fixing = evaluation.applying(rules, work.before(at), call) if check.when else rules
        arguments, _ = evaluation.repair_arguments(fixing, call.name, call.arguments)
        texts += zip(call.arguments.values(), arguments.values(), strict=True)
    return [Repaired(mask_secrets(old), mask_secrets(new)) for old, new in texts if old != new]
