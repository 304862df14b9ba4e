"""Looks for a text in the database with plain SQL, sharing no code with Forget."""

import zlib

from django.db import connection


def holding(text, cursor=None, tables=None):
    """Each `table.column` that holds the lower-case text, the full-text indexes' own tables included."""
    if cursor is None:
        with connection.cursor() as cursor:
            return holding(text, cursor, connection.introspection.table_names())
    found = set()
    for table in tables:
        cursor.execute(f'SELECT * FROM "{table}"')
        columns = [column[0] for column in cursor.description]
        for row in cursor.fetchall():
            found |= {
                f"{table}.{name}" for name, cell in zip(columns, row, strict=True) if text in _read(cell)
            }
    return found


def tables_with(text):
    return {place.partition(".")[0].rpartition("_")[2] for place in holding(text)}


def _read(cell):
    if not isinstance(cell, bytes | memoryview):
        return str(cell).lower()
    try:
        return repr(zlib.decompress(cell)).lower()
    except zlib.error:
        return repr(bytes(cell)).lower()
