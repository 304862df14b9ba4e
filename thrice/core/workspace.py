"""Settings that people change in the product, as opposed to in the environment."""

from typing import Any

from thrice.core.models import Setting


def get(name: str, default: Any = None) -> Any:
    return next(iter(Setting.objects.filter(name=name).values_list("value", flat=True)), default)


def put(name: str, value: Any) -> None:
    """Stores a value; `None` removes it."""
    if value is None:
        Setting.objects.filter(name=name).delete()
    else:
        Setting.objects.update_or_create(name=name, defaults={"value": value})
