"""Settings that people change in the product, as opposed to in the environment."""

from typing import Any

from django.db.models import QuerySet

from thrice.core.models import Setting
from thrice.core.statements import Prepared


@Prepared
def _named(name: str) -> QuerySet[Setting]:
    return Setting.objects.filter(name=name)


def get(name: str, default: Any = None) -> Any:
    return next((found.value for found in _named.all(name)), default)


def put(name: str, value: Any) -> None:
    """Stores a value; `None` removes it."""
    if value is None:
        Setting.objects.filter(name=name).delete()
    else:
        Setting.objects.update_or_create(name=name, defaults={"value": value})
