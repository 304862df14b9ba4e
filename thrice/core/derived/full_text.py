"""Full-text indexes: FTS5 on SQLite, and a `tsvector` under GIN on PostgreSQL."""

from django.db.models import Model
from django.db.models.expressions import RawSQL

from thrice.core.derived.hits import Hits
from thrice.core.derived.tables import PREFIX, Derived, change_of, postgresql
from thrice.core.derived.words import spaced_in_postgresql

# Of each field. A `tsvector` may not pass 1 MB.
INDEXED_CHARACTERS = 30_000
indexes: dict[tuple[type[Model], tuple[str, ...]], "FullText"] = {}


class FullText(Derived):
    """Serves each search of this model on just these fields. A field may be one foreign key away."""

    def __init__(self, model: type[Model], *fields: str) -> None:
        own = [field for field in fields if "__" not in field]
        super().__init__(f"{PREFIX}{model._meta.model_name}_words", model, own)
        self.model, self.fields = model, fields
        indexes[model, fields] = self

    def hits(self, phrases: list[str]) -> Hits:
        """The rows that have every phrase. Phrases are `spaced`, and the last word of each may go on."""
        if not postgresql():
            return Hits(self.table, "words MATCH %s", " ".join(f'"{phrase}"*' for phrase in phrases))
        query = " & ".join(f"'{phrase}':*" for phrase in phrases)
        return Hits(self.table, "words @@ to_tsquery('simple', %s)", query)

    def ids(self, phrases: list[str]) -> RawSQL:
        """`hits` as a subquery."""
        hits = self.hits(phrases)
        return RawSQL(f"SELECT rowid FROM {hits.table} WHERE {hits.condition}", [hits.value])

    def create(self) -> list[str]:
        rows = f"SELECT id, {self._words('each')} FROM {self.source} AS each"
        fill = f"INSERT INTO {self.table} (rowid, words) {rows}"
        if not postgresql():
            options = "tokenize=\"unicode61 categories 'L* N* M* Co'\", columnsize=0"
            return [f"CREATE VIRTUAL TABLE {self.table} USING fts5(words, {options})", fill]
        return [
            f"CREATE TABLE {self.table} (rowid bigint PRIMARY KEY, words tsvector NOT NULL)",
            fill,
            f"CREATE INDEX ON {self.table} USING gin (words) WITH (gin_pending_list_limit = 512)",
            f"ANALYZE {self.table}",
        ]

    def add(self, row: str) -> str:
        return f"INSERT INTO {self.table} (rowid, words) VALUES ({row}.id, {self._words(row)});"

    def remove(self, row: str) -> str:
        return f"DELETE FROM {self.table} WHERE rowid = {row}.id;"

    def events(self) -> dict[str, tuple[str, str]]:
        """Words that come from another table follow it too, or an erased text would stay in the index."""
        events = super().events()
        reached = [field.split("__") for field in self.fields if "__" in field]
        for key in dict.fromkeys(key for key, _ in reached):
            theirs = f"FROM {self.source} AS referring WHERE referring.{key}_id = NEW.id"
            events[key] = (
                change_of(self._table_of(key), [column for by, column in reached if by == key]),
                f"DELETE FROM {self.table} WHERE rowid IN (SELECT id {theirs});"
                f"INSERT INTO {self.table} (rowid, words) SELECT id, {self._words('referring')} {theirs};",
            )
        return events

    def _table_of(self, key: str) -> str:
        return str(getattr(self.model, key).field.related_model._meta.db_table)

    def _words(self, row: str) -> str:
        values = (self._value(row, field) for field in self.fields)
        text = " || ' ' || ".join(f"coalesce(substr({each}, 1, {INDEXED_CHARACTERS}), '')" for each in values)
        return f"to_tsvector('simple', {spaced_in_postgresql(text)})" if postgresql() else f"spaced({text})"

    def _value(self, row: str, field: str) -> str:
        key, _, column = field.rpartition("__")
        if not key:
            return f"{row}.{column}"
        return f"(SELECT {column} FROM {self._table_of(key)} WHERE id = {row}.{key}_id)"
