"""What is wrong with the system now. It is read from the database, so it needs no worker, beat or broker."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone
from django.utils.text import capfirst

from agents_app.agents import pauses
from agents_app.heartbeat import backlogs, bad_rows
from agents_app.models import Execution, Schedule
from agents_app.notifications import selectors as notification_selectors
from agents_app.schedules import selectors as schedule_selectors
from agents_app.schedules.timing import GRACE
from thrice.core import clock, processes
from thrice.core.text import shorten
from thrice.llm import spending

LONG_WAIT_MINUTES = 5
_TREND = timedelta(minutes=15)
_UNITS = ((86400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))
_NOT_RUNNING = {
    "worker": "No worker is running, so runs wait and no schedule fires. Start one with “thrice worker”.",
    "beat": "Beat is not running, so no schedule fires. Start it with “thrice beat”.",
}


@dataclass(frozen=True)
class Problem:
    # The same for as long as it is the same problem.
    key: str
    # It names runs, and quotes none.
    summary: str
    url: str
    # What a run said of it, which is shown and never stored.
    quote: str = ""

    @property
    def text(self) -> str:
        return f"{self.summary} {self.quote}".rstrip()

    @property
    def page(self) -> str:
        return self.url.partition("#")[0]


def problems() -> list[Problem]:
    of_processes = [*_of_processes()]
    # With no worker or no beat, every backlog stands still for that one reason.
    stopped = any(problem.key.startswith("no-") for problem in of_processes)
    return [*of_processes, *of_work(), *(() if stopped else of_backlogs())]


def of_work() -> list[Problem]:
    return [*_of_hanging_calls(), *_of_the_queue(), *_of_schedules(), *_of_bad_rows(), *_of_spending()]


def of_backlogs() -> list[Problem]:
    """Queued runs are judged by their trend, in `_of_the_queue`."""
    return [
        Problem(
            f"backlog:{each.name}",
            f"{each.label}: {each.size} waiting, and none has moved for {span(each.still)}."
            if each.stands_still
            else f"{each.label}: {each.size} waiting, the oldest for {span(each.age)}.",
            f"{_page()}#backlogs",
        )
        for each in backlogs.late()
        if each.name != "runs"
    ]


def all_backlogs(found: list[Problem]) -> list[dict[str, Any]]:
    """Each is late if one of the problems is about it."""
    late = {"runs" if problem.key == "queue" else problem.key.removeprefix("backlog:") for problem in found}
    return [
        {
            "name": each.name,
            "label": each.label,
            "waiting": each.waiting,
            "size": each.size,
            "age_seconds": int(each.age.total_seconds()),
            "age": span(each.age),
            "late": each.name in late or (each.late and each.name != "runs"),
        }
        for each in backlogs.measure()
    ]


def span(length: timedelta) -> str:
    seconds = int(length.total_seconds())
    size, unit = next(pair for pair in _UNITS if seconds >= 2 * pair[0] or pair[0] == 1)
    return f"{seconds // size} {unit}{'s' * (seconds // size != 1)}"


def stamp(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M %Z}"


def _page() -> str:
    # Naming the module spares workers and beat from loading every view and route.
    return reverse("heartbeat", "agents_app.heartbeat.urls")


def _of_bad_rows() -> Iterator[Problem]:
    entries = bad_rows.current()
    if first := bad_rows.named(list(entries.order_by("pk")[:1])):
        more = entries.count() - 1
        which = f"{first[0].name} and {more:,} more are" if more else f"{first[0].name} is"
        text = f"{which} set aside, and other work goes on. {first[0].text}"
        yield Problem("set-aside", text, f"{_page()}#set-aside")


def _of_processes() -> Iterator[Problem]:
    alive, url = processes.alive(), _page()
    for kind, text in _NOT_RUNNING.items():
        if kind not in alive:
            yield Problem(f"no-{kind}", text, url)
    for worker in processes.dead().filter(kind="worker").order_by("name") if "worker" in alive else ():
        text = f"The worker {worker.name} has not answered since {stamp(worker.seen_at)}."
        yield Problem(f"dead:{worker.name}", text, url)


def _of_hanging_calls() -> Iterator[Problem]:
    for callee in sorted(processes.hanging()):
        text = f"{capfirst(callee)} is not answering. What needs it waits, and other work goes on."
        yield Problem(f"hanging:{callee}"[:300], text, f"{reverse('runs')}?status=running")
    retried = "is not answering. Its messages are tried again later."
    for slug in notification_selectors.hanging_webhooks():
        text = f"The webhook of the agent {slug} {retried}"
        yield Problem(f"hanging-webhook:{slug}", text, reverse("agent", args=[slug]))
    for name in notification_selectors.hanging_channels():
        text = f"The channel {name} {retried}"
        yield Problem(f"hanging-channel:{name}", text, reverse("channel-edit", args=[name]))


def _of_the_queue() -> Iterator[Problem]:
    """A backlog that is shrinking is no problem, and nor is one that a pause holds."""
    if not pauses.due().filter(due_at__lte=Now() - timedelta(minutes=LONG_WAIT_MINUTES)).exists():
        return
    since = clock.now() - _TREND
    arrived = Execution.objects.filter(run__created_at__gte=since).count()
    ended = Execution.objects.filter(run__finished_at__gte=since).count()
    if arrived >= ended:
        text = (
            f"The queue is {'growing' if arrived > ended else 'not shrinking'}: "
            f"{pauses.due().count():,} waiting, the oldest for over {LONG_WAIT_MINUTES} minutes. "
            f"In the last {_TREND.seconds // 60} minutes {arrived:,} arrived and {ended:,} ended."
        )
        yield Problem("queue", text, f"{reverse('runs')}?status=queued")


def _of_spending() -> Iterator[Problem]:
    for key, text in spending.problems().items():
        yield Problem(key, text, reverse("providers", "thrice.llm.urls"))


def _of_schedules() -> Iterator[Problem]:
    now, active = clock.now(), Schedule.objects.filter(paused=False).select_related("agent").order_by("slug")
    for late in active.filter(Q(overdue_at__lt=now) | Q(since__gt=now + GRACE)):
        text = (
            f"The schedule {late} is overdue: it should have started a run by {stamp(late.overdue_at)}."
            if late.overdue
            else f"The schedule {late} was set when the clock said {stamp(late.since)}, "
            "and fires nothing before then. If that was wrong, pause and resume it."
        )
        yield Problem(f"overdue:{late.pk}", text, late.get_absolute_url())
    for firing in schedule_selectors.current_faults(active):
        why = f"{firing.work} {firing.work.status}." if firing.work else shorten(firing.reason, 300)
        text = f"The last run of the schedule {firing.schedule} did not get through. {why}"
        quote = shorten(firing.work.reason, 300) if firing.work else ""
        yield Problem(f"failing:{firing.schedule_id}", text, firing.schedule.get_absolute_url(), quote)
