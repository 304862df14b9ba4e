"""Full-text indexes: FTS5 on SQLite, and a `tsvector` under GIN on PostgreSQL.

When a text changes, a trigger takes its old words out of the index and notes its part as pending. Python puts
the new words in.

Most rows have one entry, and one look-up finds those that have every word. A long row has several, in a table
of their own, where each word is looked up by itself because the words may be in different entries.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Exists, Model, OuterRef, Q

from thrice.core import set_aside
from thrice.core.derived import pending, word_tables, words
from thrice.core.derived.hits import Hits
from thrice.core.derived.sources import PART, Passage, Source
from thrice.core.derived.tables import PREFIX, Derived, change_of, execute, execute_many, listed, postgresql
from thrice.core.derived.word_tables import ITEM, PIECES
from thrice.core.models import Loop, SetAside

# How many rows are indexed at once, and among how many notes of pending ones.
_BATCH, _NOTES = 100, 5000
indexes: dict[tuple[type[Model], tuple[str, ...]], "FullText"] = {}


class FullText(Derived):
    """Serves each search of this model on just these fields. A field may be one foreign key away."""

    def __init__(self, model: type[Model], *fields: str) -> None:
        own = [field for field in fields if "__" not in field]
        super().__init__(f"{PREFIX}{model._meta.model_name}_words", model, own)
        self.model, self.fields, self.sources = model, fields, [Source(model, fields)]
        self.long, self.pending = f"{self.table}_long", f"{self.table}_pending"
        keys = [field.partition("__")[0] for field in fields if "__" in field]
        self._related = {key: getattr(model, key).field.related_model for key in keys}
        self._vocabulary = "" if postgresql() else f"{self.table}_vocabulary"
        self.tables += filter(None, [self.long, self.pending, self._vocabulary])
        self.models += self._related.values()
        self.settings = (fields, words.VERSION)
        indexes[model, fields] = self

    def include(self, source: Source) -> None:
        """A row is also found by the texts of these rows, which refer to it."""
        self.sources.append(source)
        self.models.append(source.model)

    def hits(self, terms: Sequence[words.Term]) -> Hits:
        """The rows that have every term."""
        self.catch_up()
        condition, values = word_tables.condition(terms, self._vocabulary)
        each = [word_tables.condition([term]) for term in terms]
        long = " INTERSECT ".join(
            f"SELECT rowid / {ITEM} AS item FROM {self.long} WHERE rowid / {ITEM} {{between}} AND {sql}"
            for sql, _ in each
        )
        return Hits(self.table, condition, values, long, [value for _, some in each for value in some])

    def containing(self, literal: str) -> Q:
        """For what the index does not hold. It reads the texts of every row that it is asked about."""
        found = self.sources[0].containing(literal)
        for source in self.sources[1:]:
            theirs = source.model._base_manager.filter(**{source.key: OuterRef("pk")})
            found |= Q(Exists(theirs.filter(source.containing(literal))))
        return found

    def passages(self, items: Collection[int], term: words.Term) -> Iterator[Passage]:
        """The texts of these rows. Of a long one, only those of the first part that has the term."""
        parts = dict.fromkeys(items, 0)
        if items and (term.words or term.signed):
            condition, values = word_tables.condition([term])
            between = f"rowid BETWEEN {min(items) * ITEM} AND {(max(items) + 1) * ITEM}"
            among = f"rowid / {ITEM} IN ({listed(items)})"
            first = (
                f"SELECT rowid FROM {self.long} WHERE {condition} AND {between} AND {among} ORDER BY 1 DESC"
            )
            parts |= {key // ITEM: key % ITEM // PIECES for (key,) in execute(first, values)}
        return self._passages(parts.items())

    def _passages(self, places: Collection[tuple[int, int]]) -> Iterator[Passage]:
        by_part = defaultdict(list)
        for item, part in places:
            by_part[part].append(item)
        for part, items in by_part.items():
            for source in self.sources:
                yield from source.passages(items, part)

    def catch_up(self) -> None:
        pending.work_off(self.pending, _NOTES, self._index)

    def _index(self, notes: list[Any]) -> None:
        parts: dict[int, set[int]] = defaultdict(set)
        places = set([*dict.fromkeys((item, part) for _, item, part in notes)][:_BATCH])
        for item, part in places:
            parts[item].add(part)
        rows: dict[str, list[Any]] = {self.table: [], self.long: []}

        def cut(items: list[int]) -> None:
            with pending.reading():
                found = list(self._rows([(item, part) for item in items for part in parts[item]]))
            for table, row in found:
                rows[table].append(row)

        set_aside.in_batch(Loop.WORDS, self.model, sorted(parts), cut)
        self._write([note for note, item, part in notes if (item, part) in places], places, rows)

    def _rows(self, places: list[tuple[int, int]]) -> Iterator[tuple[str, tuple[Any, ...]]]:
        texts: dict[tuple[int, int], list[str]] = defaultdict(list)
        for passage in self._passages(places):
            texts[passage.item, passage.position // PART] += passage.texts()
        longer = {
            item
            for source in self.sources
            if source.position
            for item in source.model._base_manager.filter(
                **{f"{source.key}__in": [item for item, _ in places], source.position: PART}
            ).values_list(source.key, flat=True)
        }
        for (item, part), some in texts.items():
            entries = list(words.entries(some))
            if not part and item not in longer and len(entries) == 1:
                yield self.table, word_tables.row(item, entries[0])
                continue
            for piece, entry in enumerate(entries):
                yield self.long, word_tables.row(item * ITEM + part * PIECES + piece, entry)

    @transaction.atomic
    def _write(self, notes: list[int], places: set[tuple[int, int]], rows: dict[str, list[Any]]) -> None:
        if not pending.take(self.pending, notes):
            return
        if firsts := [item for item, part in places if not part]:
            execute(f"DELETE FROM {self.table} WHERE rowid IN ({listed(firsts)})")
        starts = sorted(item * ITEM + part * PIECES for item, part in places)
        spans = [(start, start + PIECES - 1) for start in starts]
        execute_many(f"DELETE FROM {self.long} WHERE rowid BETWEEN %s AND %s", spans)
        for table, some in rows.items():
            execute_many(word_tables.insert(table), sorted(some))

    def try_again(self) -> None:
        """Makes the rows that were set aside pending, once their next try has come."""
        if ids := set_aside.due(Loop.WORDS, self.model):
            with transaction.atomic():
                execute(f"{self._note_all()} WHERE item IN ({listed(ids)})")

    def _note_all(self) -> str:
        parts = " UNION ".join(
            f"SELECT {source.key} AS item, {source.part('each')} AS part "
            f"FROM {source.model._meta.db_table} AS each"
            for source in self.sources
            if source.position or source is self.sources[0]
        )
        return f"INSERT INTO {self.pending} (item, part) SELECT item, part FROM ({parts}) AS parts"

    def create(self) -> list[str]:
        return [
            *word_tables.create(self.table),
            *word_tables.create_vocabulary(self._vocabulary, self.table),
            *word_tables.create(self.long),
            pending.create(self.pending, "part integer NOT NULL"),
            f"{self._note_all()} ORDER BY item, part",
        ]

    def finish(self) -> None:
        self.catch_up()
        if postgresql():
            execute(f"ANALYZE {self.table}, {self.long}")

    def purge(self) -> None:
        """FTS5 only marks a deleted row's words, and even merging its segments can leave the marks."""
        self.catch_up()
        if not postgresql():
            with transaction.atomic():
                for table in self.table, self.long:
                    execute(f"INSERT INTO {table} ({table}) VALUES ('rebuild')")

    def add(self, row: str) -> str:
        return self._note(f"{row}.id")

    def remove(self, row: str) -> str:
        return self._forget(f"{row}.id")

    def events(self) -> dict[str, tuple[str, str]]:
        """Words that come from another table follow it too, or an erased text would stay in the index."""
        events = super().events()
        if "truncate" in events:
            events["truncate"] = (
                events["truncate"][0],
                f"DELETE FROM {self.table}; DELETE FROM {self.long};",
            )
        for key, related in self._related.items():
            columns = [field.partition("__")[2] for field in self.fields if field.startswith(f"{key}__")]
            referring = f"SELECT id FROM {self.source} WHERE {key}_id = NEW.id"
            # The next indexing takes the old words out.
            body = f"INSERT INTO {self.pending} (item, part) SELECT id, 0 FROM ({referring}) AS referring;"
            events[key] = (change_of(related._meta.db_table, columns), body)
        for source in self.sources[1:]:
            table, name = source.model._meta.db_table, source.model._meta.model_name
            add = self._note(f"NEW.{source.key}", source.part("NEW"))
            if source.position:
                # With its second part, a row's first moves to the table of long ones.
                add += self._note(f"NEW.{source.key}", when=f"NEW.{source.position} = {PART}")
            remove = self._forget(f"OLD.{source.key}", source.part("OLD"))
            events[f"{name}_insert"] = (f"INSERT ON {table} FOR EACH ROW", add)
            events[f"{name}_delete"] = (f"DELETE ON {table} FOR EACH ROW", remove)
            events[f"{name}_update"] = (change_of(table, [source.key, *source.fields]), remove + add)
        return events

    def _note(self, item: str, part: str = "0", when: str = "") -> str:
        when = when or f"{item} IS NOT NULL"
        return f"INSERT INTO {self.pending} (item, part) SELECT {item}, {part} WHERE {when};"

    def _forget(self, item: str, part: str = "0") -> str:
        """A writer never waits for indexing, which could deadlock.

        So the part becomes pending even if it is gone, in case its old words are being indexed right now.
        """
        start = f"{item} * {ITEM} + {part} * {PIECES}"
        whole = f"rowid = {item} AND {part} = 0"
        old = {self.table: whole, self.long: f"rowid BETWEEN {start} AND {start} + {PIECES - 1}"}
        if postgresql():
            old = {
                table: f"rowid IN (SELECT rowid FROM {table} WHERE {which} FOR UPDATE SKIP LOCKED)"
                for table, which in old.items()
            }
        deletions = "".join(f"DELETE FROM {table} WHERE {which}; " for table, which in old.items())
        return deletions + self._note(item, part)


def backlog(most: int) -> tuple[int, int]:
    return pending.backlog((index.pending for index in indexes.values()), most)


def catch_up_all() -> None:
    any_set_aside = SetAside.objects.filter(loop=Loop.WORDS).exists()
    for index in indexes.values():
        if any_set_aside:
            index.try_again()
        index.catch_up()
