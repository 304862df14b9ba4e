"""Looks for a text in the database with plain SQL, sharing no code with Forget."""

import sqlite3
import zlib

from django.db import connection

_TABLES = {
    True: "SELECT name FROM sqlite_master WHERE type = 'table'",
    False: "SELECT tablename FROM pg_tables WHERE schemaname = 'public'",
}


def holding(text):
    """Each `table.column` that holds the lower-case text, the full-text indexes' own tables included."""
    connection.ensure_connection()
    return holding_in(connection.connection, text)


def holding_in(database, text):
    """The same, over a connection of `sqlite3` or `psycopg`."""
    found, cursor = set(), database.cursor()
    cursor.execute(_TABLES[isinstance(database, sqlite3.Connection)])
    for (table,) in cursor.fetchall():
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
