"""Searches the whole database for terms, and gathers the rows that hold them into places that people know.

A run with its steps and corrections is one place, and so is a rule with its versions.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from django.db.models import ForeignKey, Model

from runs_app.models import UNFINISHED, Run
from thrice.core.redaction import mask_secrets
from thrice.core.text import storable
from thrice.ops.erasure import columns, terms
from thrice.ops.erasure.columns import Column, Row
from thrice.ops.erasure.terms import Match, Term

_EXCERPTS = 3
_AROUND = 60
# A secret is recognised by what stands before it, which may lie outside the excerpt.
_MASKED_AROUND = 4000
# The places whose model's name would mean little to an admin.
_TITLES = {
    "auditentry": "The audit log",
    "answeredrequest": "Answers kept for repeated requests",
    "comment": "Comments in the inbox",
    "decision": "Decisions in the inbox",
    "handout": "Contexts that outside agents fetched",
    "note": "Daily notes",
    "person": "People who can sign in",
    "uploadpiece": "Files that wait to be imported",
}


class Owner(NamedTuple):
    model: type[Model]
    # None stands for all rows of a model that has no pages.
    pk: Any


@dataclass(frozen=True)
class Excerpt:
    where: str
    before: str
    found: str
    after: str

    @property
    def text(self) -> str:
        return self.before + self.found + self.after


class Hit(NamedTuple):
    row: tuple[type[Model], Any]
    term: Term
    whole: bool


@dataclass
class Place:
    owner: Owner
    # False for matches that may be someone else's, such as a first name alone.
    certain: bool
    hits: set[Hit] = field(default_factory=set)
    matches: int = 0
    excerpts: list[Excerpt] = field(default_factory=list)
    # The run's `user`, if that is one of the terms.
    user: str = ""
    title: str = ""
    url: str = ""
    # Why nothing can be removed from it yet.
    busy: str = ""

    @property
    def id(self) -> str:
        parts = [self.owner.model._meta.model_name, self.owner.pk, None if self.certain else "possible"]
        return "-".join(str(part) for part in parts if part is not None)

    @property
    def whole_run(self) -> bool:
        """All of it is that person's, so it is erased and not edited."""
        return bool(self.user)

    @property
    def terms(self) -> list[str]:
        return sorted({self.user, *(hit.term.text for hit in self.hits)} - {""})

    def add(self, row: Row, column: Column, text: str, match: Match) -> None:
        self.hits.add(Hit((row.model, row.pk), match.term, match.whole))
        self.matches += 1
        where = _where(self.owner, row, column)
        if len(self.excerpts) < _EXCERPTS and all(where != shown.where for shown in self.excerpts):
            self.excerpts.append(_excerpt(where, text, match))


def search(wanted: Sequence[Term], users: Mapping[int, str]) -> list[Place]:
    """`users` has the `user` of each run of the person who is being forgotten."""
    found: dict[tuple[Owner, bool], Place] = {}

    def place(owner: Owner, certain: bool) -> Place:
        return found.setdefault((owner, certain), Place(owner, certain))

    for run, user in users.items():
        place(Owner(Run, run), True).user = user
    doubtful = []
    for owner, row in _rows(wanted):
        for column, text, match in row.matches(wanted):
            certain = match.whole and not match.term.partial
            if certain or owner.model is not Run:
                place(owner, certain).add(row, column, text, match)
            else:
                doubtful.append((owner, replace(row, texts={}), column, *_near(text, match)))
    # In a run that has the full name, the first name alone is the same person.
    for owner, row, column, text, match in doubtful:
        place(owner, (owner, True) in found).add(row, column, text, match)
    _describe(list(found.values()))
    return sorted(
        found.values(), key=lambda each: (not each.certain, not each.whole_run, each.owner.model is Run)
    )


def _rows(wanted: Sequence[Term]) -> Iterator[tuple[Owner, Row]]:
    for model in columns.all_models() if wanted else []:
        for row in columns.rows_that_may_hold(model._base_manager.all(), wanted):
            yield _owner(row), row


def _owner(row: Row) -> Owner:
    has_page = hasattr(row.model, "get_absolute_url")
    for key, pk in row.keys.items():
        is_version = key.remote_field.related_name == "versions"
        # A record with a page of its own belongs to a run only if it cannot exist without one.
        if is_version or (key.name == "run" and key.related_model is Run and not (has_page and key.null)):
            return Owner(_target(key), pk)
    if has_page:
        return Owner(row.model, row.pk)
    parents = (Owner(_target(key), pk) for key, pk in row.keys.items() if not key.null)
    return next((each for each in parents if hasattr(each.model, "get_absolute_url")), Owner(row.model, None))


def _target(key: "ForeignKey[Any, Any]") -> type[Model]:
    return key.remote_field.model


def _describe(places: Sequence[Place]) -> None:
    for model in {place.owner.model for place in places}:
        own = [place for place in places if place.owner.model is model]
        records = model._base_manager.in_bulk([place.owner.pk for place in own if place.owner.pk is not None])
        for place in own:
            record: Any = records.get(place.owner.pk)
            if record is None:
                plural = str(model._meta.verbose_name_plural).capitalize()
                place.title = _TITLES.get(str(model._meta.model_name), plural)
                continue
            name = getattr(record, "slug", record.pk)
            place.title, place.url = (
                f"{model._meta.verbose_name} {name}".capitalize(),
                record.get_absolute_url(),
            )
            if model is Run and record.status in UNFINISHED:
                place.busy = f"{place.title} is still {record.status}. Cancel it or let it end first."


def _where(owner: Owner, row: Row, column: Column) -> str:
    """Such as "Task", or "Step: text" for a row that belongs to the place."""
    inside = "" if row.model is owner.model else f"{row.model._meta.verbose_name}: "
    return f"{inside}{column.verbose_name}".capitalize()


def _near(text: str, match: Match) -> tuple[str, Match]:
    """As much of the text as an excerpt needs, and the match within that."""
    start = max(0, match.start - _MASKED_AROUND)
    moved = match._replace(start=match.start - start, end=match.end - start)
    return text[start : match.end + _MASKED_AROUND], moved


def _excerpt(where: str, text: str, match: Match) -> Excerpt:
    text, match = _near(text, match)
    if (masked := str(mask_secrets(text))) != text:
        # If the match was inside a secret, the excerpt shows none of it.
        text, match = masked, next(iter(terms.find([match.term], masked)), match._replace(start=0, end=0))
    start, end = max(0, match.start - _AROUND), match.end + _AROUND
    before = "…" * (start > 0) + text[start : match.start]
    after = text[match.end : end] + "…" * (end < len(text))
    return Excerpt(where, *map(storable, (before, text[match.start : match.end][:300], after)))
