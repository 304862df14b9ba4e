"""Keeps the groups true to the failures that wait."""

import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, QuerySet, Sum

from rules_app.causes.selectors import breakdown
from rules_app.inbox.groups import folding, selectors
from rules_app.inbox.groups.folding import Failure
from rules_app.models import FailureGroup, GroupedFailure, Pattern, Remedy, Rule, RuleVersion
from runs_app.failures.models import EVER
from runs_app.failures.signs import SIGNS
from runs_app.models import Run, Sign, SignCount
from thrice.core import clock, set_aside, workspace
from thrice.core.models import AuditEntry, Loop

_REST = "Failures with no common cause"
_AT_ONCE = 500
# The bookmark stays behind this many grouped failures, so that among recent runs it never hides one.
_PAST_BOOKMARK = 500
_MOST_BEHIND_BOOKMARK = 2000
_ALL_EVERY = timedelta(minutes=1)


def fold(agent: str) -> None:
    """Reads before it writes, so that other writers wait only for what has changed."""
    groups = list(FailureGroup.objects.filter(agent=agent).order_by("pk"))
    if (
        not groups
        and not selectors.unreviewed_failures().filter(agent=agent)[folding.TASKS_NEEDED - 1 :].exists()
    ):
        return
    # A pattern is an item already.
    causes = [cause for cause in breakdown(agent).causes if cause.kind != Sign.Kind.PATTERN]
    listed = {group.cause for group in groups if group.undecided and group.runs}
    wanted = folding.fold(selectors.failures_of(agent, causes, groups), listed)
    labels = {cause.key: cause.label for cause in causes} | {folding.REST: _REST}
    for kind, subject in wanted.keys() - {group.cause for group in groups if group.undecided}:
        earlier = sum(group.cause == (kind, subject) for group in groups)
        groups.append(
            FailureGroup.objects.get_or_create(agent=agent, kind=kind, subject=subject, round=earlier)[0]
        )
    # An undone decision can leave a cause two open groups. The older takes all.
    for group in (group for group in groups if group.undecided):
        if (failures := wanted.pop(group.cause, [])) or group.runs:
            _store(group, failures, labels.get(group.cause, group.label))


def _store(group: FailureGroup, failures: Sequence[Failure], label: str) -> None:
    wanted, known = {failure.run for failure in failures}, set(group.members.values_list("run", flat=True))
    counted = {"runs": len(wanted), "tasks": folding.tasks_in(failures), "label": label}
    if wanted == known and all(getattr(group, name) == value for name, value in counted.items()):
        return
    with transaction.atomic():
        # A group that someone is deciding is left alone. The next round comes back to it.
        row = FailureGroup.objects.filter(pk=group.pk, status=FailureGroup.Status.OPEN)
        if not row.select_for_update(no_key=True, skip_locked=True).first():
            return
        gone = sorted(known - wanted)
        for start in range(0, len(gone), _AT_ONCE):
            group.members.filter(run__in=gone[start : start + _AT_ONCE]).delete()
        new = (GroupedFailure(group=group, run_id=run) for run in sorted(wanted - known))
        GroupedFailure.objects.bulk_create(new, _AT_ONCE, ignore_conflicts=True)
        row.update(**counted, scripted=Exists(Run.objects.filter(pk=max(wanted, default=0), scripted=True)))


def follow(changes: Sequence[dict[str, Any]], *, undone: bool = False) -> None:
    """After a decision or its undoing, so that the reviewer's next page is right."""
    runs, groups, patterns, rules = (
        [change["pk"] for change in changes if change.get("model") == model._meta.label]
        for model in (Run, FailureGroup, Pattern, Rule)
    )
    # A large group is slow to count, and is left to the worker when it only loses some runs.
    small = selectors.listed().filter(runs__lte=_AT_ONCE)
    sources: list[QuerySet[Any]] = [
        Run.objects.filter(pk__in=runs) if undone else small.filter(members__run__in=runs),
        FailureGroup.objects.filter(pk__in=groups),
        Pattern.objects.filter(pk__in=patterns),
        Remedy.objects.filter(rule__in=rules),
    ]
    for agent in sorted({agent for rows in sources for agent in rows.values_list("agent", flat=True)}):
        fold(agent)


def move_bookmark() -> None:
    grouped = GroupedFailure.objects.order_by("-run_id").values_list("run", flat=True)
    bookmark = None
    if run := next(iter(grouped[_PAST_BOOKMARK : _PAST_BOOKMARK + 1]), None):
        alone = selectors.unreviewed_failures().filter(
            ~Exists(grouped.filter(run=OuterRef("pk"))), pk__lte=run
        )
        older = list(alone.order_by("pk").values_list("pk", flat=True)[:_MOST_BEHIND_BOOKMARK])
        bookmark = {"run": older[-1] if len(older) == _MOST_BEHIND_BOOKMARK else run, "but": older}
    if bookmark != workspace.get(selectors.BOOKMARK):
        workspace.put(selectors.BOOKMARK, bookmark)


class FoldingLoop:
    """A worker's rounds, which fold only the agents whose failures have changed."""

    def __init__(self) -> None:
        self._stamps: dict[str, Any] = {}
        self._audited: Any = None
        self._look_at_audit_at = self._rest_until = 0.0

    def tick(self) -> None:
        """Rests after a long round, so that a large backlog under steady traffic takes little of a core."""
        if time.monotonic() >= self._rest_until:
            before = time.thread_time()
            self.catch_up()
            self._rest_until = time.monotonic() + min(60, 20 * (time.thread_time() - before))

    def catch_up(self) -> None:
        SIGNS.catch_up()
        # Rarer changes, such as an erasure, are caught once a minute if the audit log has grown.
        if time.monotonic() >= self._look_at_audit_at:
            self._audited = AuditEntry.objects.aggregate(Max("pk"))
            self._look_at_audit_at = time.monotonic() + _ALL_EVERY.total_seconds()
        shared = self._audited, RuleVersion.objects.aggregate(Max("pk"))
        signs = SignCount.objects.filter(day=EVER, failed__gt=0).values_list("agent").annotate(Sum("failed"))
        lately = Run.objects.filter(reviewed_at__gt=clock.now() - _ALL_EVERY)
        # Not grouped by agent in SQL, which would have SQLite read every run.
        failed, reviewed = (
            dict(signs),
            dict(lately.order_by("reviewed_at").values_list("agent", "reviewed_at")),
        )
        folded, resting = False, set_aside.resting(Loop.FOLDING, None)
        for agent in sorted({*failed, *selectors.listed().values_list("agent", flat=True)}):
            stamp = shared, failed.get(agent), reviewed.get(agent)
            if agent not in resting and self._stamps.get(agent) != stamp:
                with set_aside.on_error(Loop.FOLDING, None, agent):
                    fold(agent)
                    self._stamps[agent], folded = stamp, True
        if folded:
            move_bookmark()
