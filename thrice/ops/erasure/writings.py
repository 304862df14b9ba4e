"""The lines that runs added to shared documents and checklists, which every later version carries on."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from agents_app.heartbeat import services as heartbeat
from agents_app.heartbeat import wording
from agents_app.models import Checklist, ChecklistVersion, Document, DocumentVersion
from agents_app.versions import services as versions
from runs_app.models import Run
from thrice.core.roles import Actor
from thrice.ops.erasure import removal
from thrice.ops.erasure.terms import ERASED

Page = Document | Checklist
# Anything shorter turns up in other texts by chance.
SHORTEST = 12


@dataclass(frozen=True)
class Writing:
    page: Page
    # The version that added the lines.
    number: int
    lines: Counter[str]
    # Each line of that version, paired with the one above it, by which its place is recognised later.
    pairs: frozenset[tuple[str, str]]

    def texts(self) -> Iterator[str]:
        yield from self.lines
        if isinstance(self.page, Checklist):
            # An agent names an item without its bullet.
            yield from wording.items("\n".join(self.lines))

    def blank(self, lines: list[str], body: str) -> None:
        """Erases the added lines. A short one goes only as often as it was added: others may write it too."""
        left = self.lines.copy()
        # Those that still stand where they were added go first.
        for at, (_, line) in sorted(enumerate(_pairs(body)), key=lambda each: each[1] not in self.pairs):
            if line in left and lines[at] != ERASED and (len(line) >= SHORTEST or left[line] > 0):
                lines[at] = ERASED
                left[line] -= 1


def of(runs: list[int]) -> list[Writing]:
    """What these runs added, version by version."""
    found = []
    theirs: dict[Page, set[str]] = defaultdict(set)
    for page, version in _versions(runs):
        before = _worded(page.content_at(version.number - 1).get("body", ""))
        more = _worded(version.body) - before
        theirs[page] |= more.keys() - before.keys()
        if added := Counter({line: count for line, count in more.items() if line in theirs[page]}):
            found.append(Writing(page, version.number, added, frozenset(_pairs(version.body))))
    return found


def blank(actor: Actor, written: list[Writing]) -> None:
    for page in dict.fromkeys(writing.page for writing in written):
        current = versions.locked(type(page), page.pk)
        own = [writing for writing in written if writing.page == page]
        for version in current.versions.filter(number__gte=own[0].number):
            lines = version.body.split("\n")
            for writing in own:
                if writing.number <= version.number:
                    writing.blank(lines, version.body)
            if (body := "\n".join(lines)) != version.body:
                version.body = body
                version.save(update_fields=["body"])
        _renumber(actor, current)


def _renumber(actor: Actor, page: Page) -> None:
    """A changed text is a new version, so that an edit begun before the erasure is refused as stale."""
    latest = page.versions.get(number=page.version)
    if latest.body != page.body:
        page.body = latest.body
        removal.add_version(actor, page)


def _versions(runs: list[int]) -> Iterator[tuple[Page, DocumentVersion | ChecklistVersion]]:
    for written in DocumentVersion.objects.filter(run__in=runs).order_by("number"):
        yield written.document, written
    signed = Run.everything.filter(pk__in=runs).values_list("agent", "pk")
    authors = [heartbeat.signature(*run) for run in signed]
    for edited in ChecklistVersion.objects.filter(author__in=authors).order_by("number"):
        yield edited.checklist, edited


def _worded(body: str) -> Counter[str]:
    """A line with no letter or digit, such as a code fence, says nothing of the run."""
    return Counter(line for _, line in _pairs(body) if line != ERASED and any(map(str.isalnum, line)))


def _pairs(body: str) -> Iterator[tuple[str, str]]:
    return pairwise(["", *map(str.strip, body.split("\n"))])
