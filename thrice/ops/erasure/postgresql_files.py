"""Clears PostgreSQL of erased words, as far as that can be done while others use it.

No query finds them afterwards. Their bytes stay in the unused parts of pages until those are used again or
`VACUUM FULL` is run, and in the write-ahead log until it is recycled.
"""

import time
from collections.abc import Collection

from django.db import connection
from django.db.models import Model

from thrice.core.derived import full_text, tables

_SCRUBBING_LOCK = 0x7363727562
_READERS_SECONDS = 3
_READERS = (
    "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() "
    "AND usename IS NOT NULL AND age(backend_xmin) > age(%s::xid)"
)
# An interrupted REINDEX CONCURRENTLY leaves an invalid index behind.
_GIN_INDEXES = (
    "SELECT indexrelid::regclass::text, indisvalid FROM pg_index "
    "WHERE indrelid = %s::regclass AND NOT indisprimary"
)


def size() -> int:
    return int(tables.execute("SELECT pg_database_size(current_database())")[0][0])


def scrub(models: Collection[type[Model]]) -> bool:
    """False if an older transaction can still see the words, or another scrub is under way."""
    with connection.advisory_lock(_SCRUBBING_LOCK, wait=False) as held:  # type: ignore[attr-defined]
        return held and _scrub(models)


def _scrub(models: Collection[type[Model]]) -> bool:
    derived = tables.derived_from(models)
    for each in derived:
        each.purge()
    if not _older_readers_gone():
        return False
    names = {model._meta.db_table for model in models} | {name for each in derived for name in each.tables}
    listed = ", ".join(map(connection.ops.quote_name, sorted(names)))
    tables.execute(f"VACUUM (ANALYZE, INDEX_CLEANUP ON) {listed}")
    _forget_samples(names)
    indexes = [each for each in derived if isinstance(each, full_text.FullText)]
    for table in (name for index in indexes for name in (index.table, index.long)):
        # Vacuuming never takes a word out of a GIN index.
        for name, valid in tables.execute(_GIN_INDEXES, [table]):
            tables.execute(f"{'REINDEX' if valid else 'DROP'} INDEX CONCURRENTLY {name}")
    return True


def _older_readers_gone() -> bool:
    [(now,)] = tables.execute("SELECT pg_current_xact_id()::xid::text")
    until = time.monotonic() + _READERS_SECONDS
    while tables.execute(_READERS, [now]):
        if time.monotonic() > until:
            return False
        time.sleep(0.05)
    return True


def _forget_samples(names: set[str]) -> None:
    """ANALYZE keeps the sample values of a table that has become empty. Only a superuser may drop them."""
    if tables.execute("SELECT has_table_privilege('pg_statistic', 'DELETE')")[0][0]:
        empty = "SELECT oid FROM pg_class WHERE oid = ANY(%s::regclass[]) AND reltuples = 0"
        tables.execute(f"DELETE FROM pg_statistic WHERE starelid IN ({empty})", [sorted(names)])
        tables.execute("VACUUM pg_statistic")
