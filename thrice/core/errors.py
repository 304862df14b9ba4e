"""Refusals that services raise. Pages, the API and commands each turn them into their own kind of answer."""

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db.models import Model


class Refusal(Exception):
    status = 400

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(f"{field}: {message}" if field else message)
        self.message = message
        self.field = field


class Unauthenticated(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class Conflict(Refusal):
    status = 409


class Stale(Conflict):
    """An edit was made from a version that someone has since replaced."""

    @classmethod
    def overtaken(cls, author: str, latest: int, base: int | None) -> "Stale":
        return cls(f"{author} saved version {latest} after the version {base} that you edited.")


class TooLarge(Refusal):
    status = 413


class Unsupported(Refusal):
    status = 415


class Invalid(Refusal):
    status = 422


def validate(instance: Model) -> None:
    """Runs `full_clean`, and raises its first problem as a refusal, the same for pages and the API."""
    try:
        instance.full_clean()
    except ValidationError as error:
        field, problems = next(iter(error.error_dict.items()))
        if problems[0].code == "unique":
            raise Conflict(
                f"Another {instance._meta.verbose_name} already has this {field}.", field
            ) from error
        refusal = Conflict if problems[0].code == "unique_together" else Invalid
        raise refusal(problems[0].messages[0], None if field == NON_FIELD_ERRORS else field) from error
