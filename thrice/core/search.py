"""The search box on every list."""

from collections.abc import Sequence
from typing import TypeVar

from django.db.models import Model, Q, QuerySet

from thrice.core.derived import full_text
from thrice.core.derived.words import spaced
from thrice.core.errors import Invalid
from thrice.core.text import storable

M = TypeVar("M", bound=Model)
MAX_WORDS = 20


def matching(rows: QuerySet[M], query: str, *fields: str) -> QuerySet[M]:
    """Rows in which each word of the query appears in one of the fields.

    Where the fields have a full-text index it must begin a word there. Elsewhere it may stand anywhere.
    The index is brought up to date by this call, so rows that are written after it may be missed.
    """
    words = [word[:200] for word in storable(query).split()[:MAX_WORDS]]
    if index := full_text.indexes.get((rows.model, fields)):
        phrases = {word: phrase for word in words if any(map(str.isalnum, phrase := spaced(word)))}
        if phrases:
            rows = index.hits(list(phrases.values())).among(rows)
        # The index leaves out punctuation and emoji, so a word that has any is looked for as it stands too.
        words = [
            word for word in words if word not in phrases or not (word[0].isalnum() and word[-1].isalnum())
        ]
    for word in words:
        anywhere = Q()
        for field in fields:
            anywhere |= Q(**{f"{field}__icontains": word})
        rows = rows.filter(anywhere)
    return rows


def check_status(status: str, choices: Sequence[str]) -> None:
    """Refuses a list's `status` filter if no row could have it. Empty means any."""
    if status and status not in choices:
        raise Invalid(f"Choose from {', '.join(choices)}.", "status")
