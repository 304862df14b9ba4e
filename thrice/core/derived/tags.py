"""Indexes of a model's tags and of its named values, since a filter on either column reads every row."""

import json
from contextlib import suppress

from django.db.models import Model, QuerySet

from thrice.core.derived.hits import Hits, M
from thrice.core.derived.tables import PREFIX, Derived, postgresql
from thrice.core.errors import Invalid
from thrice.core.fields import parse_tags
from thrice.core.text import parse_json

# PostgreSQL's index takes 2,700 bytes, and a character may have four.
MAX_PAIR = 600


class TagIndex(Derived):
    def __init__(self, model: type[Model], column: str = "tags") -> None:
        super().__init__(f"{PREFIX}{model._meta.model_name}_{column}", model, [column])
        self.column = column

    def having(self, rows: QuerySet[M], tags: str) -> QuerySet[M]:
        for tag in parse_tags(tags):
            rows = Hits(self.table, "tag = %s", tag).among(rows)
        return rows

    def create(self) -> list[str]:
        options = "" if postgresql() else " WITHOUT ROWID"
        tag, among = self._split("each")
        return [
            f"CREATE TABLE {self.table} (tag text, rowid bigint, PRIMARY KEY (tag, rowid)){options}",
            f"INSERT INTO {self.table} SELECT DISTINCT {tag}, each.id FROM {self.source} AS each, {among}",
            *([f"ANALYZE {self.table}"] if postgresql() else []),
        ]

    def add(self, row: str) -> str:
        tag, among = self._split(row)
        return f"INSERT INTO {self.table} SELECT {tag}, {row}.id FROM {among} ON CONFLICT DO NOTHING;"

    def remove(self, row: str) -> str:
        tag, among = self._split(row)
        return f"DELETE FROM {self.table} WHERE rowid = {row}.id AND tag IN (SELECT {tag} FROM {among});"

    def _split(self, row: str) -> tuple[str, str]:
        """What to select, and from where, to get each of a row's tags."""
        tags = f"{row}.{self.column}"
        if postgresql():
            return "value", f"unnest(string_to_array({tags}, ',')) AS value WHERE value <> ''"
        return (
            "value",
            f"json_each('[' || replace(json_quote({tags}), ',', '\",\"') || ']') WHERE value <> ''",
        )


class PairIndex(TagIndex):
    """For a column that holds a JSON object. Each entry is a tag of the form `name=value`."""

    def having(self, rows: QuerySet[M], tags: str) -> QuerySet[M]:
        name, sign, value = tags.partition("=")
        if not (name and sign):
            raise Invalid("Give a name and a value, like release=1.4.", self.column)
        if len(tags) > MAX_PAIR:
            raise Invalid(
                f"A name and a value to filter by may have {MAX_PAIR} characters at most.", self.column
            )
        spellings = [tags] * 3
        if value.startswith(("[", "{")):
            # Each database writes a list or an object in its own way.
            with suppress(Invalid):
                parsed = parse_json(value)
                written = json.dumps(parsed, separators=(",", ":")), json.dumps(parsed, ensure_ascii=False)
                spellings[1:] = (f"{name}={each}" for each in written)
        return Hits(self.table, "tag IN (%s, %s, %s)", spellings).among(rows)

    def _split(self, row: str) -> tuple[str, str]:
        pairs = f"{row}.{self.column}"
        if postgresql():
            value = "coalesce(value, 'null')"
            among = f"jsonb_each_text(CASE jsonb_typeof({pairs}) WHEN 'object' THEN {pairs} END)"
        else:
            value = "CASE WHEN type IN ('true', 'false', 'null') THEN type ELSE value END"
            among = f"json_each({pairs})"
        pair = f"key || '=' || {value}"
        return pair, f"{among} WHERE length({pair}) <= {MAX_PAIR}"
