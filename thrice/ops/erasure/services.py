"""Erasing a run, and forgetting a person. Each is all or nothing, and ends with a search for what is left.

Other writers wait for an erasure, so the slow reading is done before it begins. The terms are never stored.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.db.models import Max, Model, QuerySet

from runs_app.images import services as images
from runs_app.models import Run
from thrice.core import audit, erasures
from thrice.core.errors import Conflict, Invalid
from thrice.core.roles import Actor, Right
from thrice.core.text import shorten, storable
from thrice.ops import retention
from thrice.ops.erasure import blanking, clues, columns, places, quotes, reach, scrubbing
from thrice.ops.erasure.places import Hit, Place
from thrice.ops.erasure.reach import Erasure
from thrice.ops.erasure.removal import Removal
from thrice.ops.erasure.scrubbing import Scrubbed
from thrice.ops.erasure.terms import Match, Term, folded, with_parts

MOST_TERMS = 100
LONGEST_TERM = 2000


@dataclass(frozen=True)
class Found:
    terms: list[str]
    places: list[Place]
    # What was looked for: the terms, and the parts of the names among them.
    wanted: list[Term]


@dataclass(frozen=True)
class Result:
    # The runs that were erased whole, and what went with them.
    erasure: Erasure
    scrubbed: Scrubbed
    # What the search afterwards found.
    left: Found
    removed: list[Place] = field(default_factory=list)

    @property
    def edited_runs(self) -> list[Run]:
        """Those that lost the terms and keep the rest."""
        edited = (place.run for place in self.removed if place.run and place.run.pk not in self.erasure.runs)
        return list(dict.fromkeys(edited))


def preview(actor: Actor, run: Run) -> Erasure:
    actor.require(Right.ADMINISTER)
    return reach.of([run.pk]).summary()


def erase(actor: Actor, run: Run, earlier_clues: Sequence[str] = ()) -> Result:
    """A run that is already erased gives no clues, so a repeated request brings those of the first."""
    actor.require(Right.ADMINISTER)
    runs = _Runs([run.pk])
    erasure = erasures.exclusively(lambda: runs.erase(actor))
    scrubbed = scrubbing.scrub([*columns.all_models(), *columns.IMAGES])
    return Result(erasure, scrubbed, _only_present(_search(runs.clues or list(earlier_clues[:MOST_TERMS]))))


def search(actor: Actor, texts: Sequence[str]) -> Found:
    """Every place that holds one of the terms. It changes nothing."""
    actor.require(Right.ADMINISTER)
    return _search(_checked(texts))


def forget(
    actor: Actor, texts: Sequence[str], chosen: Collection[str], *, whole_runs: bool = False
) -> Result:
    """Removes the terms from the places with these ids. One that no longer holds them is passed over.

    With `whole_runs`, the runs among them are erased, as those of a forgotten `user` always are.
    """
    found = search(actor, texts)
    if not chosen:
        raise Invalid("Choose at least one place to remove it from.", "places")
    ticked = [place for place in found.places if place.id in chosen]
    for place in ticked:
        if place.busy:
            raise Conflict(place.busy)
    runs = _Runs(
        sorted({place.owner.pk for place in ticked if place.whole_run or (whole_runs and place.run)})
    )

    def write() -> Erasure:
        erasure = runs.erase(actor)
        _remove(actor, found.wanted, ticked)
        if ticked:
            audit.record(actor, "workspace.forgot", "Forget", places=len(ticked), runs=erasure.runs)
        return erasure

    erasure = erasures.exclusively(write)
    scrubbed = scrubbing.scrub([*columns.all_models(), *columns.IMAGES])
    left = _search(list(dict.fromkeys([*found.terms, *runs.clues])))
    typed = [text for text in found.terms if Term(text).searchable]
    return Result(erasure, scrubbed, _only_present(left, keep=typed), ticked)


class _Runs:
    """The erasure of some runs. Making it does the reading, and `erase` the writing."""

    def __init__(self, ids: list[int]) -> None:
        self._ids = ids
        before = reach.of(ids)
        self.clues = clues.of(before.ids[Run])
        self._quoted = [
            (
                wanted,
                rows,
                rows.model._base_manager.aggregate(last=Max("pk"))["last"] or 0,
                _holding(rows, wanted),
            )
            for wanted, records in (quotes.quoted(before) if ids else [])
            for rows in records
        ]
        self._runs = before.ids[Run]

    def erase(self, actor: Actor) -> Erasure:
        retention.lock(self._runs)
        reached = reach.of(self._ids)
        erasure = reached.summary()
        blanking.blank(actor, reached)
        for wanted, rows, last, holding in self._quoted:
            removal = Removal(actor, columns.Eraser(wanted, all_prose=True))
            for pk in [*holding, *_holding(rows.filter(pk__gt=last), wanted)]:
                removal.clean(rows.model, pk, lambda match: match.whole)
        for run in Run.everything.filter(pk__in=self._ids):
            kept = [rule.pk for rule in erasure.rules_kept]
            audit.record(actor, "run.erased", run, runs=erasure.runs, rules_kept=kept)
        return erasure


def _holding(rows: QuerySet[Any], wanted: Sequence[Term]) -> list[int]:
    candidates = columns.rows_that_may_hold(rows, wanted) if wanted else []
    return [row.pk for row in candidates if any(row.matches(wanted))]


def _remove(actor: Actor, wanted: Sequence[Term], ticked: Sequence[Place]) -> None:
    hits = {hit for place in ticked for hit in place.hits}
    removal = Removal(actor, columns.Eraser(wanted))
    for row in dict.fromkeys(hit.row for place in ticked for hit in sorted(place.hits, key=_in_order)):

        def chosen(match: Match, row: tuple[type[Model], Any] = row) -> bool:
            return Hit(row, match.term, match.whole, match.weak) in hits

        removal.clean(*row, chosen)
    removal.finish()
    # A picture may show the words that its run held.
    images.remove([place.run.pk for place in ticked if place.run])


def _in_order(hit: Hit) -> tuple[str, Any]:
    return hit.row[0].__name__, hit.row[1]


def _checked(texts: Sequence[str]) -> list[str]:
    given = list(dict.fromkeys(filter(None, (" ".join(storable(text).split()) for text in texts))))
    if not 0 < len(given) <= MOST_TERMS or max(map(len, given)) > LONGEST_TERM:
        raise Invalid(f"Give from 1 to {MOST_TERMS} terms, of {LONGEST_TERM:,} characters at most.", "terms")
    for text in given:
        if not (Term(text).searchable or _runs_of([text])):
            problem = f"“{shorten(text, 20)}” is too short to search for, and is no run’s user."
            raise Invalid(f"{problem} Give at least three letters or digits.", "terms")
    return given


def _search(texts: list[str]) -> Found:
    wanted = with_parts(texts, places.set_up_names())
    return Found(texts, places.search(wanted, _runs_of(texts)), wanted)


def _runs_of(texts: Sequence[str]) -> dict[int, str]:
    """The runs whose `user` is one of the texts, in any letter case, each with that text."""
    wanted = {folded(text): text for text in texts}
    users = Run.everything.exclude(user="").values_list("pk", "user") if texts else []
    return {pk: wanted[folded(user)] for pk, user in users if folded(user) in wanted}


def _only_present(found: Found, keep: Sequence[str] = ()) -> Found:
    """Leaves out the guessed terms that are nowhere, and the places that hold just one word of a guess."""

    def is_wanted(place: Place) -> bool:
        return place.certain or any(not hit.term.part_of or hit.term.part_of & {*keep} for hit in place.hits)

    listed = list(filter(is_wanted, found.places))
    present = {term for place in listed for term in place.terms}
    return replace(
        found, terms=[text for text in found.terms if text in keep or text in present], places=listed
    )
