from importlib import import_module
from typing import Any

from django.apps import AppConfig, apps
from django.db.models import signals

from thrice.core.derived import tables


class ThriceConfig(AppConfig):
    name = "thrice"

    def ready(self) -> None:
        # Importing these declares their derived tables.
        for module in ("thrice.core.audit", "runs_app.runs.rollups", "rules_app.rules.rollups"):
            import_module(module)
        import_module("thrice.celery")
        # The signals come once for each app that has models.
        signals.pre_migrate.connect(_before_migrating, apps.get_app_config("core"))
        signals.post_migrate.connect(_after_migrating, apps.get_app_config("core"))


def _before_migrating(plan: list[Any], **_: Any) -> None:
    tables.make_way(plan)


def _after_migrating(**_: Any) -> None:
    tables.ensure()
