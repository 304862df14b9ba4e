"""Decides when an outside run began and ended, from times that another machine's clock gave."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.utils import timezone

# An earlier time is a clock that was never set, or a number in the wrong unit.
EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)
# A clock may be this far ahead, and its time is then taken to be now.
SKEW = timedelta(minutes=10)
_LONGEST = timedelta(days=365).total_seconds()


class Times(NamedTuple):
    """Either both times are known, in order and not in the future, or neither is."""

    started_at: datetime | None
    finished_at: datetime | None
    # Why each time that was given could not be used.
    notes: dict[str, str]


def settle(started_at: datetime | None, finished_at: datetime | None, seconds: float, now: datetime) -> Times:
    """A time with no zone is in the workspace's. A missing end is worked out from the other and `seconds`."""
    notes = {}

    def usable(given: datetime | None, name: str, earliest: datetime, too_early: str) -> datetime | None:
        if given is None:
            return None
        moment = given if timezone.is_aware(given) else timezone.make_aware(given)
        if earliest <= moment <= now + SKEW:
            return min(moment.astimezone(UTC), now)
        why = too_early if moment < earliest else "in the future"
        notes[f"Its {name} time was not used"] = f"{given.isoformat()} is {why}."
        return None

    too_old = f"before the year {EARLIEST.year}"
    start = usable(started_at, "start", EARLIEST, too_old)
    end = usable(finished_at, "end", start or EARLIEST, "before its start" if start else too_old)
    length = timedelta(seconds=seconds if 0 < seconds < _LONGEST else 0)
    if start and not end:
        end = min(start + length, now)
    if end and not start:
        start = max(end - length, EARLIEST)
    return Times(start, end, notes)


def seconds_between(started_at: datetime | None, finished_at: datetime | None, now: datetime) -> float:
    """0 unless both times can be used."""
    start, end, _ = settle(started_at, finished_at, 0, now)
    return (end - start).total_seconds() if start and end else 0
