from importlib import import_module
from typing import Any

from django.apps import AppConfig, apps
from django.db.models import signals

from thrice import subjects
from thrice.core.derived import tables


class ThriceConfig(AppConfig):
    name = "thrice"

    def import_models(self) -> None:
        super().import_models()
        subjects.load("models")

    def ready(self) -> None:
        derived = ("runs_app.rollups", "rules_app.rollups", "rules_app.backlogs")
        for module in ("thrice.celery", "thrice.core.audit", *derived):
            import_module(module)
        subjects.load("hooks")
        # The signals come once for each app that has models.
        signals.pre_migrate.connect(_before_migrating, apps.get_app_config("core"))
        signals.post_migrate.connect(_after_migrating, apps.get_app_config("core"))


def _before_migrating(plan: list[Any], **_: Any) -> None:
    """A trigger would stand in the way of a change to its table."""
    if plan:
        tables.drop()


def _after_migrating(**_: Any) -> None:
    tables.ensure()
