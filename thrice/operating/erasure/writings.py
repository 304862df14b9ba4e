"""The lines that runs added to shared documents and checklists, which every later version carries on."""

from collections.abc import Iterator
from dataclasses import dataclass

from agents_app.heartbeat.checklists import signature
from agents_app.heartbeat.models import Checklist, ChecklistVersion
from agents_app.memory.models import Document, DocumentVersion
from runs_app.models import Run
from thrice.operating.erasure.quotes import ERASED


@dataclass(frozen=True)
class Writing:
    page: Document | Checklist
    # The version that first had the lines.
    number: int
    lines: frozenset[str]

    def blank(self) -> None:
        page = type(self.page).objects.select_for_update().get(pk=self.page.pk)
        for row in (page, *page.versions.filter(number__gte=self.number)):
            lines = (ERASED if line.strip() in self.lines else line for line in row.body.split("\n"))
            type(row).objects.filter(pk=row.pk).update(body="\n".join(lines))


def of(runs: list[int]) -> list[Writing]:
    found = []
    for page, version in _versions(runs):
        before = page.versions.filter(number=version.number - 1).values_list("body", flat=True).first()
        if added := _lines(version.body) - _lines(before or "") - {"", ERASED}:
            found.append(Writing(page, version.number, added))
    return found


def _versions(runs: list[int]) -> Iterator[tuple[Document | Checklist, DocumentVersion | ChecklistVersion]]:
    yield from ((version.document, version) for version in DocumentVersion.objects.filter(run__in=runs))
    authors = [signature(*run) for run in Run.everything.filter(pk__in=runs).values_list("agent", "pk")]
    yield from (
        (version.checklist, version) for version in ChecklistVersion.objects.filter(author__in=authors)
    )


def _lines(body: str) -> frozenset[str]:
    return frozenset(line.strip() for line in body.split("\n"))
