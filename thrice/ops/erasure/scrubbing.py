"""Takes words that have left their rows out of the indexes and the database's files too."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from django.db import connection, transaction
from django.db.models import Model

from thrice.core.derived import full_text
from thrice.core.derived.tables import postgresql


@dataclass(frozen=True)
class Scrubbed:
    # False while the words may still be in the database's files. A worker then finishes the job.
    finished: bool
    # The names of whole copies of the database in the data folder, which may hold the words.
    copies: list[str] = field(default_factory=list)


def scrub(models: Iterable[type[Model]]) -> Scrubbed:
    """Call it after the erasure has committed, outside any transaction, with the models that it changed."""
    full_text.catch_up_all()
    for index in [] if postgresql() else full_text.indexes.values():
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"INSERT INTO {index.table} ({index.table}) VALUES ('optimize')")
    return Scrubbed(finished=False)
