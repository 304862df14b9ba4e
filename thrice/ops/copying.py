"""Copies every row from one database to another of the same version, whichever kind each is."""

from itertools import islice

from django.apps import apps
from django.core.management.color import no_style
from django.db import connections
from django.db.models import AutoField, Model

# Never copied. They describe only the processes that are running, or would let their reader sign in.
PASSING = {"core.Lock", "core.Process", "core.QueueMessage", "core.SignInLink", "sessions.Session"}
# Django makes these from the code, and nothing of Thrice's refers to them.
_DJANGOS_OWN = {"auth", "contenttypes"}
_BATCH = 200


def tables() -> list[type[Model]]:
    return [
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy and model._meta.app_label not in _DJANGOS_OWN
    ]


def empty(alias: str, models: list[type[Model]]) -> None:
    operations = connections[alias].ops
    operations.execute_sql_flush(operations.sql_flush(no_style(), [model._meta.db_table for model in models]))


def copy(source: str, target: str) -> None:
    """Call it in a transaction on the target, where foreign keys are checked only at the commit."""
    empty(target, tables())
    for model in tables():
        if model._meta.label in PASSING:
            continue
        rows = model._base_manager.using(source).order_by().iterator(_BATCH)
        while batch := list(islice(rows, _BATCH)):
            model._base_manager.using(target).bulk_create(batch)
        if isinstance(model._meta.pk, AutoField):
            # Receipts and notes cite rows by id, so the id of a row that is gone must stay unused.
            _count_on_from(target, model, _last_id(source, model))


def _last_id(alias: str, model: type[Model]) -> int:
    table = model._meta.db_table
    with connections[alias].cursor() as cursor:
        if connections[alias].vendor == "postgresql":
            cursor.execute("SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id'))", [table])
        else:
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])
        return int(cursor.fetchone()[0] or 0)


def _count_on_from(alias: str, model: type[Model], last: int) -> None:
    if last <= _last_id(alias, model):
        return
    table = model._meta.db_table
    with connections[alias].cursor() as cursor:
        if connections[alias].vendor == "postgresql":
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last])
        else:
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, last])
