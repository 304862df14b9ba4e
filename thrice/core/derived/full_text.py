"""Full-text indexes: FTS5 on SQLite, and a `tsvector` under GIN on PostgreSQL.

When a text changes, a trigger takes its old words out of the index and notes the row as pending. Python puts
the new words in: a worker does so every few seconds, and each search first does whatever is left.
"""

from django.db import connection, transaction
from django.db.models import Model

from thrice.core import set_aside
from thrice.core.derived import words
from thrice.core.derived.hits import Hits
from thrice.core.derived.tables import PREFIX, Derived, change_of, id_column, postgresql
from thrice.core.fields import Head
from thrice.core.models import Loop, SetAside
from thrice.core.sqlite.pauses import Pauses

# Of each field. A `tsvector` may not pass 1 MB.
INDEXED_CHARACTERS = 30_000
_BATCH = 200
indexes: dict[tuple[type[Model], tuple[str, ...]], "FullText"] = {}


class FullText(Derived):
    """Serves each search of this model on just these fields. A field may be one foreign key away."""

    def __init__(self, model: type[Model], *fields: str) -> None:
        own = [field for field in fields if "__" not in field]
        super().__init__(f"{PREFIX}{model._meta.model_name}_words", model, own)
        self.model, self.fields, self.pending = model, fields, f"{self.table}_pending"
        keys = [field.partition("__")[0] for field in fields if "__" in field]
        self._related = {key: getattr(model, key).field.related_model for key in keys}
        self.tables.append(self.pending)
        self.models += self._related.values()
        self.settings = (fields, INDEXED_CHARACTERS, words.VERSION, "masked")
        indexes[model, fields] = self

    def hits(self, phrases: list[str]) -> Hits:
        """The rows that have every phrase. Phrases are `spaced`, and the last word of each may go on."""
        self.catch_up()
        if not postgresql():
            return Hits(self.table, "words MATCH %s", " ".join(f'"{phrase}"*' for phrase in phrases))
        query = " & ".join(f"'{phrase}':*" for phrase in phrases)
        return Hits(self.table, "words @@ to_tsquery('simple', %s)", query)

    def catch_up(self) -> None:
        """Indexes the pending rows. With none, it only reads."""
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT 1 FROM {self.pending} LIMIT 1")
            if not cursor.fetchone():
                return
        pauses = Pauses()
        while self._index_a_batch() == _BATCH:
            pauses.give_way()

    @transaction.atomic
    def _index_a_batch(self) -> int:
        with connection.cursor() as cursor:
            if postgresql():
                # One process indexes at a time, as on SQLite, or an older text could overwrite a newer one.
                cursor.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [self.table])
            oldest = f"SELECT id FROM {self.pending} ORDER BY id LIMIT {_BATCH}"
            cursor.execute(f"DELETE FROM {self.pending} WHERE id IN ({oldest}) RETURNING item")
            ids = [item for (item,) in cursor.fetchall()]
        set_aside.in_batch(Loop.WORDS, self.model, [*dict.fromkeys(ids)], self._index)
        return len(ids)

    @transaction.atomic
    def _index(self, ids: list[int]) -> None:
        columns = (Head(field, INDEXED_CHARACTERS) for field in self.fields)
        rows = self.model._base_manager.filter(pk__in=ids).order_by("pk").values_list("pk", *columns)
        spaced = [(pk, words.spaced(" ".join(texts))) for pk, *texts in rows]
        value = "to_tsvector('simple', %s)" if postgresql() else "%s"
        with connection.cursor() as cursor:
            cursor.execute(f"DELETE FROM {self.table} WHERE rowid IN ({', '.join(['%s'] * len(ids))})", ids)
            cursor.executemany(f"INSERT INTO {self.table} (rowid, words) VALUES (%s, {value})", spaced)

    def try_again(self) -> None:
        """Makes the rows that were set aside pending, once their next try has come."""
        if ids := set_aside.due(Loop.WORDS, self.model):
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.executemany(f"INSERT INTO {self.pending} (item) VALUES (%s)", [[pk] for pk in ids])

    def create(self) -> list[str]:
        pending = [
            f"CREATE TABLE {self.pending} ({id_column()}, item bigint NOT NULL)",
            f"INSERT INTO {self.pending} (item) SELECT id FROM {self.source} ORDER BY id",
        ]
        if not postgresql():
            options = "tokenize=\"unicode61 categories 'L* N* M* Co'\", columnsize=0"
            return [f"CREATE VIRTUAL TABLE {self.table} USING fts5(words, {options})", *pending]
        return [
            f"CREATE TABLE {self.table} (rowid bigint PRIMARY KEY, words tsvector NOT NULL)",
            f"CREATE INDEX ON {self.table} USING gin (words) WITH (gin_pending_list_limit = 512)",
            *pending,
        ]

    def finish(self) -> None:
        self.catch_up()
        if postgresql():
            with connection.cursor() as cursor:
                cursor.execute(f"ANALYZE {self.table}")

    def purge(self) -> None:
        """FTS5 only marks a deleted row's words, and even merging its segments can leave the marks."""
        self.catch_up()
        if not postgresql():
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute(f"INSERT INTO {self.table} ({self.table}) VALUES ('rebuild')")

    def add(self, row: str) -> str:
        return f"INSERT INTO {self.pending} (item) VALUES ({row}.id);"

    def remove(self, row: str) -> str:
        return self._forget(f"SELECT {row}.id")

    def events(self) -> dict[str, tuple[str, str]]:
        """Words that come from another table follow it too, or an erased text would stay in the index."""
        events = super().events()
        for key, related in self._related.items():
            columns = [field.partition("__")[2] for field in self.fields if field.startswith(f"{key}__")]
            referring = f"SELECT id FROM {self.source} WHERE {key}_id = NEW.id"
            events[key] = (change_of(related._meta.db_table, columns), self._forget(referring))
        return events

    def _forget(self, ids: str) -> str:
        """A writer never waits for indexing, which could deadlock.

        So the rows become pending even if they are gone, in case their old words are being indexed right now.
        """
        indexed = ids
        if postgresql():
            indexed = f"SELECT rowid FROM {self.table} WHERE rowid IN ({ids}) FOR UPDATE SKIP LOCKED"
        return (
            f"DELETE FROM {self.table} WHERE rowid IN ({indexed}); INSERT INTO {self.pending} (item) {ids};"
        )


def backlog(most: int) -> tuple[int, int]:
    """How many texts are pending, up to `most` of each index, and a number that changes with the first."""
    oldest = "SELECT count(*), min(id) + min(item) FROM (SELECT * FROM {} ORDER BY id LIMIT {}) AS oldest"
    with connection.cursor() as cursor:
        cursor.execute(" UNION ALL ".join(oldest.format(index.pending, most) for index in indexes.values()))
        found = cursor.fetchall()
    return sum(count for count, _ in found), sum(front or 0 for _, front in found)


def catch_up_all() -> None:
    any_set_aside = SetAside.objects.filter(loop=Loop.WORDS).exists()
    for index in indexes.values():
        if any_set_aside:
            index.try_again()
        index.catch_up()
