"""An index of a model's tags, since `tags__has` reads every row."""

from django.db.models import Model, QuerySet

from thrice.core.derived.hits import Hits, M
from thrice.core.derived.tables import PREFIX, Derived, postgresql
from thrice.core.fields import parse_tags


class TagIndex(Derived):
    def __init__(self, model: type[Model]) -> None:
        super().__init__(f"{PREFIX}{model._meta.model_name}_tags", model, ["tags"])

    def having(self, rows: QuerySet[M], tags: str) -> QuerySet[M]:
        for tag in parse_tags(tags):
            rows = Hits(self.table, "tag = %s", tag).among(rows)
        return rows

    def create(self) -> list[str]:
        options = "" if postgresql() else " WITHOUT ROWID"
        return [
            f"CREATE TABLE {self.table} (tag text, rowid bigint, PRIMARY KEY (tag, rowid)){options}",
            f"INSERT INTO {self.table} SELECT DISTINCT value, each.id "
            f"FROM {self.source} AS each, {_split('each')}",
            *([f"ANALYZE {self.table}"] if postgresql() else []),
        ]

    def add(self, row: str) -> str:
        return f"INSERT INTO {self.table} SELECT value, {row}.id FROM {_split(row)} ON CONFLICT DO NOTHING;"

    def remove(self, row: str) -> str:
        tags = f"SELECT value FROM {_split(row)}"
        return f"DELETE FROM {self.table} WHERE rowid = {row}.id AND tag IN ({tags});"


def _split(row: str) -> str:
    """One `value` for each tag."""
    if postgresql():
        return f"unnest(string_to_array({row}.tags, ',')) AS value WHERE value <> ''"
    return f"json_each('[' || replace(json_quote({row}.tags), ',', '\",\"') || ']') WHERE value <> ''"
