"""Brings a database's tables up to date, with a short cut for an empty one."""

from django.apps import apps
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.operations.fields import FieldOperation
from django.db.migrations.operations.models import IndexOperation, ModelOperation

# These migrations only convert existing rows too, though they do not say so.
_ONLY_CONVERTING = ("django.", "runs_app.migrations.0003_session")


def migrate(executor: MigrationExecutor) -> None:
    """An empty database gets its tables straight from the models, which saves a first start several seconds.

    That holds only while no migration does more than the models say. A test holds both ways to one schema.
    """
    loader = executor.loader
    if loader.applied_migrations or not _only_describe_models(executor):
        executor.migrate(loader.graph.leaf_nodes())
        return
    executor.recorder.ensure_schema()
    with executor.connection.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.can_migrate(executor.connection):
                editor.create_model(model)
        for app, name in sorted(loader.disk_migrations):
            executor.recorder.record_applied(app, name)


def _only_describe_models(executor: MigrationExecutor) -> bool:
    """Python or SQL that only converts existing rows says so with `elidable=True`."""
    return all(
        operation.elidable or isinstance(operation, ModelOperation | FieldOperation | IndexOperation)
        for migration in executor.loader.disk_migrations.values()
        if not migration.__module__.startswith(_ONLY_CONVERTING)
        for operation in migration.operations
    )
