"""Files that are saved whole, as a new version: playbooks, documents, long-term memory and checklists."""

from dataclasses import dataclass, replace
from typing import Any

from agents_app.heartbeat import checklists
from agents_app.memory import documents, long_term
from agents_app.memory.models import Document, DocumentVersion
from agents_app.models import Agent, Playbook, PlaybookVersion
from agents_app.playbooks.editing import save_playbook
from agents_app.sync.disk import name_for
from agents_app.sync.mirrors import SYNC, Mirror, Taken
from thrice.core.roles import Role


def agent_folder(slug: str) -> str:
    return f"agents/{name_for(slug)}"


def _as_saved(text: str) -> list[str]:
    """Writing a file may have added its last line end."""
    return [text, text.removesuffix("\n")]


@dataclass
class PlaybookFile(Mirror):
    slug: str
    path: str
    version: int = 0

    def load(self) -> None:
        found = Playbook.objects.filter(slug=self.slug).values_list("body", "version").first()
        self.text, self.version = found or (None, 0)

    def take(self, edited: str, basis: Any, *, insist: bool) -> Taken:
        saved = save_playbook(SYNC, self.slug, edited, base_version=self.version)
        return Taken([f"Saved as version {saved.version}."])

    def once_said(self, text: str) -> bool:
        return PlaybookVersion.objects.filter(playbook__slug=self.slug, body__in=_as_saved(text)).exists()


@dataclass
class DocumentFile(Mirror):
    slug: str
    path: str
    version: int = 0

    def load(self) -> None:
        found = Document.objects.filter(slug=self.slug).values_list("body", "version").first()
        self.text, self.version = found or (None, 0)

    def take(self, edited: str, basis: Any, *, insist: bool) -> Taken:
        # An agent may have made the edit, so a document that is locked against agents refuses it.
        editor = SYNC if insist else replace(SYNC, role=Role.AGENT)
        saved = documents.write(editor, self.slug, edited, base_version=self.version, as_written=True)
        return Taken([f"Saved as version {saved.version}."])

    def once_said(self, text: str) -> bool:
        return DocumentVersion.objects.filter(document__slug=self.slug, body__in=_as_saved(text)).exists()


class MemoryFile(Mirror):
    def __init__(self, agent: Agent) -> None:
        self.agent, self.path = agent, f"{agent_folder(agent.slug)}/MEMORY.md"

    def load(self) -> None:
        self.text = f"# Long-term memory of {self.agent.slug}\n\n{long_term.as_markdown(self.agent.slug)}"

    def take(self, edited: str, basis: Any, *, insist: bool) -> Taken:
        changed = long_term.save_markdown(SYNC, self.agent.slug, edited, base=self.text)
        own = (self.text or "").split("\n")
        if any(line.startswith(("#", "<!--")) and line not in own for line in edited.split("\n")):
            return Taken([_changed(changed)], ["Memory has no place for headings or comments."], partly=True)
        return Taken([_changed(changed)])


def _changed(count: int) -> str:
    return f"Changed {count} {'entry' if count == 1 else 'entries'}."


class ChecklistFile(Mirror):
    version = 0

    def __init__(self, agent: Agent) -> None:
        self.agent, self.path = agent, f"{agent_folder(agent.slug)}/HEARTBEAT.md"

    def load(self) -> None:
        found = checklists.of(self.agent.slug)
        self.text, self.version = (found.body, found.version) if found else (None, 0)

    def take(self, edited: str, basis: Any, *, insist: bool) -> Taken:
        saved = checklists.save(SYNC, self.agent, edited, base_version=self.version, paused=True)
        waits = "" if self.version else " It does not run until someone resumes it."
        return Taken([f"Saved as version {saved.version}.{waits}"])
