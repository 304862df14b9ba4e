"""Reads the failures that wait for a decision, and the runs of a group."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Exists, OuterRef, Q, QuerySet

from rules_app.causes.selectors import Cause
from rules_app.inbox.groups import folding
from rules_app.inbox.groups.folding import Failure
from rules_app.models import Comment, Evidence, FailureGroup, GroupedFailure, Mark, Pattern, Rule
from runs_app.feedback.selectors import unreviewed_thumbs_down
from runs_app.models import Run, Sign, Status
from runs_app.runs import selectors as run_selectors
from thrice.core import clock, workspace

# Names a run, and the older failures that are in no group. See `ungrouped`.
BOOKMARK = "failures_grouped_up_to"
_READ_FOR_VARIETY = 200
_DECIDED = (FailureGroup.Status.APPROVED, FailureGroup.Status.DISMISSED)


def unreviewed_failures() -> QuerySet[Run]:
    """Not one whose lesson has become a rule, nor one with a thumb down, which is an item of that kind."""
    approved = Pattern.everything.filter(status=Pattern.Status.APPROVED)
    learned = Evidence.objects.filter(run=OuterRef("pk"), opposes=False, unsure="", pattern__in=approved)
    failed = run_selectors.runs(status=Status.FAILED, unreviewed=True)
    return failed.filter(~Exists(unreviewed_thumbs_down().filter(run=OuterRef("pk"))), ~Exists(learned))


def undecided(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Without those that a decision on their group has settled."""
    groups = GroupedFailure.objects.filter(run=OuterRef("pk"))
    return runs.filter(~Exists(groups.filter(group__status__in=_DECIDED)))


def ungrouped(runs: QuerySet[Run]) -> QuerySet[Run]:
    """The bookmark spares a search through thousands of grouped failures for the few that are not."""
    if bookmark := workspace.get(BOOKMARK):
        runs = runs.filter(Q(pk__gt=bookmark["run"]) | Q(pk__in=bookmark["but"]))
    return runs.filter(~Exists(GroupedFailure.objects.filter(run=OuterRef("pk"))))


def listed() -> QuerySet[FailureGroup]:
    groups = FailureGroup.objects.filter(status=FailureGroup.Status.OPEN, runs__gt=0)
    return groups.exclude(kind=folding.ACCOUNTED_FOR[0])


def one_for_each_task(group: FailureGroup, below: int | None = None) -> list[int]:
    """The latest run of each of its latest tasks. `below` is a run that was reached by going down them."""
    members = group.members.order_by("-run_id").values_list("run", "run__task_key")
    if group.undecided:
        members = members.filter(run__reviewed_at=None, run__erased_at=None)
    firsts: dict[str, int] = {}
    if below:
        passed = [*members.filter(run__gt=below).reverse()[:_READ_FOR_VARIETY]]
        passed += Run.objects.filter(pk=below).values_list("pk", "task_key")
        firsts, members = {task_key: 0 for _, task_key in passed}, members.filter(run__lt=below)
    for run, task_key in members[:_READ_FOR_VARIETY]:
        firsts.setdefault(task_key, run)
    return [run for run in firsts.values() if run]


def signs_in(group: FailureGroup, runs: Sequence[int]) -> list[Sign]:
    """Where these runs show the group's cause, newest first."""
    kind, subject = (Sign.Kind.RUN, group.agent) if group.cause == folding.REST else group.cause
    return list(Sign.objects.filter(run__in=runs, kind=kind, subject=subject).order_by("-run_id"))


def rule_against(cause: Cause | None) -> Rule | None:
    """The active rule that this cause breaks, or that was made of it."""
    return cause.rule if cause and cause.rule and cause.rule.status == Rule.Status.ACTIVE else None


def failures_of(agent: str, causes: Sequence[Cause], groups: Sequence[FailureGroup]) -> list[Failure]:
    """Those of the agent's waiting failures that may be grouped. `groups` are all that it has had."""
    approved = GroupedFailure.objects.filter(run=OuterRef("pk"), group__status=FailureGroup.Status.APPROVED)
    waiting = unreviewed_failures().filter(~Exists(approved), agent=agent)
    tasks = dict(waiting.values_list("pk", "task_key"))
    for pk in _taken_up():
        tasks.pop(pk, None)
    if not tasks:
        return []
    shown, patterned = _shown(agent, causes, min(tasks))
    dismissed = defaultdict(list)
    closed = {group.pk: group.cause for group in groups if group.status == FailureGroup.Status.DISMISSED}
    for run, group in GroupedFailure.objects.filter(group__in=closed).values_list("run", "group"):
        dismissed[run].append(closed[group])
    answered = {cause.key: last for cause in causes if (last := _answered_up_to(cause))}
    return [
        Failure(
            run,
            task_key,
            shown.get(run, ()),
            dismissed.get(run, ()),
            patterned=run in patterned,
            answered=any(run <= answered.get(cause, 0) for cause in shown.get(run, ())),
        )
        for run, task_key in tasks.items()
    ]


def _taken_up() -> list[int]:
    """The failures that someone has snoozed, assigned or commented on. Each stays an item of its own."""
    marks = Mark.objects.filter(Q(assignee__isnull=False) | Q(snoozed_until__gt=clock.now()), kind="failed")
    comments = Comment.objects.filter(kind="failed").values_list("item_id", flat=True)
    return list(marks.values_list("item_id", flat=True).union(comments))


def _shown(
    agent: str, causes: Sequence[Cause], first: int
) -> tuple[dict[int, list[folding.Cause]], set[int]]:
    """The causes that each failed run shows, and the runs that are evidence for a ready pattern."""
    signs = Sign.objects.filter(agent=agent, status=Status.FAILED, run__gte=first)
    judged = Pattern.objects.filter(agent=agent, status__in=[Pattern.Status.READY, Pattern.Status.REJECTED])
    statuses = {str(pk): status for pk, status in judged.values_list("pk", "status")}
    of_patterns = signs.filter(kind=Sign.Kind.PATTERN, subject__in=statuses)
    told = list(of_patterns.values_list("run", "step", "subject"))
    # An error that a pattern has put before the reviewer is not put there again.
    places = {(run, step) for run, step, _ in told}
    shown = defaultdict(list)
    for cause in causes:
        for run, step in signs.filter(kind=cause.kind, subject=cause.subject).values_list("run", "step"):
            if cause.kind != Sign.Kind.TOOL_ERROR or (run, step) not in places:
                shown[run].append(cause.key)
    return shown, {run for run, _, pattern in told if statuses[pattern] == Pattern.Status.READY}


def _answered_up_to(cause: Cause) -> int | None:
    """The last run that a rule or a pattern, made of this cause on the agent's page, accounts for."""
    runs = Run.objects.filter(agent=cause.agent).values_list("pk", flat=True)
    if cause.tool is not None and (rule := rule_against(cause)):
        return runs.filter(arrived_at__lte=rule.numbered(1).created_at).last()
    return runs.last() if cause.pattern and cause.pattern.status == Pattern.Status.READY else None
