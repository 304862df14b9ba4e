"""The synced files of versioned texts: playbooks, documents, checklists and long-term memory."""

from typing import Any

from agents_app.heartbeat import services as heartbeat
from agents_app.memory import documents, long_term
from agents_app.models import Agent, Checklist, Document, Playbook
from agents_app.playbooks.services import save_playbook
from agents_app.sync.disk import name_for
from agents_app.sync.mirrors import SYNC, Mirror, Taken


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
