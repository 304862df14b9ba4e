"""A released migration names this validator by its path, so the module must stay here."""

from django.core.exceptions import ValidationError

from agents_app.schedules.timing import zones


def validate_time_zone(name: str) -> None:
    if name not in zones():
        raise ValidationError(f"Name a time zone such as Europe/Berlin, not {name!r}.")
