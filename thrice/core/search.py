"""The search box on every list."""

from collections.abc import Sequence
from typing import TypeVar

from django.db.models import Model, Q, QuerySet

from thrice.core.derived import full_text, words
from thrice.core.errors import Invalid
from thrice.core.text import storable

M = TypeVar("M", bound=Model)


def matching(rows: QuerySet[M], query: str, *fields: str) -> QuerySet[M]:
    """Rows in which each word or quoted phrase of the query appears in one of the fields.

    Where the fields have a full-text index it must begin a word there, or be another form of one.
    Elsewhere it may stand anywhere. This call brings the index up to date, so later rows may be missed.
    """
    terms = words.terms(storable(query))
    if index := full_text.indexes.get((rows.model, fields)):
        if indexed := [term for term in terms if term.words or term.signed]:
            rows = index.hits(indexed).among(rows)
        return rows.filter(*(index.containing(term.literal) for term in terms if term.literal))
    for term in terms:
        rows = rows.filter(Q(*((f"{field}__icontains", term.typed) for field in fields), _connector=Q.OR))
    return rows


def check_status(status: str, choices: Sequence[str]) -> None:
    """Refuses a list's `status` filter if no row could have it. Empty means any."""
    if status and status not in choices:
        raise Invalid(f"Choose from {', '.join(choices)}.", "status")
