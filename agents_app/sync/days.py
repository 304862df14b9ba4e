"""The synced files that hold one day of an agent: its notes, and its log of runs."""

import re
from collections.abc import Collection, Iterator
from datetime import date, datetime, time, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from agents_app.memory import notes
from agents_app.sync.mirrors import SYNC, Mirror, Taken
from agents_app.sync.texts import agent_folder
from runs_app.models import Run
from thrice.core import clock
from thrice.core.fields import Head
from thrice.core.text import fingerprint, shorten

DAYS = 30
_LOGGED_RUNS = 500
_SHOWN = 200
_NOT_A_NOTE = re.compile(r"\s*(?:#.*|[-*+])?\s*")
# The forms of the lines that Thrice writes.
_NOTE_LINE = re.compile(
    r"\s*- \d\d:\d\d (?:(?:Run|Rule) \d|\[erased]|.{1,200}? (?:noted: |corrected run \d))"
)
_LOG_LINE = re.compile(r"- \d\d:\d\d Run \d|  - (?:Output|Why): |And [\d,]+ more, ")


def note_files(slug: str, on_disk: Collection[tuple[str, date]]) -> Iterator[Mirror]:
    today = clock.today()
    recent = {day for day in notes.days(slug) if (today - day).days < DAYS}
    written = {day for agent, day in on_disk if agent == slug and day <= today}
    return (NotesFile(slug, day) for day in sorted(recent | written | {today - timedelta(days=1), today}))


class NotesFile(Mirror):
    """Lines that are added to today's or yesterday's become notes."""

    def __init__(self, slug: str, day: date) -> None:
        self.slug, self.day, self.path = slug, day, f"{agent_folder(slug)}/notes/{day}.md"
        age = (clock.today() - day).days
        self.read_back = self.merges = self.appended = age <= 1
        self.archived, self.basis = age >= DAYS, []

    def load(self) -> None:
        lines = notes.as_markdown(self.slug, self.day)
        self.text = f"# Notes of {self.slug}, {self.day}\n\n{lines}" if lines else None
        self.basis = [fingerprint(line.strip()) for line in lines.splitlines()] if self.merges else []

    def take(self, edited: str, basis: Any, *, insist: bool) -> Taken:
        """Without a `basis`, a line in Thrice's own form may be one that has been erased since."""
        known = {*(basis or []), *self.basis}
        unknown = [
            line
            for line in edited.split("\n")
            if fingerprint(line.strip()) not in known and not _NOT_A_NOTE.fullmatch(line)
        ]
        added = [line for line in unknown if basis is not None or not _NOTE_LINE.match(line)]
        for line in added:
            notes.take(SYNC, self.slug, re.sub(r"^\s*(?:[-*+] )?(?:\d\d:\d\d )?", "", line))
        taken = Taken([f"Took {len(added)} note{'s' * (len(added) != 1)}."] if added else [])
        if left := len(unknown) - len(added):
            taken.remarks.append(f"Lines that look like Thrice's own earlier ones were not read: {left}.")
        return taken

    def once_said(self, text: str) -> bool:
        heading = f"# Notes of {self.slug}, {self.day}"
        return not self.merges and self.text is not None and _holds_only(text, heading, _NOTE_LINE)


def log_files(on_disk: Collection[tuple[str, date]], *, quoting: bool) -> Iterator[Mirror]:
    today = clock.today()
    found = {(day, slug) for slug, day in on_disk if day <= today}
    for day in (today - timedelta(days=back) for back in range(DAYS)):
        found |= {(day, slug) for slug in _runs_on(day).values_list("agent", flat=True).distinct()}
    return (LogFile(slug, day, quoting=quoting) for day, slug in sorted(found))


def _runs_on(day: date) -> QuerySet[Run]:
    start, end = (timezone.make_aware(datetime.combine(day + timedelta(days=n), time.min)) for n in (0, 1))
    return Run.objects.filter(created_at__gte=start, created_at__lt=end)


class LogFile(Mirror):
    read_back = False

    def __init__(self, slug: str, day: date, *, quoting: bool) -> None:
        self.slug, self.day, self.path = slug, day, f"{agent_folder(slug)}/logs/{day}.md"
        self.quoting, self.basis = quoting, {"quoting": quoting}
        self.archived = (clock.today() - day).days >= DAYS
        self.heading = f"# Runs of {slug}, {day}"

    def load(self) -> None:
        runs = _runs_on(self.day).filter(agent=self.slug).order_by("created_at", "pk")
        texts = [Head(name, 2 * _SHOWN) for name in ("task", "output", "reason") if self.quoting]
        rows = runs.values_list("pk", "created_at", "status", *texts)[:_LOGGED_RUNS]
        lines = [self.heading, ""]
        for pk, at, status, *said in rows:
            task, output, reason = [shorten(text, _SHOWN) for text in said] or ("", "", "")
            lines.append(f"- {timezone.localtime(at):%H:%M} Run {pk}, {status}{task and f': {task}'}")
            lines += [f"  - {name}: {text}" for name, text in (("Output", output), ("Why", reason)) if text]
        if len(rows) == _LOGGED_RUNS and (more := runs.count() - _LOGGED_RUNS):
            lines += ["", f"And {more:,} more, which Thrice lists under Runs."]
        self.text = "\n".join(lines) + "\n" if rows else None

    def once_said(self, text: str) -> bool:
        """Only if Thrice has runs of that day. Otherwise the file may be another workspace's."""
        return self.text is not None and _holds_only(text, self.heading, _LOG_LINE)


def _holds_only(text: str, heading: str, form: re.Pattern[str]) -> bool:
    return all(line in ("", heading) or form.match(line) for line in text.split("\n"))
