"""Decides which of an agent's waiting failures are folded into which groups."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

# A kind of sign and its subject, such as a missed call and the tool's name.
Cause = tuple[str, str]
# The failures that share no cause.
REST: Cause = ("rest", "")
# Failures that a rule or a waiting pattern accounts for. They need no item, so this group is never listed.
ACCOUNTED_FOR: Cause = ("accounted_for", "")
TASKS_NEEDED = 3
# Past this many waiting failures, those that share no cause are grouped too, unless they are few.
CROWD = 10
FEW = 3


class Failure(NamedTuple):
    run: int
    task_key: str
    causes: Collection[Cause] = ()
    # The causes whose groups were dismissed while it was in them.
    dismissed: Collection[Cause] = ()
    # It is evidence for a pattern that waits in the inbox.
    patterned: bool = False
    # One of its causes has since been made a rule, or a pattern that waits.
    answered: bool = False


def fold(failures: Sequence[Failure], listed: Collection[Cause]) -> dict[Cause, list[Failure]]:
    """A failure that is in no group, and was not dismissed, is an item of its own.

    `listed` are the groups that the inbox shows now. One of those stays until its last run has gone, so that
    working through a group does not scatter it.
    """
    unanswered = [failure for failure in failures if not failure.answered]
    showing = defaultdict(list)
    for failure in unanswered:
        for cause in failure.causes:
            if cause not in failure.dismissed:
                showing[cause].append(failure)
    groups = {
        cause: some for cause, some in showing.items() if cause in listed or tasks_in(some) >= TASKS_NEEDED
    }
    grouped = {failure.run for some in groups.values() for failure in some}
    loose = [failure for failure in unanswered if failure.run not in grouped and not failure.dismissed]
    groups[ACCOUNTED_FOR] = [failure for failure in failures if failure.answered]
    if REST in listed or len(failures) > CROWD:
        groups[ACCOUNTED_FOR] += [failure for failure in loose if failure.patterned]
        rest = [failure for failure in loose if not failure.patterned]
        groups[REST] = rest if len(rest) > FEW else []
    return {cause: some for cause, some in groups.items() if some}


def tasks_in(failures: Iterable[Failure]) -> int:
    return len({failure.task_key for failure in failures})
