"""Fits playbooks into a budget, and answers for the parts that were left out. No database here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rules_app.language.sections import Section, ranked, split
from thrice.core.errors import Invalid
from thrice.core.text import estimate_tokens

READ_TOOL = "read_playbook"
CUT_NOTICE = f"Call {READ_TOOL} for the rest"
_READ_AT_ONCE = 1500
# Of an excerpt's budget, what the list of the sections that are left out may take.
_CONTENTS_SHARE = 0.15


@dataclass(frozen=True)
class Source:
    slug: str
    version: int
    body: str

    @property
    def whole(self) -> str:
        return f"# Playbook: {self.slug}\n{self.body.strip()}"


@dataclass(frozen=True)
class Excerpt:
    """What a run reads of one playbook."""

    source: Source
    text: str
    # None if it is read whole.
    sections: Sequence[Section] | None = None

    @property
    def cut(self) -> bool:
        return self.sections is not None

    @property
    def receipt(self) -> dict[str, Any]:
        entry = {"slug": self.source.slug, "version": self.source.version}
        if self.sections is None:
            return entry
        named = [{"number": section.number, "title": section.title} for section in self.sections]
        return entry | {"sections": named, "of": len(split(self.source.body))}


def fit(sources: Sequence[Source], query: str, budget: int) -> list[Excerpt]:
    """Each gets an equal share, and what a short one does not need goes to the longer ones."""
    fitted: dict[str, Excerpt] = {}
    for done, source in enumerate(sorted(sources, key=lambda source: _cost(source.whole))):
        share = budget // (len(sources) - done)
        whole = _cost(source.whole) <= share
        fitted[source.slug] = Excerpt(source, source.whole) if whole else _cut(source, query, share)
        budget -= _cost(fitted[source.slug].text)
    return [fitted[source.slug] for source in sources]


def look_up(body: str, query: str = "", section: int = 0) -> list[Section]:
    """As much as one reading holds: from that section on, or else the best matches for the query."""
    sections = split(body)
    if not 0 <= section <= len(sections):
        raise Invalid(f"Choose a section from 1 to {len(sections)}.", "section")
    if section or not query.strip():
        wanted = list(sections[max(section - 1, 0) :])
    else:
        wanted = [match for match, score in ranked(sections, query) if score]
    found, room = [], _READ_AT_ONCE
    for each in wanted:
        room -= _cost(each.quoted)
        if room < 0:
            break
        found.append(each)
    return found


def read(body: str, query: str = "", section: int = 0) -> str:
    """`look_up`, worded for a model."""
    found, sections = look_up(body, query, section), split(body)
    if not found:
        return f"No section matches. There are {len(sections)}:\n{_contents(sections, _READ_AT_ONCE)}"
    more = f"There are {len(sections)} sections. Ask for another by its number, or with a query."
    return "\n\n".join([*(each.quoted for each in found), *([more] if len(found) < len(sections) else [])])


def _cut(source: Source, query: str, budget: int) -> Excerpt:
    sections = split(source.body)
    heading = (
        f"# Playbook: {source.slug} (in part)\nIt has {len(sections)} sections, and these fit the task best. "
        f"{CUT_NOTICE}, with a query or a section's number."
    )
    room = budget - _cost(heading)
    if room < 0:
        return Excerpt(source, "", [])
    for_contents = int(room * _CONTENTS_SHARE)
    room -= for_contents
    scored = ranked(sections, query)
    by_relevance = [section for section, _ in scored]
    unrelated = {section.number for section, score in scored if not score and section.number > 1}
    chosen: dict[int, Section] = {}
    full = False
    # The opening usually holds for every task, so only the best match comes before it.
    for section in [*by_relevance[:1], *sections[:1], *by_relevance]:
        if section.number in chosen or (full and section.number in unrelated):
            continue
        if _cost(section.quoted) <= room:
            chosen[section.number] = section
            room -= _cost(section.quoted)
        else:
            full = True
    kept = [chosen[number] for number in sorted(chosen)]
    label = "Other sections include:\n"
    others = (section for section in by_relevance if section.number not in chosen)
    contents = _contents(others, for_contents + room - _cost(label))
    parts = [heading, *(section.quoted for section in kept), contents and label + contents]
    return Excerpt(source, "\n\n".join(filter(None, parts)), kept)


def _contents(sections: Iterable[Section], budget: int) -> str:
    lines: dict[int, str] = {}
    for section in (section for section in sections if not section.continued):
        line = f"{section.number}. {section.title}"
        budget -= _cost(line)
        if budget < 0:
            break
        lines[section.number] = line
    return "\n".join(lines[number] for number in sorted(lines))


def _cost(text: str) -> int:
    """With the blank line that follows it."""
    return estimate_tokens(text + "\n\n") if text else 0
