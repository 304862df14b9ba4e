"""Counts a pattern's data points, and keeps its status and its draft true to them."""

from collections.abc import Collection, Mapping
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from rules_app.models import DATA_POINTS_NEEDED, STANDING_NOTES, Comment, Evidence, Pattern, Rule
from rules_app.patterns import drafts, evidence
from runs_app.models import Run
from thrice.core import clock, set_aside
from thrice.core.errors import Conflict
from thrice.core.models import Loop
from thrice.core.queue import wake
from thrice.core.sqlite.pauses import Pauses


def locked(pk: int) -> Pattern:
    if not (pattern := lock_all([pk]).get(pk)):
        raise Conflict("This pattern has just been merged into another.")
    return pattern


def lock_all(ids: Collection[int]) -> dict[int, Pattern]:
    """By id, without any that have been merged away. They are locked in order, so that nobody deadlocks."""
    return Pattern.objects.select_for_update().order_by("pk").in_bulk(ids)


def recount(pattern: Pattern, weighed: list[evidence.Weighed]) -> None:
    """Sets the counts and the status without saving, so that a read shows a verdict at once."""
    pattern.data_points = len(evidence.task_keys(weighed))
    pattern.points_against = len(evidence.task_keys(weighed, opposing=True))
    new_points = pattern.data_points - pattern.points_when_decided
    if pattern.status == Pattern.Status.APPROVED:
        new_points = _points_since_retired(pattern, weighed)
    _set_status(pattern, new_points)
    unread = [row.evidence for row in weighed if row.unsure and row.evidence.unsure == Evidence.Unsure.UNREAD]
    possible = {*evidence.task_keys(weighed), *(piece.task_key for piece in unread)}
    pattern.awaits_reading = (
        pattern.status == Pattern.Status.GATHERING and len(possible) >= DATA_POINTS_NEEDED
    )


def _set_status(pattern: Pattern, new_points: int) -> None:
    if pattern.undecided or new_points >= DATA_POINTS_NEEDED:
        ready = pattern.data_points >= DATA_POINTS_NEEDED
        pattern.status = Pattern.Status.READY if ready else Pattern.Status.GATHERING


def tally(pattern: Pattern) -> None:
    """Recounts a locked pattern from its evidence, and saves it with a status and a draft to match."""
    tally_all([pattern])


def tally_all(patterns: list[Pattern]) -> None:
    now, weighed = clock.now(), evidence.weigh_all(patterns)
    for pattern in patterns:
        pattern.tallied_at, pattern.recent_until = now, None
        _tally(pattern, weighed[pattern.pk])


def _tally(pattern: Pattern, weighed: list[evidence.Weighed]) -> None:
    recount(pattern, weighed)
    pattern.scripted = _any_scripted(weighed)
    if pattern.undecided and not (pattern.drafted_by_model or pattern.measured):
        supporting = [row for row in weighed if not row.evidence.opposes]
        counted = [row for row in supporting if not row.why_not] or supporting
        pattern.text = drafts.from_evidence([row.evidence for row in counted]) or pattern.text
    elif pattern.undecided and pattern.drafted_by_model:
        pattern.text = drafts.without_particulars(pattern.text, [row.evidence for row in weighed])
    pattern.save()


def count_in(pattern: Pattern, arrivals: list[Evidence]) -> None:
    """Like `tally`, for a locked pattern that has only gained these arrivals.

    It reads only the evidence on their tasks, since a common mistake gathers thousands of pieces.
    """
    tasks, new = {piece.task_key for piece in arrivals}, {piece.pk for piece in arrivals}
    theirs = Evidence.objects.filter(task_key__in=tasks).values_list("pk", flat=True)
    weighed = evidence.weigh_all([pattern], Q(pk__in=theirs))[pattern.pk]
    # An arrival may be older than the piece that its task was counted for.
    before = {row.point for row in weighed if row.could_count and row.evidence.pk not in new}
    weighed = [row for row in weighed if row.evidence.pk in new and row.point not in before]
    gained = len(evidence.task_keys(weighed))
    if pattern.data_points < DATA_POINTS_NEEDED or (gained and _is_retired(pattern)):
        tally(pattern)
        return
    pattern.recent_until = None
    pattern.data_points += gained
    pattern.points_against += len(evidence.task_keys(weighed, opposing=True))
    pattern.scripted |= _any_scripted(weighed)
    if pattern.status != Pattern.Status.APPROVED:
        _set_status(pattern, pattern.data_points - pattern.points_when_decided)
    pattern.save()


def retally(found: QuerySet[Pattern]) -> None:
    pauses = Pauses()
    for pk in sorted(set(found.values_list("pk", flat=True))):
        with transaction.atomic():
            for pattern in lock_all([pk]).values():
                tally(pattern)
        pauses.give_way()


def retally_in_background(found: QuerySet[Pattern]) -> None:
    """`retally` for a worker, which sets a pattern aside if it raises."""
    pauses = Pauses()
    for pk in sorted(set(set_aside.skip(Loop.COUNTS, found).values_list("pk", flat=True))):
        with set_aside.on_error(Loop.COUNTS, Pattern, pk):
            retally(Pattern.objects.filter(pk=pk))
        pauses.give_way()


def recount_echoes(run: Run) -> None:
    """A check has failed the run's task, so an echo about that task now counts."""
    echoes = Evidence.objects.filter(agent=run.agent, task_key=run.task_key).exclude(echo_of="")
    transaction.on_commit(
        lambda: retally(Pattern.objects.filter(pk__in=echoes.values("pattern"))), robust=True
    )


def retally_reviewed(after: datetime | None = None) -> None:
    """A verdict or a correction can make evidence count that did not, or the reverse.

    It speaks for the whole task, so it may be on another run than the evidence, such as a rerun.
    """
    reviewed = Run.objects.filter(Q(reviewed_at__gt=after) if after else Q(reviewed_at__isnull=False))
    if not reviewed.exists():
        return
    since = Run.objects.filter(
        agent=OuterRef("agent"),
        task_key=OuterRef("task_key"),
        reviewed_at__gt=OuterRef("pattern__tallied_at"),
    )
    affected = Evidence.objects.filter(Exists(since), task_key__in=reviewed.values("task_key"))
    retally_in_background(Pattern.objects.filter(pk__in=affected.values("pattern")))


def regrouped(pattern: Pattern, successor: Pattern | None = None) -> None:
    """Call it after evidence has moved into or out of a locked pattern. `successor` is where it went."""
    if redirect_emptied({pattern.pk: successor.pk if successor else None}):
        pattern.refresh_from_db()
        return
    pattern.summary, pattern.revision = b"", pattern.revision + 1
    pattern.forget_draft()
    tally(pattern)
    # Grouping rebuilds the summary and the near misses of any pattern in which a note is waiting.
    first = pattern.evidence.filter(STANDING_NOTES).order_by("pk").values("pk")[:1]
    Evidence.objects.filter(pk__in=first).update(waiting=True)
    wake("rules.group")


def redirect_emptied(successors: Mapping[int, int | None]) -> set[int]:
    """Marks those of the locked patterns that are undecided and empty as merged, and returns their ids."""
    found = Pattern.objects.filter(pk__in=successors, status__in=Pattern.UNDECIDED, evidence=None)
    emptied = set(found.values_list("pk", flat=True))
    for pk in emptied:
        Pattern.objects.filter(pk=pk).update(
            status=Pattern.Status.MERGED,
            merged_into=successors[pk],
            text="",
            summary=b"",
            draft_problem="",
            data_points=0,
            points_against=0,
            awaits_reading=False,
        )
        if successor := successors[pk]:
            Comment.objects.filter(kind="pattern", item_id=pk).update(item_id=successor)
    return emptied


def _any_scripted(weighed: list[evidence.Weighed]) -> bool:
    return any(row.evidence.reflection_id and row.evidence.run.scripted for row in weighed)


def _is_retired(pattern: Pattern) -> bool:
    return pattern.rule is not None and pattern.rule.status == Rule.Status.RETIRED


def _points_since_retired(pattern: Pattern, weighed: list[evidence.Weighed]) -> int:
    """A mistake can come back after its rule is retired, and must then reach the inbox again."""
    if not (pattern.rule and _is_retired(pattern)):
        return 0
    retired_at = pattern.rule.versions.get(number=pattern.rule.version).created_at
    return len(evidence.task_keys([row for row in weighed if row.evidence.run.created_at > retired_at]))
