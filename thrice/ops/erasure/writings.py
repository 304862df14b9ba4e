"""The lines that runs added to shared documents and checklists, which every later version carries on."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from agents_app.heartbeat import services as heartbeat
from agents_app.heartbeat import wording
from agents_app.models import Checklist, ChecklistVersion, Document, DocumentVersion
from runs_app.models import Run
from thrice.core import clock
from thrice.core.roles import Actor
from thrice.ops.erasure.quotes import ERASED, SHORTEST

Page = Document | Checklist


@dataclass(frozen=True)
class Writing:
    page: Page
    # The version that added the lines.
    number: int
    lines: Counter[str]
    # Each line of that version, after the one above it.
    pairs: frozenset[tuple[str, str]]

    def texts(self) -> Iterator[str]:
        yield from self.lines
        if isinstance(self.page, Checklist):
            # An agent names an item without its bullet.
            yield from wording.items("\n".join(self.lines))

    def blank(self, lines: list[str], body: str) -> None:
        """Anyone may have written a short line too, so only as many of the body's go as were added."""
        left = self.lines.copy()
        # Those that still stand where they were added go first.
        for at, (_, line) in sorted(enumerate(_pairs(body)), key=lambda each: each[1] not in self.pairs):
            if line in left and lines[at] != ERASED and (len(line) >= SHORTEST or left[line] > 0):
                lines[at] = ERASED
                left[line] -= 1


def of(runs: list[int]) -> list[Writing]:
    found = []
    theirs: dict[Page, set[str]] = defaultdict(set)
    for page, version in _versions(runs):
        earlier = page.versions.filter(number=version.number - 1).values_list("body", flat=True).first()
        before = _worded(earlier or "")
        more = _worded(version.body) - before
        theirs[page] |= more.keys() - before.keys()
        if added := Counter({line: count for line, count in more.items() if line in theirs[page]}):
            found.append(Writing(page, version.number, added, frozenset(_pairs(version.body))))
    return found


def blank(actor: Actor, written: list[Writing]) -> None:
    for page in dict.fromkeys(writing.page for writing in written):
        current = _locked(page)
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


def _locked(page: Page) -> Page:
    if isinstance(page, Document):
        return Document.objects.select_for_update().get(pk=page.pk)
    return heartbeat.locked(page.agent) or page


def _renumber(actor: Actor, page: Page) -> None:
    """A changed text is a new version, so that an edit begun before the erasure is refused as stale."""
    latest = page.versions.get(number=page.version)
    if latest.body == page.body:
        return
    page.body, page.version = latest.body, page.version + 1
    saved = {"number": page.version, "body": page.body, "author": actor.name}
    if isinstance(page, Document):
        page.updated_by, page.updated_at = actor.name, clock.now()
        page.versions.create(by_person=page.versions.get(pk=latest.pk).by_person, **saved)
    else:
        page.versions.create(**saved)
    page.save()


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
