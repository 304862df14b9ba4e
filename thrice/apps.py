from importlib import import_module
from typing import Any
from weakref import WeakSet

from django.apps import AppConfig, apps
from django.db.backends.signals import connection_created
from django.db.models import signals

from thrice.core.derived import tables

# The pool hands out the same connections again and again.
_prepared: WeakSet[Any] = WeakSet()


class ThriceConfig(AppConfig):
    name = "thrice"

    def ready(self) -> None:
        # Importing these declares their derived tables.
        for module in ("thrice.core.audit", "runs_app.runs.rollups", "rules_app.rules.rollups"):
            import_module(module)
        import_module("thrice.celery")
        connection_created.connect(_without_jit)
        connection_created.connect(_apart_from_erasures)
        # The signals come once for each app that has models.
        signals.pre_migrate.connect(_before_migrating, apps.get_app_config("core"))
        signals.post_migrate.connect(_after_migrating, apps.get_app_config("core"))


def _without_jit(connection: Any, **_: Any) -> None:
    """PostgreSQL overestimates some quick queries, and would take far longer to compile than to run them."""
    if connection.vendor == "postgresql" and connection.connection not in _prepared:
        connection.connection.execute("SET jit = off")
        _prepared.add(connection.connection)


def _apart_from_erasures(connection: Any, **_: Any) -> None:
    # It imports models, which are not loaded when this module is.
    from thrice.core.erasures import share_lock

    if connection.vendor == "postgresql" and share_lock not in connection.execute_wrappers:
        # In front, since `execute_wrapper` removes the last one when its block ends.
        connection.execute_wrappers.insert(0, share_lock)


def _before_migrating(plan: list[Any], **_: Any) -> None:
    tables.make_way(plan)


def _after_migrating(**_: Any) -> None:
    tables.ensure()
