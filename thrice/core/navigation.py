"""The sidebar's entries, who is shown each, and which of them an address belongs to."""

from dataclasses import dataclass

from django.urls import reverse

from thrice.core.roles import Actor, Right


@dataclass(frozen=True)
class Link:
    label: str
    url_name: str
    # Besides those under its own address, the addresses that belong to it start with one of these.
    also: tuple[str, ...] = ()
    right: Right = Right.READ

    @property
    def url(self) -> str:
        return reverse(self.url_name)

    def covers(self, path: str) -> bool:
        return any(f"{path}/".startswith(f"{start}/") for start in (self.url, *self.also))


@dataclass(frozen=True)
class Section:
    label: str
    icon: str
    # It opens at the first. While it is open, the others are listed under it.
    links: tuple[Link, ...]
    # Others find its pages on their account's page, and see it in the sidebar only while they are there.
    used_with: Right = Right.READ


def _section(icon: str, first: Link, *more: Link) -> Section:
    return Section(first.label, icon, (first, *more))


SECTIONS = (
    _section("overview", Link("Overview", "overview")),
    _section("inbox", Link("Inbox", "inbox")),
    _section("agent", Link("Agents", "agents", ("/new/agent", "/memory", "/notes"))),
    _section(
        "run",
        Link("Runs", "runs", ("/holds", "/reveal")),
        Link("Sessions", "sessions"),
        Link("Feedback", "feedback"),
        Link("Reflections", "reflections"),
        Link("Outcomes", "outcomes"),
    ),
    _section("pattern", Link("Patterns", "patterns")),
    _section("rule", Link("Rules", "rules")),
    _section("trial", Link("Trials", "trials")),
    _section(
        "playbook",
        Link("Playbooks", "playbooks", ("/new/playbook",)),
        Link("Documents", "documents", ("/new/document",)),
    ),
    Section(
        "Automation",
        "clock",
        (
            Link("Schedules", "schedules", ("/new/schedule",)),
            Link("Pipelines", "pipelines", ("/new/pipeline",)),
            Link("Panels", "panels", ("/new/panel",)),
            Link("Actions", "actions"),
            Link("Folders", "folders"),
            Link("Heartbeat", "heartbeat"),
        ),
        Right.OPERATE,
    ),
    Section(
        "Settings",
        "settings",
        (
            Link("Models", "providers"),
            Link("Tools", "tools", ("/new/tool",)),
            Link("People", "people", right=Right.ADMINISTER),
            Link("API", "api-routes"),
        ),
        Right.ADMINISTER,
    ),
)


@dataclass(frozen=True)
class Entry:
    """A section as one person sees it on one page."""

    section: Section
    links: list[Link]
    # The link that the page belongs to, if it is in this section.
    current: Link | None
    used: bool

    @property
    def under(self) -> list[Link]:
        return [link for link in self.links if link.label != self.section.label]


def entries(actor: Actor, path: str) -> list[Entry]:
    found = []
    for section in SECTIONS:
        links = [link for link in section.links if actor.may(link.right)]
        current = next((link for link in links if link.covers(path)), None)
        found.append(Entry(section, links, current, actor.may(section.used_with)))
    return found
