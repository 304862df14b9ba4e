"""When a cron expression falls due in a time zone. Slots come out in UTC. No database here."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import islice, pairwise, takewhile
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from thrice.core.errors import Invalid

# A slot that is reached within this long is on time.
GRACE = timedelta(minutes=5)
MAX_CRON_LENGTH = 200
_INSTANT = timedelta(microseconds=1)
_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FIELDS = "five fields (minute, hour, day of the month, month, day of the week), as in 0 9 * * MON-FRI"


@dataclass(frozen=True)
class Timing:
    cron: str
    zone: str

    @property
    def words(self) -> str:
        return CronSim(self.cron, datetime(2000, 1, 1, tzinfo=UTC)).explain()

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(ZoneInfo(self.zone))

    def after(self, moment: datetime) -> Iterator[datetime]:
        for local in CronSim(self.cron, self.local(moment)):
            # Asked during a repeated hour, cronsim offers that hour's first pass, which is over.
            if (slot := local.astimezone(UTC)) > moment:
                yield (moment := slot)

    def upcoming(self, moment: datetime, count: int) -> list[datetime]:
        return list(islice(self.after(moment), count))

    def preview(self, moment: datetime) -> list[datetime]:
        """The next five slots, in the schedule's own zone, for a person to read."""
        return [self.local(slot) for slot in self.upcoming(moment, 5)]

    def next(self, moment: datetime) -> datetime:
        return next(self.after(moment))

    def latest(self, first: datetime, until: datetime, most: int) -> list[datetime]:
        """The last slots from `first` to `until`, both included. Years between them cost little."""
        window = timedelta(minutes=most)
        while True:
            start = max(first - _INSTANT, until - window)
            found = deque(takewhile(lambda slot: slot <= until, self.after(start)), most)
            if len(found) == most or start < first:
                return list(found)
            window *= 2

    def overdue_at(self, moment: datetime) -> datetime:
        """When to worry if nothing starts after this moment: a twelfth of a period past the next slot."""
        slots = self.upcoming(moment, 4)
        period = min((later - earlier for earlier, later in pairwise(slots)), default=timedelta())
        return slots[0] + max(GRACE, period / 12)


def fill_in(task: str, local: datetime) -> str:
    """Puts the moment in place of `{date}` and `{time}`."""
    return task.replace("{date}", f"{local:%Y-%m-%d}").replace("{time}", f"{local:%H:%M}")


@cache
def zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"} | {"UTC"})


def checked(cron: str, zone: str, now: datetime) -> Timing:
    """Validates the two and spells them in one way, so that equal timings compare equal."""
    cron = " ".join(cron.split())
    cron = _SHORTHANDS.get(cron.lower(), cron)
    if len(cron.split()) != 5 or len(cron) > MAX_CRON_LENGTH:
        raise Invalid(f"Give {_FIELDS}.", "cron")
    known = next((name for name in zones() if name.lower() == zone.strip().lower()), None)
    if known is None:
        raise Invalid(f"There is no time zone {zone[:60]!r}. Give one like Europe/Berlin.", "time_zone")
    timing = Timing(cron, known)
    try:
        comes = timing.upcoming(now, 1) and timing.words
    except CronSimError as error:
        raise Invalid(f"{error}. Give {_FIELDS}.", "cron") from error
    except (TypeError, ValueError, LookupError, AssertionError) as error:
        # cronsim lets a few odd combinations of steps, ranges and letters past its own checks.
        raise Invalid(f"This cannot be read. Give {_FIELDS}.", "cron") from error
    if not comes:
        raise Invalid("No day matches this, so it would never fire.", "cron")
    return timing
