import json
import re

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

INDEXES = {
    "sqlite": "SELECT sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL",
    "postgresql": "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'",
}


def table(cursor, name):
    columns = connection.introspection.get_table_description(cursor, name)
    constraints = connection.introspection.get_constraints(cursor, name).values()
    return [
        sorted(
            repr([each.name, each.type_code, each.display_size, each.null_ok, each.default])
            for each in columns
        ),
        sorted(repr(sorted(each.items())) for each in constraints),
    ]


def schema():
    """Without the order of columns and the names of indexes, which depend on how they came to be."""
    with connection.cursor() as cursor:
        found = {name: table(cursor, name) for name in connection.introspection.table_names()}
        # Django's migrations give this table of its own a wider key than its model does. It stays empty.
        del found["auth_group_permissions"]
        cursor.execute(INDEXES[connection.vendor])
        found["indexes"] = sorted(re.sub(r"INDEX \S+", "INDEX", sql) for (sql,) in cursor.fetchall())
    return found | {"applied": sorted(map(list, MigrationRecorder(connection).applied_migrations()))}


def test_a_new_database_has_the_schema_that_the_migrations_gave_the_tests_own(db, stack):
    script = """
import json
from tests.ops.test_first_tables import schema
from thrice.management.base import migrate
migrate()
print(json.dumps(schema()))
"""
    result = stack.run("shell", "--no-imports", "-c", script)
    assert result.returncode == 0, result.stderr
    new = json.loads(result.stdout)
    assert {"runs_app_step", "derived_runs"} < new.keys()
    assert new == schema()


@pytest.mark.parametrize("elidable", [False, True])
def test_a_new_database_runs_a_data_migration_unless_it_is_only_for_existing_rows(stack, elidable):
    script = f"""
from django.db.migrations import RunSQL
from runs_app.models import Metric
from thrice.management.base import migrate
from importlib import import_module
sql = "INSERT INTO runs_app_metric (name, lower_is_better) VALUES ('likes', false)"
seed = RunSQL(sql, elidable={elidable})
import_module("runs_app.migrations.0002_list_indexes").Migration.operations.append(seed)
migrate()
print(Metric.objects.count())
"""
    result = stack.run("shell", "--no-imports", "-c", script)
    assert result.stdout == ("0\n" if elidable else "1\n"), result.stderr
