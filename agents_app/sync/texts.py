"""The synced files other than the rules: versioned texts, memory, and each day's notes and log of runs."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Any

from django.db.models import Count, QuerySet
from django.db.models.functions import Left
from django.utils import timezone

from agents_app.heartbeat import services as heartbeat
from agents_app.memory import documents, long_term, notes
from agents_app.models import Agent, Checklist, Document, Playbook
from agents_app.playbooks.services import save_playbook
from agents_app.sync.disk import name_for
from agents_app.sync.mirrors import SYNC, Mirror, Taken
from runs_app.models import Run
from thrice.core import clock
from thrice.core.redaction import mask_secrets
from thrice.core.text import shorten

DAYS = 30
_LOGGED_RUNS = 500
# Enough that a secret which the shown part touches is still whole when it is masked.
_READ, _SHOWN = 2000, 200
_NOT_A_NOTE = re.compile(r"\s*(?:#.*|[-*+])?\s*")


def agent_folder(slug: str) -> str:
    return f"agents/{name_for(slug)}"


class VersionedFile(Mirror):
    """The body of a playbook, document or checklist. Its settings are not in the file."""

    def __init__(self, slug: str, path: str) -> None:
        self.slug, self.path = slug, path

    def find(self) -> Playbook | Document | Checklist | None:
        raise NotImplementedError

    def load(self) -> None:
        self.found = self.find()
        self.text, self.version = (self.found.body, self.found.version) if self.found else (None, 0)

    def once_said(self, text: str) -> bool:
        # Writing the file may have added its last line end.
        bodies = [text, text.removesuffix("\n")]
        return self.found is not None and self.found.versions.filter(body__in=bodies).exists()


class PlaybookFile(VersionedFile):
    def find(self) -> Playbook | None:
        return Playbook.objects.filter(slug=self.slug).first()

    def take(self, edited: str, basis: Any, *, insist: bool) -> Taken:
        saved = save_playbook(SYNC, self.slug, edited, base_version=self.version)
        return Taken([f"Saved as version {saved.version}."])


class DocumentFile(VersionedFile):
    def find(self) -> Document | None:
        return Document.objects.filter(slug=self.slug).first()

    def take(self, edited: str, basis: Any, *, insist: bool) -> Taken:
        # An agent may have made the edit, so it waits in the inbox if the document is locked against agents.
        if isinstance(self.found, Document) and self.found.locked and not insist:
            return Taken(conflict="The document is locked, so an admin must approve this edit in the inbox.")
        saved = documents.write(SYNC, self.slug, edited, base_version=self.version, unreviewed=not insist)
        return Taken([f"Saved as version {saved.version}."])


class ChecklistFile(VersionedFile):
    def __init__(self, agent: Agent) -> None:
        super().__init__(agent.slug, f"{agent_folder(agent.slug)}/HEARTBEAT.md")
        self.agent = agent

    def find(self) -> Checklist | None:
        return Checklist.objects.filter(agent=self.agent).first()

    def take(self, edited: str, basis: Any, *, insist: bool) -> Taken:
        saved = heartbeat.save(SYNC, self.agent, edited, base_version=self.version, paused=True)
        waits = "" if self.version else " It does not run until someone resumes it."
        return Taken([f"Saved as version {saved.version}.{waits}"])


class MemoryFile(Mirror):
    def __init__(self, agent: Agent) -> None:
        self.agent, self.path = agent, f"{agent_folder(agent.slug)}/MEMORY.md"

    def load(self) -> None:
        self.text = f"# Long-term memory of {self.agent.slug}\n\n{long_term.as_markdown(self.agent.slug)}"

    def take(self, edited: str, basis: Any, *, insist: bool) -> Taken:
        changed = long_term.save_markdown(SYNC, self.agent.slug, edited, base=self.text)
        taken = Taken([f"Changed {changed} {'entry' if changed == 1 else 'entries'}."])
        own = (self.text or "").split("\n")
        if any(line.startswith(("#", "<!--")) and line not in own for line in edited.split("\n")):
            taken.remarks, taken.partly = ["Memory has no place for headings or comments."], True
        return taken


def note_files(slug: str) -> Iterator[Mirror]:
    today = clock.today()
    recent = {day for day in notes.days(slug) if (today - day).days < DAYS}
    return (NotesFile(slug, day) for day in sorted(recent | {today - timedelta(days=1), today}))


class NotesFile(Mirror):
    """Lines that are added to today's or yesterday's become notes."""

    def __init__(self, slug: str, day: date) -> None:
        self.slug, self.day, self.path = slug, day, f"{agent_folder(slug)}/notes/{day}.md"
        self.read_back = self.merges = (clock.today() - day).days <= 1

    def load(self) -> None:
        lines = notes.as_markdown(self.slug, self.day)
        self.text = f"# Notes of {self.slug}, {self.day}\n\n{lines}" if lines else None
        self.basis = lines.splitlines() if self.merges else None

    def take(self, edited: str, basis: Any, *, insist: bool) -> Taken:
        known = {line.strip() for line in (*(basis or []), *self.basis)}
        added = [
            line
            for line in edited.split("\n")
            if line.strip() not in known and not _NOT_A_NOTE.fullmatch(line)
        ]
        for line in added:
            notes.take(SYNC, self.slug, re.sub(r"^\s*(?:[-*+] )?(?:\d\d:\d\d )?", "", line))
        return Taken([f"Took {len(added)} note{'s' * (len(added) != 1)}."] if added else [])


def log_files() -> Iterator[Mirror]:
    for day in (clock.today() - timedelta(days=back) for back in reversed(range(DAYS))):
        for slug, count in _runs_on(day).order_by("agent").values_list("agent").annotate(Count("pk")):
            yield LogFile(slug, day, count)


def _runs_on(day: date) -> QuerySet[Run]:
    start, end = (timezone.make_aware(datetime.combine(day + timedelta(days=n), time.min)) for n in (0, 1))
    return Run.objects.filter(created_at__gte=start, created_at__lt=end)


class LogFile(Mirror):
    read_back = False

    def __init__(self, slug: str, day: date, count: int) -> None:
        self.slug, self.day, self.count, self.path = slug, day, count, f"{agent_folder(slug)}/logs/{day}.md"

    def load(self) -> None:
        runs = _runs_on(self.day).filter(agent=self.slug).order_by("created_at", "pk")
        texts = (Left(name, _READ) for name in ("task", "output", "reason"))
        lines = [f"# Runs of {self.slug}, {self.day}", ""]
        for pk, at, status, *said in runs.values_list("pk", "created_at", "status", *texts)[:_LOGGED_RUNS]:
            task, output, reason = (shorten(mask_secrets(text), _SHOWN) for text in said)
            lines.append(f"- {timezone.localtime(at):%H:%M} Run {pk}, {status}: {task}")
            lines += [f"  - {name}: {text}" for name, text in (("Output", output), ("Why", reason)) if text]
        if self.count > _LOGGED_RUNS:
            lines += ["", f"And {self.count - _LOGGED_RUNS:,} more, which Thrice lists under Runs."]
        self.text = "\n".join(lines) + "\n"

    def once_said(self, text: str) -> bool:
        return (self.text or "").startswith(text)
