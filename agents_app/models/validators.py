"""A released migration names this validator by its path, so the module must stay here."""

from django.core.exceptions import ValidationError

from thrice.core import outbound


def validate_secret_name(name: str) -> None:
    # The message never repeats the value: a likely mistake is to paste the secret itself.
    if not outbound.is_own_key(name):
        raise ValidationError(
            f"Name an environment variable that starts with {outbound.OWN_KEY_PREFIX}, not the secret itself."
        )
