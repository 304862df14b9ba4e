"""Sets an empty database up."""

from django.apps import apps
from django.db.migrations.executor import MigrationExecutor


def create_if_empty(executor: MigrationExecutor) -> bool:
    """Makes the tables straight from the models, which is many times quicker than replaying migrations.

    So a migration's own SQL or Python never runs on a new database. A test holds the two ways to one schema.
    """
    if executor.loader.applied_migrations:
        return False
    executor.recorder.ensure_schema()
    with executor.connection.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.can_migrate(executor.connection):
                editor.create_model(model)
        for app, name in sorted(executor.loader.disk_migrations):
            executor.recorder.record_applied(app, name)
    return True
