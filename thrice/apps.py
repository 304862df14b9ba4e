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
        derived = ("runs_app.runs.rollups", "rules_app.rules.rollups", "rules_app.patterns.backlogs")
        for module in ("thrice.celery", "thrice.core.audit", *derived):
            import_module(module)
        connection_created.connect(_without_jit)
        # The signals come once for each app that has models.
        signals.pre_migrate.connect(_before_migrating, apps.get_app_config("core"))
        signals.post_migrate.connect(_after_migrating, apps.get_app_config("core"))


def _without_jit(connection: Any, **_: Any) -> None:
    """PostgreSQL overrates some quick queries, and would spend far longer in compiling them."""
    if connection.vendor == "postgresql" and connection.connection not in _prepared:
        connection.connection.execute("SET jit = off")
        _prepared.add(connection.connection)


def _before_migrating(plan: list[Any], **_: Any) -> None:
    """A trigger would stand in the way of a change to its table."""
    if plan:
        tables.drop()


def _after_migrating(**_: Any) -> None:
    tables.ensure()
