"""Searches the whole database for terms, and gathers the rows that hold them into places that people know.

A run with its steps and corrections is one place, and so is a rule with its versions.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from django.db.models import CharField, ForeignKey, Model

from agents_app.models import Agent, Channel, Panel, Pipeline, Tool
from runs_app.models import UNFINISHED, Run, Step
from thrice.core.models import Person, Token
from thrice.core.redaction import mask_secrets
from thrice.core.text import storable
from thrice.llm.models import Provider
from thrice.ops.erasure import columns, terms
from thrice.ops.erasure.columns import Column, Row
from thrice.ops.erasure.terms import Match, Term

_EXCERPTS = 3
_AROUND = 60
# A secret is recognised by what stands before it, which may lie outside the excerpt.
_MASKED_AROUND = 4000
_SET_UP: list[type[Model]] = [Agent, Channel, Panel, Person, Pipeline, Provider, Token, Tool]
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
    weak: bool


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
    run: Run | None = None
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
        return sorted({self.user, *(text for hit in self.hits for text in hit.term.given)} - {""})

    def add(self, row: Row, column: Column, text: str, match: Match) -> None:
        self.hits.add(Hit((row.model, row.pk), match.term, match.whole, match.weak))
        self.matches += 1
        where = _where(self.owner, row, column)
        if len(self.excerpts) < _EXCERPTS and all(where != shown.where for shown in self.excerpts):
            excerpt = _excerpt(where, text, match)
            if all(excerpt.text != shown.text for shown in self.excerpts):
                self.excerpts.append(excerpt)


def set_up_names() -> set[str]:
    """The names and addresses by which the set-up's parts refer to each other. Changing one breaks those."""
    names = {
        name for row in Run.everything.order_by().values_list("agent", "model").distinct() for name in row
    }
    for model in _SET_UP:
        lines = [column.name for column in columns.of(model) if isinstance(column, CharField)]
        names |= {name for row in model._base_manager.values_list(*lines) for name in row}
    return names


def search(wanted: Sequence[Term], users: Mapping[int, str]) -> list[Place]:
    """`users` has the `user` of each run of the person who is being forgotten."""
    found: dict[tuple[Owner, bool], Place] = {}

    def place(owner: Owner, certain: bool) -> Place:
        return found.setdefault((owner, certain), Place(owner, certain))

    for run, user in users.items():
        place(Owner(Run, run), True).user = user
    # The terms that a run, or any other row, has for certain. There, a first name alone is the same person.
    named: set[tuple[Any, str]] = set()
    weak = []
    for owner, row in _rows(wanted):
        scope = owner if owner.model is Run else (row.model, row.pk)
        matches = list(row.matches(wanted))
        parted = {text for *_, match in matches for text in match.term.part_of}
        named |= {(scope, text) for text in parted if any(map(Term(text).is_in_a_record, row.texts.values()))}
        for column, text, match in matches:
            if match.whole and match.weak:
                weak.append((owner, scope, replace(row, texts={}), column, *_near(text, match)))
            elif match.term.searchable:
                place(owner, match.whole).add(row, column, text, match)
                if match.whole and owner.model is Run:
                    named.add((scope, match.term.text))
    for owner, scope, row, column, text, match in weak:
        certain = any((scope, given) in named for given in match.term.given)
        if certain or match.term.searchable:
            place(owner, certain).add(row, column, text, match)
    _describe(list(found.values()))
    return sorted(found.values(), key=_likeliest_first)


def _likeliest_first(place: Place) -> tuple[int, ...]:
    return not place.certain, not place.whole_run, place.owner.model is Run, -len(place.terms)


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
            place.run = record if model is Run else None
            if place.run and record.status in UNFINISHED:
                place.busy = f"{place.title} is still {record.status}. Cancel it or let it end first."


def _where(owner: Owner, row: Row, column: Column) -> str:
    """Such as "Task", or "Correction: note" for a row that belongs to the place."""
    if row.model is Step:
        return "Conversation"
    if column.name == "extra":
        return "Other fields"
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
